#include "io/hdf5/hdf5_writer.hpp"

#include <fmt/format.h>
#include <hdf5.h>

#include <array>
#include <utility>

#include "base/files.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

hid_t create_file(const Communicator& comm, const std::string& path) {
  const Hdf5Id access(H5Pcreate(H5P_FILE_ACCESS), H5Pclose);
  // Starting MPI-IO takes longer than writing a small result.
  if (comm.size() > 1) H5Pset_fapl_mpio(access, comm.handle(), MPI_INFO_NULL);
  return H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access);
}

}  // namespace

Hdf5Writer::Hdf5Writer(const Communicator& comm, const std::string& path)
    : comm_(comm), path_(path), file_(create_file(comm, path)) {
  require(file_ >= 0);
  reserve_up_to(0);
}

void Hdf5Writer::require(bool succeeded) const {
  if (comm_.all(succeeded)) return;
  throw Error(fmt::format("{}: the file could not be written; is the disk full?", path_));
}

/// Open MPI's collective write reports success on a full disk, so the space is claimed before it is written.
void Hdf5Writer::reserve_up_to(Global end) {
  // For the metadata that follow. HDF5 cuts the file to its length when it closes it.
  constexpr Global kMargin = 128 << 10;
  if (comm_.size() == 1 || end + kMargin / 2 <= reserved_) return;
  const Global first = std::exchange(reserved_, end + kMargin);
  require(comm_.rank() > 0 || reserve_bytes(path_, first, reserved_));
}

void Hdf5Writer::write_rows(const std::string& name, hid_t type, std::size_t rows,
                            std::optional<std::size_t> columns,
                            const std::function<const void*(std::size_t, std::size_t)>& batch) {
  // Batches bound the memory of rows that are made on the way, and keep MPI-IO's counts far below 2 GiB.
  constexpr std::size_t kBatchBytes = 4 << 20;
  const Ownership ownership(comm_, rows);
  const std::array<hsize_t, 2> extent{static_cast<hsize_t>(ownership.total()), columns.value_or(1)};
  const Hdf5Id space(H5Screate_simple(columns ? 2 : 1, extent.data(), nullptr), H5Sclose);
  const Hdf5Id links(H5Pcreate(H5P_LINK_CREATE), H5Pclose);
  H5Pset_create_intermediate_group(links, 1);
  const Hdf5Id creation(H5Pcreate(H5P_DATASET_CREATE), H5Pclose);
  H5Pset_obj_track_times(creation, false);
  const Hdf5Id dataset(H5Dcreate2(file_, name.c_str(), type, space, links, creation, H5P_DEFAULT), H5Dclose);
  require(dataset >= 0);
  // A collective write to a dataset of size zero fails.
  if (extent[0] * extent[1] == 0) return;
  reserve_up_to(static_cast<Global>(H5Dget_offset(dataset) + H5Dget_storage_size(dataset)));
  const Hdf5Id transfer(H5Pcreate(H5P_DATASET_XFER), H5Pclose);
  if (comm_.size() > 1) H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
  const char nothing = 0;
  in_batches(comm_, rows, kBatchBytes / (extent[1] * H5Tget_size(type)) + 1,
             [&](std::size_t first, std::size_t count) {
               const Hdf5Id memory(select_rows(space, ownership.global(first), count), H5Sclose);
               require(H5Dwrite(dataset, type, memory, space, transfer,
                                count > 0 ? batch(first, count) : &nothing) >= 0);
             });
}

template <class T>
void Hdf5Writer::write(const std::string& name, const std::vector<T>& values, std::size_t rows,
                       std::optional<std::size_t> columns) {
  write_rows(name, native(T()), rows, columns,
             [&](std::size_t first, std::size_t /*count*/) { return &values[first * columns.value_or(1)]; });
}

void Hdf5Writer::write_texts(const std::string& name, std::size_t rows,
                             const std::function<std::string(std::size_t)>& text_of) {
  std::size_t length = 1;
  for (std::size_t row = 0; row < rows; ++row) length = std::max(length, text_of(row).size());
  length = static_cast<std::size_t>(comm_.max(static_cast<double>(length)));
  const Hdf5Id type(H5Tcopy(H5T_C_S1), H5Tclose);
  H5Tset_size(type, length);
  H5Tset_strpad(type, H5T_STR_NULLPAD);
  H5Tset_cset(type, H5T_CSET_UTF8);
  std::vector<char> letters;
  write_rows(name, type, rows, std::nullopt, [&](std::size_t first, std::size_t count) {
    letters.assign(count * length, 0);
    for (std::size_t row = 0; row < count; ++row)
      std::ranges::copy(text_of(first + row), &letters[row * length]);
    return letters.data();
  });
}

template <class T>
void Hdf5Writer::set_attribute(const std::string& group, const std::string& name, T value) {
  const Hdf5Id space(H5Screate(H5S_SCALAR), H5Sclose);
  const Hdf5Id attribute(H5Acreate_by_name(file_, group.c_str(), name.c_str(), native(value), space,
                                           H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT),
                         H5Aclose);
  require(H5Awrite(attribute, native(value), &value) >= 0);
}

void Hdf5Writer::close() { require(H5Fclose(file_) >= 0); }

template void Hdf5Writer::write(const std::string&, const std::vector<double>&, std::size_t,
                                std::optional<std::size_t>);
template void Hdf5Writer::write(const std::string&, const std::vector<Global>&, std::size_t,
                                std::optional<std::size_t>);
template void Hdf5Writer::set_attribute(const std::string&, const std::string&, double);
template void Hdf5Writer::set_attribute(const std::string&, const std::string&, Global);

}  // namespace pairfuse
