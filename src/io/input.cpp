#include "io/input.hpp"

#include "io/csv/table_input.hpp"
#include "io/csv/text_file.hpp"
#include "io/graphs/edge_input.hpp"
#include "io/graphs/neighbour_files.hpp"
#include "io/hdf5/hdf5.hpp"
#include "io/hdf5/hdf5_input.hpp"

namespace pairfuse {

std::string graph_key(const Communicator& comm, const InputFiles& files) {
  if (files.edges.empty()) return "";
  comm.together([&] { require_readable(files.edges); });
  const std::optional<NeighbourFormat> format = neighbour_format(files.edges);
  return format ? neighbour_key(comm, files, *format) : "";
}

Input read_input(const Communicator& comm, const InputFiles& files, const Options& options) {
  comm.together([&] { require_readable(files.data); });
  InputFiles keyed = files;
  keyed.roles.graph_key = graph_key(comm, files);
  Input input = comm.all(is_hdf5(files.data)) ? read_hdf5_input(comm, files, options)
                                              : read_table_input(comm, keyed, options);
  if (!files.edges.empty()) read_graph_file(comm, files, input);
  return input;
}

}  // namespace pairfuse
