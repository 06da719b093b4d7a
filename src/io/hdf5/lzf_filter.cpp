#include "io/hdf5/lzf_filter.hpp"

#include <hdf5.h>
#include <lzf.h>

#include <algorithm>
#include <cstddef>
#include <optional>

#include "io/hdf5/hdf5.hpp"

namespace pairfuse {
namespace {

constexpr H5Z_filter_t kLzf = 32000;
constexpr unsigned kChecksumBytes = 4;

/// What the filters before LZF have added to a chunk's length, if that is known. HDF5 tells a filter nothing
/// of the others.
thread_local std::optional<unsigned> added_bytes;

/// Returns the chunk's length, or 0 on failure. h5py stores its plain length as the filter's third setting.
std::size_t expand(unsigned flags, std::size_t setting_count, const unsigned* settings, std::size_t bytes,
                   std::size_t* room, void** chunk) {
  if ((flags & H5Z_FLAG_REVERSE) == 0 || setting_count < 3 || bytes == 0) return 0;
  // A filter that came before may have shortened the chunk, or added a header or a checksum.
  constexpr unsigned kRoomForHeaders = 4096;
  const unsigned most = std::max(settings[2], settings[2] + kRoomForHeaders);
  void* expanded = H5allocate_memory(most, true);
  const unsigned length = expanded == nullptr ? 0 : lzf_decompress(*chunk, bytes, expanded, most);
  if (added_bytes ? length != settings[2] + *added_bytes : length < kChecksumBytes) {
    H5free_memory(expanded);
    return 0;
  }
  H5free_memory(*chunk);
  *chunk = expanded;
  *room = most;
  return length;
}

}  // namespace

LzfLengthCheck::LzfLengthCheck(hid_t dataset) {
  const Hdf5Id creation(H5Dget_create_plist(dataset), H5Pclose);
  unsigned added = 0;
  for (int k = 0; k < H5Pget_nfilters(creation); ++k) {
    const H5Z_filter_t filter = H5Pget_filter2(creation, k, nullptr, nullptr, nullptr, 0, nullptr, nullptr);
    if (filter == kLzf) added_bytes = added;
    if (filter != H5Z_FILTER_SHUFFLE && filter != H5Z_FILTER_FLETCHER32) break;
    if (filter == H5Z_FILTER_FLETCHER32) added += kChecksumBytes;
  }
}

LzfLengthCheck::~LzfLengthCheck() { added_bytes.reset(); }

void register_lzf_filter() {
  // A host's h5py may share this HDF5, and its filter can also write.
  if (H5Zfilter_avail(kLzf) > 0) return;
  const H5Z_class2_t filter{H5Z_CLASS_T_VERS, kLzf, 0, 1, "lzf", nullptr, nullptr, expand};
  H5Zregister(&filter);
}

}  // namespace pairfuse
