#include <fmt/format.h>

#include <atomic>

#include "api/fit.hpp"
#include "api/shares.hpp"
#include "parallel/threads.hpp"

namespace pairfuse {

int thread_count(const Options& options, std::size_t numbers, std::size_t units) {
  // Each pair of ranks has a pipe, so their memory grows with the square of this.
  constexpr int kMostThreads = 1024;
  if (options.threads) {
    if (*options.threads < 1 || *options.threads > kMostThreads)
      throw InputError(fmt::format("--threads must be from 1 to {}, not {}", kMostThreads, *options.threads));
    return *options.threads;
  }
  // A unit's edges cost a sweep about as much as this many of its numbers.
  constexpr std::size_t kNumbersPerUnit = 10;
  // With less than this, a thread's part of a sweep is no longer than its messages.
  constexpr std::size_t kNumbersPerThread = 20'000;
  const std::size_t repaid = (numbers + kNumbersPerUnit * units) / kNumbersPerThread;
  return repaid < 2 ? 1 : static_cast<int>(std::min<std::size_t>(repaid, usable_cores()));
}

Result fit(Problem problem, const Options& options) {
  const Rows& rows = problem.rows;
  const int ranks = thread_count(
      options, rows.y.values().size() + rows.x.values().size() + rows.z.values().size(), rows.units());
  if (ranks == 1) return fit(Communicator::alone(), std::move(problem), options);

  // The caller's functions stay on its own thread, as the interpreters of Python and R need.
  Options of_first = options;
  Options of_others = options;
  of_others.progress = nullptr;
  std::atomic<bool> is_stopping = false;
  const auto relay = [&](std::function<bool()>& first, std::function<bool()>& others) {
    if (!first) return;
    first = [&is_stopping, ask = first] { return is_stopping = is_stopping || ask(); };
    others = [&is_stopping] { return is_stopping.load(); };
  };
  relay(of_first.stop_requested, of_others.stop_requested);
  relay(of_first.checkpoints.stop_requested, of_others.checkpoints.stop_requested);

  std::vector<Problem> problems = split_problem(std::move(problem), ranks);
  std::vector<Result> results(ranks);
  run_on_threads(ranks, [&](const Communicator& comm) {
    results[comm.rank()] =
        fit(comm, std::move(problems[comm.rank()]), comm.rank() == 0 ? of_first : of_others);
  });
  return join_results(std::move(results));
}

}  // namespace pairfuse
