#pragma once

#include <cstdint>

namespace pairfuse {

/// Lets HDF5 read what h5py writes with compression="lzf". HDF5 itself has gzip and szip only.
void register_lzf_filter();

/// While this lives, a chunk of the dataset that expands to the wrong length is an error, if the right one is
/// known. HDF5 itself would read on past its end. To be used under Hdf5Lock.
class LzfLengthCheck {
 public:
  explicit LzfLengthCheck(std::int64_t dataset);
  ~LzfLengthCheck();
  LzfLengthCheck(const LzfLengthCheck&) = delete;
  LzfLengthCheck& operator=(const LzfLengthCheck&) = delete;
};

}  // namespace pairfuse
