#include "harness.hpp"
#include "io/graphs/edge_input.hpp"

namespace pairfuse::fuzz {

/// The last byte picks the options, and the others are the edge file.
void read_fuzzed(const Communicator& comm, std::string_view bytes) {
  if (bytes.empty()) return;
  const bool named = (bytes.back() & 1) != 0;
  InputFiles files;
  files.drop_unknown_edges = (bytes.back() & 2) != 0;
  files.edges = as_file("edges", bytes.substr(0, bytes.size() - 1));
  Input input = few_units(comm, named);

  read_graph_file(comm, files, input);
  expect_a_graph(input);
}

}  // namespace pairfuse::fuzz
