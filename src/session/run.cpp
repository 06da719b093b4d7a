#include "session/run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "api/fit.hpp"
#include "base/cells.hpp"
#include "base/names.hpp"
#include "base/stopwatch.hpp"
#include "io/results/job_identity.hpp"
#include "io/results/result_file.hpp"
#include "io/results/result_tables.hpp"
#include "io/results/summary.hpp"
#include "io/shell_words.hpp"
#include "io/text_output.hpp"
#include "pairfuse/error.hpp"
#include "report/markup.hpp"
#include "report/report.hpp"
#include "session/closing_text.hpp"

namespace pairfuse {
namespace {

/// A unit that is a row has the number that the caller would give it.
std::string name_in(const Wording& wording, const ColumnRoles& roles, const std::string& name) {
  const bool is_row = roles.unit.empty() || (roles.unit.size() == 1 && roles.unit[0] == kRowColumn);
  const std::optional<double> row = is_row && wording.first_number != 0 ? plain_number(name) : std::nullopt;
  return row ? fmt::format("{:.0f}", *row + static_cast<double>(wording.first_number)) : name;
}

Result fit_naming_units(const Communicator& comm, const Request& request, const Options& options,
                        Input& input, const std::function<void(const std::string&)>& on_fingerprint) {
  const InputFiles& files = request.files;
  try {
    return fit(comm, std::move(input.problem), options, on_fingerprint);
  } catch (const UnitError& error) {
    std::vector<std::string> names = input.names.names_of(error.units());
    for (std::string& name : names) name = in_quotes(name_in(request.wording, files.roles, name));
    const bool about_an_edge = names.size() == 2 && !files.edges.empty();
    throw InputError(fmt::format("{}, {}", about_an_edge ? files.edges : files.data, error.describe(names)));
  }
}

std::vector<std::string> notes_on(const Input& input, const Result& result) {
  std::vector<std::string> notes = input.notes;
  if (result.self_loops > 0)
    notes.push_back(fmt::format("Dropped {}.", report::counted(result.self_loops, "self-loop")));
  if (result.knn_recall) {
    notes.push_back(
        fmt::format("The search for neighbours was approximate, and found {:.1f}% of a sample's; "
                    "--knn-recall 1 makes it exact.",
                    100 * *result.knn_recall));
  }
  return notes;
}

/// Adds what the summary, the report and the closing text say about the input.
void describe_input(const Request& request, Share& share) {
  const Input& input = share.input;
  RunFacts& facts = share.facts;
  std::ranges::transform(request.command, std::back_inserter(facts.command), shell_word);
  facts.options = request.values;
  facts.notes = notes_on(input, share.result);
  for (std::vector<std::string>* notes : {&facts.notes, &share.result.notes}) {
    for (std::string& note : *notes) note = request.wording.respelt(note);
  }
  facts.wording.spelling = request.wording.spelling;
  facts.data = request.files.data;
  const ColumnRoles& roles = input.encoder.roles;
  facts.response = roles.response;
  facts.time = roles.time;
  facts.time_text = input.time_text;
  facts.coordinates = roles.coordinates;
  facts.base_levels = input.encoder.base_levels();
  facts.on_sphere = input.encoder.on_sphere;
  facts.unit_name = [&names = input.names](std::size_t unit) { return names.name(unit); };
}

}  // namespace

int threads_beside(const Communicator& comm, const Options& options) {
  const int threads = options.threads.value_or(1);
  if (threads > 1 && comm.size() > 1)
    throw InputError("--threads cannot be used with several MPI ranks; start a rank for each core instead");
  return threads;
}

int threads_for_files(const Request& request) {
  std::size_t bytes = 0;
  for (const std::string& path : {request.files.data, request.files.edges}) {
    std::error_code unreadable;
    const std::size_t size = std::filesystem::file_size(path, unreadable);
    if (!unreadable) bytes += size;
  }
  // A number takes about as many bytes in text as in HDF5.
  return thread_count(request.options, bytes / sizeof(double), 0);
}

std::unique_ptr<Share> run_request(const Communicator& comm, const Request& request,
                                   const std::function<Input()>& read) {
  Stopwatch clock;
  Options options = request.options;
  if (comm.rank() != 0) options.progress = nullptr;
  const bool resumes = options.checkpoints.resume;
  std::optional<OutputFolder> folder;
  if (!request.out.empty()) {
    folder.emplace(comm, request.out, request.force || resumes,
                   std::vector{request.files.data, request.files.edges, request.config});
    options.checkpoints.path = folder->checkpoint();
  }
  auto share = std::make_unique<Share>(read());
  const std::string edges = folder ? given_edges_line(comm, share->input.problem) : "";
  const auto identify_job = [&](const std::string& fingerprint) {
    share->job = fingerprint + edges;
    if (folder && resumes && !request.force) require_same_job(comm, *folder, share->job);
  };
  share->facts.read_seconds = clock.lap();
  share->facts.read_communication = std::exchange(comm.traffic().seconds, 0);
  share->result = fit_naming_units(comm, request, options, share->input, identify_job);
  share->facts.fit_seconds = clock.lap();
  describe_input(request, *share);
  if (folder) write_results(comm, *folder, options, *share);
  return share;
}

RunFacts facts_in(const Wording& wording, const Share& share) {
  RunFacts facts = share.facts;
  facts.wording = wording;
  facts.unit_name = [wording, &input = share.input](std::size_t unit) {
    return name_in(wording, input.encoder.roles, input.names.name(unit));
  };
  return facts;
}

void write_stored_result(const Communicator& comm, const std::string& path, const Options& options,
                         const Share& share) {
  write_result_file(comm, path, options.model, share.input, share.result, share.job);
}

void write_results(const Communicator& comm, OutputFolder& folder, const Options& options, Share& share) {
  const Stopwatch clock;
  comm.traffic().seconds = 0;
  const auto note_time = [&] {
    share.facts.write_seconds = clock.seconds();
    share.facts.write_communication = comm.traffic().seconds;
  };
  write_stored_result(comm, folder.staged("result.h5"), options, share);
  write_tables(comm, folder, share.facts, share.result, options.trace);
  note_time();
  if (options.select != "none") {
    write_in_rank_order(comm, folder.staged("report.html"),
                        report_page(comm, {options, share.result, share.facts}));
    note_time();
  }
  const std::string summary = summary_text(comm, share.result, share.facts);
  write_in_rank_order(comm, folder.staged("summary.json"), comm.rank() == 0 ? summary : "");
  folder.commit(ran_out_of_time(share.result));
}

}  // namespace pairfuse
