#pragma once

#include <functional>
#include <string>
#include <vector>

#include "parallel/communicator.hpp"

/// The subcommands. Each is collective, takes the words after its name, and returns the exit status.
namespace pairfuse {

enum ExitStatus { kDone = 0, kFailure = 1, kBadInput = 2, kLimitReached = 3, kStopped = 75 };

int run_fit(const Communicator& comm, const std::vector<std::string>& words);
int run_predict(const Communicator& comm, const std::vector<std::string>& words);
int run_export(const Communicator& comm, const std::vector<std::string>& words);
int run_simulate(const Communicator& comm, const std::vector<std::string>& words);

class Arguments;
class StoredResult;

/// For a command that makes a file from the finished result in `folder`. That is light work, so rank 0 alone
/// calls `write` with the result and a path. The file then appears whole at `out`, which may be none of the
/// `inputs`.
int write_from_result(const Communicator& comm, const std::string& folder, const std::string& out, bool force,
                      const std::function<void(const StoredResult&, const std::string&)>& write,
                      const std::vector<std::string>& inputs = {});

/// Parses on all ranks together. False if the help was asked for, and has been printed.
bool parse_together(const Communicator& comm, Arguments& arguments, const std::vector<std::string>& words);

}  // namespace pairfuse
