#include "cli/commands.hpp"

#include <cstdio>

#include "cli/arguments.hpp"
#include "io/csv_writer.hpp"
#include "io/output_file.hpp"

namespace pairfuse {

bool parse_together(const Communicator& comm, Arguments& arguments, const std::vector<std::string>& words) {
  std::optional<std::string> help;
  comm.together([&] { help = arguments.parse(words); });
  if (help && comm.rank() == 0) std::fputs(help->c_str(), stdout);
  return !help;
}

int write_from_result(const Communicator& comm, const std::string& out, bool force,
                      const std::function<bool(std::string&)>& make) {
  const OutputFile file(comm, out, force);
  std::string text;
  bool converged = true;
  comm.together([&] { converged = comm.rank() != 0 || make(text); });
  write_in_rank_order(comm, file.staged(), text);
  file.commit();
  if (!converged) std::fputs("pairfuse: written, but from a fit that had not converged\n", stderr);
  return comm.all(converged) ? kDone : kLimitReached;
}

}  // namespace pairfuse
