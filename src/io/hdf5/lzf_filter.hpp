#pragma once

namespace pairfuse {

/// Lets HDF5 read what h5py writes with compression="lzf". HDF5 itself has gzip and szip only.
void register_lzf_filter();

}  // namespace pairfuse
