#include <fmt/format.h>

#include <algorithm>

#include "base/names.hpp"
#include "cli/commands.hpp"
#include "cli/fit_request.hpp"
#include "cli/job.hpp"
#include "cli/progress.hpp"
#include "io/results/result_file.hpp"
#include "io/results/result_tables.hpp"
#include "io/results/summary.hpp"
#include "pairfuse/pairfuse.hpp"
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

bool ran_out_of_time(const Result& result) {
  return std::ranges::count(result.fits, Status::time_limit, &Fit::status) > 0;
}

std::string counted(Global count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::vector<std::string> notes_on(const Input& input, const Result& result) {
  std::vector<std::string> notes = input.notes;
  notes.insert(notes.end(), result.notes.begin(), result.notes.end());
  if (result.self_loops > 0)
    notes.push_back(fmt::format("Dropped {}.", counted(result.self_loops, "self-loop")));
  if (result.knn_recall) {
    notes.push_back(
        fmt::format("The search for neighbours was approximate, and found {:.1f}% of a sample's; "
                    "--knn-recall 1 makes it exact.",
                    100 * *result.knn_recall));
  }
  return notes;
}

/// Collective.
std::string sizes_in_words(const Communicator& comm, std::vector<Global> sizes) {
  constexpr std::size_t kMostShown = 8;
  const Global count = comm.count(sizes.size());
  const auto keep_largest = [&] {
    std::ranges::sort(sizes, std::greater<>());
    sizes.resize(std::min(sizes.size(), kMostShown));
  };
  keep_largest();
  sizes = comm.gather_all(sizes);
  keep_largest();
  if (count <= 1) return "";
  return fmt::format(", of {}{} units", fmt::join(sizes, ", "), count > std::ssize(sizes) ? ", …" : "");
}

/// Collective. What was read, what was found, and where it is.
std::string closing_lines(const Communicator& comm, const FitRequest& request, const Input& input,
                          const Result& result, const RunFacts& facts) {
  const Selection& selected = result.selected;
  std::string lines =
      fmt::format("Read {} from {}: {} with {} each.\n", counted(input.rows, "row"), request.files.data,
                  counted(result.units, "unit"), counted(std::ssize(result.terms), "coefficient"));
  for (const std::string& note : facts.notes) lines += note + "\n";
  if (result.resumed_fits)
    lines +=
        fmt::format("Resumed from a checkpoint with {} finished.\n", counted(*result.resumed_fits, "fit"));
  if (!result.fits.empty()) {
    const auto converged = std::ranges::count(result.fits, Status::converged, &Fit::status);
    lines += fmt::format("The graph has {} and {}. {} of {} converged, in {:.2f} s on {}.\n",
                         counted(result.edges, "edge"), counted(result.components, "component"), converged,
                         counted(std::ssize(result.fits), "fit"), result.seconds.solve,
                         counted(comm.size(), "rank"));
  }
  if (comm.size() > 1 && result.edges > 0) {
    lines += fmt::format(
        "The partition cuts {:.1f}% of the edges, and the busiest rank has {:.2f} times the mean work.\n",
        100.0 * static_cast<double>(result.cut_edges) / static_cast<double>(result.edges), result.imbalance);
  }
  lines += fmt::format("{} {}{}{}{}.\n", selected.fit ? "Found" : "Refitted",
                       counted(selected.estimate.clusters, "cluster"), sizes_in_words(comm, selected.sizes),
                       selected.fit ? fmt::format(", from λ = {:g}", result.fits[*selected.fit].lambda) : "",
                       selected.bic ? fmt::format(" (BIC {:.1f})", *selected.bic) : "");
  for (const Compared& row : result.comparison) {
    lines += fmt::format(
        "  {:9}{:>14}, {}{}\n", row.name, counted(row.clusters, "cluster"),
        row.bic ? fmt::format("BIC {:.1f}", *row.bic) : "no BIC",
        row.silhouettes.paper ? fmt::format(", Yen's silhouette {:.3f}", *row.silhouettes.paper) : "");
  }
  if (result.agreement) {
    lines += fmt::format("Against the truth: Rand index {:.3f}, adjusted {:.3f}.\n",
                         result.agreement->rand_index, result.agreement->adjusted_rand_index);
  }
  if (const Global flagged = comm.count(selected.flags.size() - std::ranges::count(selected.flags, 0));
      flagged > 0) {
    lines += fmt::format("{} flagged as isolated or without a finite estimate of their own: see units.csv.\n",
                         counted(flagged, "unit"));
  }
  if (result.status != Status::converged) {
    lines += fmt::format("NOT CONVERGED: {} came first; the results are marked.\n",
                         result.status == Status::time_limit ? "--max-seconds" : "the limit on iterations");
  }
  if (ran_out_of_time(result)) lines += "A checkpoint is kept: give --resume to go on.\n";
  return lines + fmt::format("The results are in {}; {}units.csv has each unit's cluster.\n", request.out,
                             request.options.select == "none" ? "" : "open report.html first; ");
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
  OutputFolder folder(comm, request.out, request.force || checkpoints.resume);
  checkpoints.path = folder.checkpoint();
  checkpoints.stop_requested = stop_was_signalled;
  Input input = read_input(comm, request.files, request.options);
  facts.read_seconds = clock.lap();
  facts.read_communication = std::exchange(comm.traffic().seconds, 0);
  const Result result = fit_with_progress(comm, request, input);
  facts.fit_seconds = clock.lap();

  facts.options = arguments.values();
  facts.notes = notes_on(input, result);
  write_result_file(comm, folder.staged("result.h5"), request.options.model, request.files.roles, input,
                    result);
  write_tables(comm, folder, input.names, result, request.options.trace);
  facts.write_seconds = clock.lap();
  facts.write_communication = comm.traffic().seconds;
  if (request.options.select != "none") {
    write_report(comm, folder.staged("report.html"),
                 {words, request.files, request.options, input.names, result, facts});
    facts.write_seconds += clock.lap();
    facts.write_communication = comm.traffic().seconds;
  }
  write_summary(comm, folder.staged("summary.json"), result, facts);
  folder.commit(ran_out_of_time(result));

  const std::string lines = closing_lines(comm, request, input, result, facts);
  if (comm.rank() == 0 && !request.quiet) std::fputs(lines.c_str(), stdout);
  return result.status == Status::converged ? kDone : kLimitReached;
}

}  // namespace pairfuse
