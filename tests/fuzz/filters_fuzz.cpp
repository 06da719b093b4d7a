#include <hdf5.h>

#include <array>
#include <filesystem>

#include "base/files.hpp"
#include "harness.hpp"
#include "io/hdf5/hdf5_reader.hpp"
#include "io/hdf5/lzf_filter.hpp"

namespace pairfuse::fuzz {

/// The last byte picks the filters around LZF, and the others are a stored chunk. The rest of the file is
/// sound, since to spoil that would test HDF5 and not this project's filter.
void read_fuzzed(const Communicator& /*comm*/, std::string_view bytes) {
  if (bytes.size() < 2) return;
  const auto choice = static_cast<unsigned char>(bytes.back());
  const hsize_t rows = 1 + choice / 4;
  // HDF5 resolves the path, so `as_file` will not do.
  const std::string path = temporary_name(std::filesystem::temp_directory_path() / "pairfuse");
  {
    const Hdf5Lock lock;
    const Hdf5Id creation(H5Pcreate(H5P_DATASET_CREATE), H5Pclose);
    H5Pset_chunk(creation, 1, &rows);
    if ((choice & 1) != 0) H5Pset_shuffle(creation);
    if ((choice & 2) != 0) H5Pset_fletcher32(creation);
    // As h5py sets them: two versions, and the chunk's plain length.
    constexpr H5Z_filter_t kLzf = 32000;
    const std::array<unsigned, 3> settings{4, 0x105, static_cast<unsigned>(rows * sizeof(double))};
    // HDF5 makes no dataset with a filter that it knows to only expand.
    H5Zunregister(kLzf);
    H5Pset_filter(creation, kLzf, H5Z_FLAG_OPTIONAL, settings.size(), settings.data());
    const Hdf5Id file = create_hdf5(path);
    const Hdf5Id space(H5Screate_simple(1, &rows, nullptr), H5Sclose);
    const Hdf5Id dataset(H5Dcreate2(file, "y", H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, creation, H5P_DEFAULT),
                         H5Dclose);
    const hsize_t first = 0;
    expect(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, &first, bytes.size() - 1, bytes.data()) >= 0,
           "the chunk can be stored");
  }
  register_lzf_filter();
  const Hdf5Reader file(path);
  std::filesystem::remove(path);
  expect(file.numbers("y", 0, rows).size() == rows, "every row is read");
}

}  // namespace pairfuse::fuzz
