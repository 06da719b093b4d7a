#include "io/hdf5/hdf5.hpp"

#include <hdf5.h>

#include <array>
#include <cstdlib>

#include "io/hdf5/lzf_filter.hpp"

namespace pairfuse {

hid_t select_rows(hid_t space, std::size_t first, std::size_t count) {
  std::array<hsize_t, H5S_MAX_RANK> start{first};
  std::array<hsize_t, H5S_MAX_RANK> extent{};
  const int dimensions = H5Sget_simple_extent_dims(space, extent.data(), nullptr);
  extent[0] = count;
  H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, extent.data(), nullptr);
  return H5Screate_simple(dimensions, extent.data(), nullptr);
}

void start_hdf5() {
  // HDF5 would refuse every file on most file systems that have no locks.
  setenv("HDF5_USE_FILE_LOCKING", "FALSE", 0);
  H5dont_atexit();
  // Failures become one message of ours, in place of HDF5's stack on every rank.
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  register_lzf_filter();
}

hid_t native(double /*value*/) { return H5T_NATIVE_DOUBLE; }
hid_t native(Global /*value*/) { return H5T_NATIVE_INT64; }

bool is_hdf5(const std::string& path) { return H5Fis_hdf5(path.c_str()) > 0; }

}  // namespace pairfuse
