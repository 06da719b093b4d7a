#include "io/input.hpp"

#include "io/csv/table_input.hpp"
#include "io/csv/text_file.hpp"
#include "io/graphs/edge_input.hpp"
#include "io/hdf5/hdf5.hpp"
#include "io/hdf5/hdf5_input.hpp"

namespace pairfuse {

Input read_input(const Communicator& comm, const InputFiles& files, const Options& options) {
  comm.together([&] {
    require_readable(files.data);
    if (!files.edges.empty()) require_readable(files.edges);
  });
  Input input = comm.all(is_hdf5(files.data)) ? read_hdf5_input(comm, files, options)
                                              : read_table_input(comm, files, options);
  if (!files.edges.empty()) read_edge_file(comm, files, input);
  return input;
}

}  // namespace pairfuse
