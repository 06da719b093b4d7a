#include "cli/fit_request.hpp"

#include "base/names.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {

void declare_text_format(Arguments& arguments, TextFormat& format, std::string& decimal) {
  arguments.add("--encoding", format.encoding.name, "NAME", "Of text files (default: UTF-8)");
  arguments.add("--graph-encoding", format.edge_encoding, "NAME",
                "Of the edge file (default: as --encoding)");
  arguments.add("--decimal", decimal, "MARK", "point or comma (default: as the numbers show)");
  arguments.toggle("--header", &format.header, "Whether the table names its columns (default: as it shows)");
}

char decimal_mark(const std::string& decimal) {
  if (decimal.empty()) return 0;
  require_choice("--decimal", decimal, {"point", "comma"});
  return decimal == "point" ? '.' : ',';
}

void FitRequest::declare(Arguments& arguments) {
  arguments.group("Files");
  arguments.add("DATA", request.files.data, "", "A table (CSV and the like) or an HDF5 file");
  arguments.require();
  for (const Option& option : request.table()) {
    arguments.group(std::string(option.group));
    arguments.add(option);
    if (option.name == "out") arguments.require();
    if (option.name != "force") continue;
    arguments.flag("--quiet", quiet, "Print errors only");
    arguments.allow_config(request.files.format.encoding);
    declare_text_format(arguments, request.files.format, decimal_);
  }
}

void FitRequest::finish(const Arguments& arguments) {
  if (request.out.empty()) throw InputError("--out needs a folder's name");
  request.files.format.decimal_mark = decimal_mark(decimal_);
  request.config = arguments.config();
  request.values = arguments.values();
  request.finish();
}

}  // namespace pairfuse
