#include "io/hdf5/hdf5.hpp"

#include <hdf5.h>

#include <array>
#include <mutex>
#include <utility>

#include "base/files.hpp"
#include "io/hdf5/lzf_filter.hpp"

namespace pairfuse {
namespace {

std::recursive_mutex library_mutex;

/// HDF5 would refuse every file on most file systems that have no locks.
hid_t access_without_locks() {
  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_file_locking(access, false, true);
  return access;
}

}  // namespace

Hdf5Lock::Hdf5Lock() {
  library_mutex.lock();
  static bool is_started = false;
  if (!std::exchange(is_started, true)) {
    // Its clean-up at exit crashes on a file that could not be closed, as on a full disk.
    H5dont_atexit();
    register_lzf_filter();
  }
  // Failures become one message of ours, in place of HDF5's stack on every rank.
  H5Eget_auto2(H5E_DEFAULT, &handler_, &handler_data_);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Hdf5Lock::~Hdf5Lock() {
  H5Eset_auto2(H5E_DEFAULT, handler_, handler_data_);
  library_mutex.unlock();
}

void start_hdf5() { const Hdf5Lock lock; }

bool Hdf5Id::close() {
  if (id_ < 0) return false;
  const Hdf5Lock lock;
  return close_(std::exchange(id_, -1)) >= 0;
}

Hdf5Id without_times(hid_t kind) {
  const Hdf5Lock lock;
  const hid_t creation = H5Pcreate(kind);
  H5Pset_obj_track_times(creation, false);
  return {creation, H5Pclose};
}

Hdf5Id open_hdf5(const std::string& path) {
  const Hdf5Lock lock;
  return {H5Fopen(path.c_str(), H5F_ACC_RDONLY, Hdf5Id(access_without_locks(), H5Pclose)), H5Fclose};
}

Hdf5Id open_hdf5_image(std::string_view image) {
  const Hdf5Lock lock;
  const Hdf5Id access(access_without_locks(), H5Pclose);
  H5Pset_fapl_core(access, image.size(), false);
  H5Pset_file_image(access, const_cast<char*>(image.data()), image.size());
  // HDF5 tells open images apart by their names, and refuses the name of a file that exists.
  return {H5Fopen(temporary_name("image").c_str(), H5F_ACC_RDONLY, access), H5Fclose};
}

Hdf5Id create_hdf5(const std::string& path) {
  const Hdf5Lock lock;
  const Hdf5Id access(access_without_locks(), H5Pclose);
  H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110);
  return {H5Fcreate(path.c_str(), H5F_ACC_TRUNC, without_times(H5P_FILE_CREATE), access), H5Fclose};
}

Hdf5Id select_rows(hid_t space, std::size_t first, std::size_t count) {
  const Hdf5Lock lock;
  std::array<hsize_t, H5S_MAX_RANK> start{first};
  std::array<hsize_t, H5S_MAX_RANK> extent{};
  const int dimensions = H5Sget_simple_extent_dims(space, extent.data(), nullptr);
  extent[0] = count;
  H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, extent.data(), nullptr);
  return {H5Screate_simple(dimensions, extent.data(), nullptr), H5Sclose};
}

bool is_hdf5(const std::string& path) {
  const Hdf5Lock lock;
  return H5Fis_hdf5(path.c_str()) > 0;
}

}  // namespace pairfuse
