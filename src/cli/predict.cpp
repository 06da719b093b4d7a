#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/fit_request.hpp"
#include "session/queries.hpp"

namespace pairfuse {

int run_predict(const Communicator& comm, const std::vector<std::string>& words) {
  std::string folder;
  std::string out;
  std::string decimal;
  InputFiles files;
  bool force = false;
  Arguments arguments("predict", "Gives each new row a cluster, its probability and fitted values.",
                      "Example:\n  pairfuse predict patients new_visits.csv --out predicted.csv");
  arguments.add("DIR", folder, "", "The results of a fit");
  arguments.require();
  arguments.add("NEWDATA", files.data, "", "Rows with the fit's columns; the outcome may be left out");
  arguments.require();
  arguments.add("--out", out, "FILE", "A CSV file with a row per row of NEWDATA");
  arguments.require();
  arguments.add("--graph", files.edges, "FILE", "Edges from new units to fitted ones");
  arguments.flag("--drop-unknown-edges", files.drop_unknown_edges,
                 "Leave out edges to units that are in neither");
  declare_text_format(arguments, files.format, decimal);
  arguments.flag("--force", force, "Replace FILE");
  if (!parse_together(comm, arguments, words)) return kDone;
  files.format.decimal_mark = decimal_mark(decimal);

  return write_from_result(comm, folder, out, force,
                           [&](const StoredResult& result, const std::string& path) {
                             write_csv(Communicator::alone(), path,
                                       predictions_table(result, new_input_from(files)));
                           },
                           {files.data, files.edges});
}

}  // namespace pairfuse
