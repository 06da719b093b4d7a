#include "io/hdf5/lzf_filter.hpp"

#include <hdf5.h>
#include <liblzf/lzf.h>

#include <cstddef>

namespace pairfuse {
namespace {

/// Returns the chunk's length, or 0 on failure. h5py stores that length as the filter's third setting.
std::size_t expand(unsigned flags, std::size_t setting_count, const unsigned* settings, std::size_t bytes,
                   std::size_t* room, void** chunk) {
  if ((flags & H5Z_FLAG_REVERSE) == 0 || setting_count < 3 || bytes == 0) return 0;
  const unsigned length = settings[2];
  void* expanded = H5allocate_memory(length, false);
  if (expanded == nullptr || lzf_decompress(*chunk, bytes, expanded, length) != length) {
    H5free_memory(expanded);
    return 0;
  }
  H5free_memory(*chunk);
  *chunk = expanded;
  *room = length;
  return length;
}

}  // namespace

void register_lzf_filter() {
  constexpr H5Z_filter_t kLzf = 32000;
  const H5Z_class2_t filter{H5Z_CLASS_T_VERS, kLzf, 0, 1, "lzf", nullptr, nullptr, expand};
  H5Zregister(&filter);
}

}  // namespace pairfuse
