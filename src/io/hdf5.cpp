#include "io/hdf5.hpp"

#include <hdf5.h>

#include <array>

#include "io/lzf_filter.hpp"

namespace pairfuse {

Hdf5Id file_access(const Communicator& comm) {
  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  // Starting MPI-IO takes longer than writing a small result.
  if (comm.size() > 1) H5Pset_fapl_mpio(access, comm.handle(), MPI_INFO_NULL);
  return {access, H5Pclose};
}

Hdf5Id collective_transfer(const Communicator& comm) {
  const hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
  if (comm.size() > 1) H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
  return {transfer, H5Pclose};
}

hid_t select_rows(hid_t space, std::size_t first, std::size_t count) {
  std::array<hsize_t, H5S_MAX_RANK> start{first};
  std::array<hsize_t, H5S_MAX_RANK> extent{};
  const int dimensions = H5Sget_simple_extent_dims(space, extent.data(), nullptr);
  extent[0] = count;
  H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, extent.data(), nullptr);
  return H5Screate_simple(dimensions, extent.data(), nullptr);
}

void start_hdf5() {
  H5dont_atexit();
  // Failures become one message of ours, in place of HDF5's stack on every rank.
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  register_lzf_filter();
}

hid_t native(double /*value*/) { return H5T_NATIVE_DOUBLE; }
hid_t native(Global /*value*/) { return H5T_NATIVE_INT64; }

bool is_hdf5(const std::string& path) { return H5Fis_hdf5(path.c_str()) > 0; }

}  // namespace pairfuse
