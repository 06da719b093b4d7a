#include <cstdio>

#include "cli/commands.hpp"
#include "cli/fit_request.hpp"
#include "cli/job.hpp"
#include "cli/progress.hpp"
#include "parallel/threads.hpp"
#include "session/closing_text.hpp"
#include "session/run.hpp"

namespace pairfuse {
namespace {

constexpr const char* kExamples = R"(Examples:
  pairfuse fit points.csv --out points
  mpirun -n 2 pairfuse fit deaths.csv --model multinomial --unit town --time year \
      --category cause --count count --out towns
  pairfuse fit visits.csv --model binomial --unit id --time week --response sick \
      --varying dose --shared age,sex --correlation ar1 --penalty mcp --out patients)";

ExitStatus fit_and_print(const Communicator& comm, Request request, bool quiet) {
  std::unique_ptr<Share> share;
  {
    ProgressLine line;
    if (!quiet) request.options.progress = [&](const Progress& progress) { line.show(progress); };
    share = run_request(comm, request, [&] { return read_input(comm, request.files, request.options); });
  }
  if (!quiet) {
    const std::string text =
        closing_text(comm, {request.options, share->result, share->facts}, share->input.rows, request.out);
    if (comm.rank() == 0) std::fputs(text.c_str(), stdout);
  }
  return share->result.status == Status::converged ? kDone : kLimitReached;
}

}  // namespace

int run_fit(const Communicator& comm, const std::vector<std::string>& words) {
  FitRequest given;
  Arguments arguments(
      "fit", "Fits a model per unit, fuses the units that are alike, and reports the clusters.", kExamples);
  given.declare(arguments);
  if (!parse_together(comm, arguments, words)) return kDone;
  comm.together([&] { given.finish(arguments); });

  Request& request = given.request;
  request.command = words;
  catch_stop_signals();
  request.options.stop_requested = stop_was_signalled;
  const int threads = comm.is_mpi() ? threads_beside(comm, request.options) : threads_for_files(request);
  if (threads == 1) return fit_and_print(comm, request, given.quiet);
  ExitStatus status = kDone;
  run_on_threads(threads, [&](const Communicator& ranks) {
    const ExitStatus own = fit_and_print(ranks, request, given.quiet);
    if (ranks.rank() == 0) status = own;
  });
  return status;
}

}  // namespace pairfuse
