#include <fmt/format.h>

#include <algorithm>

#include "base/names.hpp"
#include "cli/closing_text.hpp"
#include "cli/commands.hpp"
#include "cli/fit_request.hpp"
#include "cli/job.hpp"
#include "cli/progress.hpp"
#include "io/results/job_identity.hpp"
#include "io/results/result_file.hpp"
#include "io/results/result_tables.hpp"
#include "io/results/summary.hpp"
#include "io/shell_words.hpp"
#include "io/text_output.hpp"
#include "pairfuse/pairfuse.hpp"
#include "report/markup.hpp"
#include "report/report.hpp"

namespace pairfuse {
namespace {

constexpr const char* kExamples = R"(Examples:
  pairfuse fit points.csv --out points
  mpirun -n 2 pairfuse fit deaths.csv --model multinomial --unit town --time year \
      --category cause --count count --out towns
  pairfuse fit visits.csv --model binomial --unit id --time week --response sick \
      --varying dose --shared age,sex --correlation ar1 --penalty mcp --out patients)";

Result fit_with_progress(const Communicator& comm, const FitRequest& request, Input& input) {
  ProgressLine line;
  Options options = request.options;
  if (comm.rank() == 0 && !request.quiet)
    options.progress = [&](const Progress& progress) { line.show(progress); };
  try {
    return fit(comm.handle(), std::move(input.problem), options);
  } catch (const UnitError& error) {
    std::vector<std::string> names = input.names.names_of(error.units());
    std::ranges::transform(names, names.begin(), in_quotes);
    const bool about_an_edge = names.size() == 2 && !request.files.edges.empty();
    throw InputError(fmt::format("{}, {}", about_an_edge ? request.files.edges : request.files.data,
                                 error.describe(names)));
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
void describe_input(const std::vector<std::string>& words, const InputFiles& files, const Input& input,
                    RunFacts& facts) {
  std::ranges::transform(words, std::back_inserter(facts.command), shell_word);
  facts.data = files.data;
  const ColumnRoles& roles = input.encoder.roles;
  facts.response = roles.response;
  facts.time = roles.time;
  facts.time_text = input.time_text;
  facts.coordinates = roles.coordinates;
  facts.on_sphere = input.encoder.on_sphere;
  facts.unit_name = [&names = input.names](std::size_t unit) { return names.name(unit); };
}

}  // namespace

int run_fit(const Communicator& comm, const std::vector<std::string>& words) {
  FitRequest request;
  Arguments arguments(
      "fit", "Fits a model per unit, fuses the units that are alike, and reports the clusters.", kExamples);
  request.declare(arguments);
  if (!parse_together(comm, arguments, words)) return kDone;
  comm.together([&] { request.finish(arguments); });

  Stopwatch clock;
  RunFacts facts;
  catch_stop_signals();
  const std::optional<std::string> warning = idle_tasks_warning(comm);
  if (warning) fmt::print(stderr, "pairfuse: {}\n", *warning);
  Checkpoints& checkpoints = request.options.checkpoints;
  OutputFolder folder(comm, request.out, request.force || checkpoints.resume,
                      {request.files.data, request.files.edges, arguments.config()});
  checkpoints.path = folder.checkpoint();
  request.options.stop_requested = stop_was_signalled;
  Input input = read_input(comm, request.files, request.options);
  const std::string job = identify_job(comm, request.options, input.problem);
  if (checkpoints.resume && !request.force) require_same_job(comm, folder, job);
  facts.read_seconds = clock.lap();
  facts.read_communication = std::exchange(comm.traffic().seconds, 0);
  const Result result = fit_with_progress(comm, request, input);
  facts.fit_seconds = clock.lap();

  facts.options = arguments.values();
  describe_input(words, request.files, input, facts);
  facts.notes = notes_on(input, result);
  write_result_file(comm, folder.staged("result.h5"), request.options.model, input, result, job);
  write_tables(comm, folder, facts, result, request.options.trace);
  facts.write_seconds = clock.lap();
  facts.write_communication = comm.traffic().seconds;
  if (request.options.select != "none") {
    write_in_rank_order(comm, folder.staged("report.html"),
                        report_page(comm, {request.options, result, facts}));
    facts.write_seconds += clock.lap();
    facts.write_communication = comm.traffic().seconds;
  }
  write_summary(comm, folder.staged("summary.json"), result, facts);
  folder.commit(ran_out_of_time(result));

  if (!request.quiet) {
    const std::string text = closing_text(comm, {request.options, result, facts}, input.rows, request.out);
    if (comm.rank() == 0) std::fputs(text.c_str(), stdout);
  }
  return result.status == Status::converged ? kDone : kLimitReached;
}

}  // namespace pairfuse
