#include "cli/fit_request.hpp"
#include "harness.hpp"

namespace pairfuse::fuzz {

void read_fuzzed(const Communicator& /*comm*/, std::string_view bytes) {
  FitRequest request;
  Arguments arguments("fit", "", "");
  request.declare(arguments);
  arguments.parse({"data.csv", "--out", "results", "--config", as_file("config", bytes)});
  request.finish(arguments);
  expect(request.request.files.data == "data.csv" && request.request.out == "results",
         "the command line wins");
  for (const auto& [name, json] : arguments.values()) expect(!json.empty(), "each option can be recorded");
}

}  // namespace pairfuse::fuzz
