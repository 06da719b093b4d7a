#include "harness.hpp"
#include "io/graphs/neighbour_files.hpp"

namespace pairfuse::fuzz {

/// The last byte picks the format and the options, and the others are the file.
void read_fuzzed(const Communicator& comm, std::string_view bytes) {
  if (bytes.empty()) return;
  const auto choice = static_cast<unsigned char>(bytes.back());
  const auto format = static_cast<NeighbourFormat>(choice / 4 % 3);
  InputFiles files;
  files.drop_unknown_edges = (choice & 2) != 0;
  files.edges = as_file("neighbours", bytes.substr(0, bytes.size() - 1));
  Input input = few_units(comm, (choice & 1) != 0);

  neighbour_key(comm, files, format);
  read_neighbour_file(comm, files, format, input);
  expect_a_graph(input);
}

}  // namespace pairfuse::fuzz
