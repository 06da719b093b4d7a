#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/names.hpp"
#include "cli/allocator.hpp"
#include "cli/commands.hpp"
#include "cli/launcher.hpp"
#include "io/hdf5/hdf5.hpp"
#include "pairfuse/error.hpp"
#include "pairfuse/fit.hpp"

namespace pairfuse {
namespace {

struct Command {
  std::string_view name;
  std::string_view purpose;
  int (*run)(const Communicator&, const std::vector<std::string>&);
};

constexpr std::array kCommands{
    Command{"fit", "find the clusters in a table or an HDF5 file", run_fit},
    Command{"predict", "give new rows and new units a cluster and fitted values", run_predict},
    Command{"export", "cut a finished path elsewhere, without solving again", run_export},
    Command{"simulate", "make data with known groups", run_simulate},
};

void print_usage(std::FILE* stream) {
  fmt::print(
      stream,
      "pairfuse finds which units behave alike.\n\nUsage: [mpirun -n RANKS] pairfuse COMMAND [options]\n\n");
  for (const Command& command : kCommands) fmt::print(stream, "  {:10}{}\n", command.name, command.purpose);
  fmt::print(stream, R"(
To try it:
  pairfuse fit points.csv --out points

Exit status: 0 done, 2 bad input, 3 not converged, 75 stopped after a checkpoint, 1 anything else.
See pairfuse COMMAND --help for a command's options, and pairfuse --version.
)");
}

int dispatch(const Communicator& comm, const std::vector<std::string>& words) {
  const bool speaks = comm.rank() == 0;
  const bool asks_for_help =
      !words.empty() && (words[0] == "--help" || words[0] == "-h" || words[0] == "help");
  if (asks_for_help && words.size() > 1)
    return find_named(kCommands, "the command", words[1]).run(comm, {"--help"});
  if (asks_for_help || words.empty()) {
    if (speaks) print_usage(words.empty() ? stderr : stdout);
    return words.empty() ? kBadInput : kDone;
  }
  if (std::ranges::count(words, "--version") > 0) {
    if (speaks) fmt::print("pairfuse {}\n", version());
    return kDone;
  }
  return find_named(kCommands, "the command", words[0]).run(comm, {words.begin() + 1, words.end()});
}

/// The status of `step`, or that of the exception which ends it.
int status_of(const Communicator& comm, const std::function<int()>& step) {
  try {
    return step();
  } catch (const Error& error) {
    if (comm.rank() == 0) std::fprintf(stderr, "pairfuse: %s\n", error.what());
    if (dynamic_cast<const Interrupted*>(&error) != nullptr) return kStopped;
    return dynamic_cast<const InputError*>(&error) != nullptr ? kBadInput : kFailure;
  } catch (const std::exception& error) {
    // Only this rank knows, and the others may be waiting for it.
    std::fprintf(stderr, "pairfuse: %s\n",
                 dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what());
    abort_ranks(comm, kFailure);
    return kFailure;
  }
}

}  // namespace
}  // namespace pairfuse

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace pairfuse;
  start_hdf5();
  return status_of(Communicator::alone(), [&] {
    return run_on_launched_ranks(argc, argv, [&](const Communicator& comm) {
      tune_allocator();
      return status_of(comm, [&] { return dispatch(comm, {argv + 1, argv + argc}); });
    });
  });
}
