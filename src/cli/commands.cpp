#include "cli/commands.hpp"

#include <cstdio>

#include "cli/arguments.hpp"
#include "io/results/output_file.hpp"
#include "io/results/stored_result.hpp"

namespace pairfuse {

bool parse_together(const Communicator& comm, Arguments& arguments, const std::vector<std::string>& words) {
  std::optional<std::string> help;
  comm.together([&] { help = arguments.parse(words); });
  if (help && comm.rank() == 0) std::fputs(help->c_str(), stdout);
  return !help;
}

int write_from_result(const Communicator& comm, const std::string& folder, const std::string& out, bool force,
                      const std::function<void(const StoredResult&, const std::string&)>& write,
                      const std::vector<std::string>& inputs) {
  const OutputFile file(comm, out, force, inputs);
  bool converged = true;
  comm.together([&] {
    if (comm.rank() != 0) return;
    const StoredResult result(folder);
    write(result, file.staged());
    converged = result.flag("/", "converged");
  });
  file.commit();
  if (!converged) std::fputs("pairfuse: written, but from a fit that had not converged\n", stderr);
  return comm.all(converged) ? kDone : kLimitReached;
}

}  // namespace pairfuse
