#include <cmath>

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
  const Texts names({"0", "1", "2", "03", "100000", "a", "B", "é"});
  std::vector<Global> numbers;
  Input input{{}, named ? UnitNames(comm, names, numbers) : UnitNames(comm, names.size())};

  read_graph_file(comm, files, input);
  expect(input.problem.edges.has_value(), "there is a graph");
  for (const Edge& edge : input.problem.edges.value_or(std::vector<Edge>())) {
    expect(input.names.units().owns(edge.from) && input.names.units().owns(edge.to), "the ends are units");
    expect(edge.weight >= 0 && std::isfinite(edge.weight), "weights are finite and not negative");
  }
}

}  // namespace pairfuse::fuzz
