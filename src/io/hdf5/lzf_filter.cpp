#include "io/hdf5/lzf_filter.hpp"

#include <hdf5.h>
#include <lzf.h>

#include <algorithm>
#include <cstddef>

namespace pairfuse {
namespace {

/// Returns the chunk's length, or 0 on failure. h5py stores its plain length as the filter's third setting.
std::size_t expand(unsigned flags, std::size_t setting_count, const unsigned* settings, std::size_t bytes,
                   std::size_t* room, void** chunk) {
  if ((flags & H5Z_FLAG_REVERSE) == 0 || setting_count < 3 || bytes == 0) return 0;
  // A filter that came before may have shortened the chunk, or added a header or a checksum.
  constexpr unsigned kRoomForHeaders = 4096;
  const unsigned most = std::max(settings[2], settings[2] + kRoomForHeaders);
  void* expanded = H5allocate_memory(most, true);
  const unsigned length = expanded == nullptr ? 0 : lzf_decompress(*chunk, bytes, expanded, most);
  if (length == 0) {
    H5free_memory(expanded);
    return 0;
  }
  H5free_memory(*chunk);
  *chunk = expanded;
  *room = most;
  return length;
}

}  // namespace

void register_lzf_filter() {
  constexpr H5Z_filter_t kLzf = 32000;
  // A host's h5py may share this HDF5, and its filter can also write.
  if (H5Zfilter_avail(kLzf) > 0) return;
  const H5Z_class2_t filter{H5Z_CLASS_T_VERS, kLzf, 0, 1, "lzf", nullptr, nullptr, expand};
  H5Zregister(&filter);
}

}  // namespace pairfuse
