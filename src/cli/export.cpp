#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "session/queries.hpp"

namespace pairfuse {

int run_export(const Communicator& comm, const std::vector<std::string>& words) {
  std::string folder;
  std::string out;
  CutRequest request;
  bool force = false;
  Arguments arguments("export", "Writes another cut of a finished path, without solving again.",
                      "Example:\n  pairfuse export towns --clusters 5 --out five.csv");
  arguments.add("DIR", folder, "", "The results of a fit");
  arguments.require();
  arguments.add("--out", out, "FILE", "A CSV file with each unit's cluster");
  arguments.require();
  arguments.add("--clusters", request.clusters, "K", "Cut the fusion tree into this many");
  arguments.add("--min-cluster-size", request.min_cluster_size, "N",
                "Smaller branches are outliers (default: a twentieth of the mean size)");
  arguments.add("--lambda", request.lambda, "L", "Or give the penalised fit at this value on the path");
  arguments.flag("--force", force, "Replace FILE");
  if (!parse_together(comm, arguments, words)) return kDone;
  request.check();

  return write_from_result(comm, folder, out, force,
                           [&](const StoredResult& result, const std::string& path) {
                             write_csv(Communicator::alone(), path, cut_table(result, request));
                           });
}

}  // namespace pairfuse
