#include "io/hdf5.hpp"

#include <fmt/format.h>
#include <hdf5.h>

#include <array>
#include <cmath>
#include <cstring>

#include "base/files.hpp"
#include "base/names.hpp"
#include "io/lzf_filter.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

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

hid_t open_file(const Communicator& comm, const std::string& path) {
  return H5Fopen(path.c_str(), H5F_ACC_RDONLY, file_access(comm));
}

hid_t create_file(const Communicator& comm, const std::string& path) {
  return H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, file_access(comm));
}

/// The integer that stands for R's NA in this dataset, if one does.
std::optional<Global> mark_of_missing(hid_t dataset) {
  const Hdf5Id type(H5Dget_type(dataset), H5Tclose);
  const std::size_t bytes = H5Tget_size(type);
  if (H5Tget_class(type) == H5T_ENUM) {
    std::uint8_t member = 0;
    if (bytes == 1 && H5Tenum_valueof(type, "NA", &member) >= 0) return member;
  } else if (H5Tget_class(type) == H5T_INTEGER) {
    if (bytes == 4) return std::numeric_limits<std::int32_t>::min();
    if (bytes == 1 && H5Aexists(dataset, "rhdf5-NA.OK") > 0) return std::numeric_limits<std::int8_t>::min();
  }
  return std::nullopt;
}

std::string why_unreadable(hid_t dataset) {
  const Hdf5Id creation(H5Dget_create_plist(dataset), H5Pclose);
  for (int k = 0; k < H5Pget_nfilters(creation); ++k) {
    std::array<char, 32> name{};
    const H5Z_filter_t filter =
        H5Pget_filter2(creation, k, nullptr, nullptr, nullptr, name.size() - 1, name.data(), nullptr);
    if (H5Zfilter_avail(filter) > 0) continue;
    return fmt::format(
        "it is compressed with filter {} {}, whose HDF5 plugin is not installed; save it with gzip", filter,
        in_quotes(name.data()));
  }
  return "it cannot be read: it does not hold numbers, or is damaged";
}

/// Selects a run of rows in a dataset's space, and returns a space for them in memory.
hid_t select_rows(hid_t space, std::size_t first, std::size_t count) {
  std::array<hsize_t, H5S_MAX_RANK> start{first};
  std::array<hsize_t, H5S_MAX_RANK> extent{};
  const int dimensions = H5Sget_simple_extent_dims(space, extent.data(), nullptr);
  extent[0] = count;
  H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, extent.data(), nullptr);
  return H5Screate_simple(dimensions, extent.data(), nullptr);
}

}  // namespace

void start_hdf5() {
  H5dont_atexit();
  // Failures become one message of ours, in place of HDF5's stack on every rank.
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  register_lzf_filter();
}

hid_t native(double /*value*/) { return H5T_NATIVE_DOUBLE; }
hid_t native(Global /*value*/) { return H5T_NATIVE_INT64; }

bool is_hdf5(const std::string& path) { return H5Fis_hdf5(path.c_str()) > 0; }

Hdf5Reader::Hdf5Reader(const std::string& path, Communicator comm)
    : comm_(std::move(comm)), path_(path), file_(open_file(comm_, path), H5Fclose) {
  if (comm_.any(file_ < 0))
    throw InputError(fmt::format(
        "{}: the HDF5 file cannot be opened; it may be cut short, or still open for writing", path));
}

void Hdf5Reader::refuse(const std::string& name, std::string_view cause) const {
  throw InputError(fmt::format("{}, dataset /{}: {}", path_, name, cause));
}

bool Hdf5Reader::has(const std::string& name) const {
  return H5Lexists(file_, name.c_str(), H5P_DEFAULT) > 0;
}

std::vector<std::size_t> Hdf5Reader::shape(const std::string& name) const {
  const Hdf5Id dataset(H5Dopen2(file_, name.c_str(), H5P_DEFAULT), H5Dclose);
  if (dataset < 0) refuse(name, "there is no such dataset");
  const Hdf5Id space(H5Dget_space(dataset), H5Sclose);
  std::array<hsize_t, H5S_MAX_RANK> extent{};
  return {extent.begin(),
          extent.begin() + std::max(0, H5Sget_simple_extent_dims(space, extent.data(), nullptr))};
}

std::size_t Hdf5Reader::chunk_rows(const std::string& name) const {
  const Hdf5Id dataset(H5Dopen2(file_, name.c_str(), H5P_DEFAULT), H5Dclose);
  const Hdf5Id creation(H5Dget_create_plist(dataset), H5Pclose);
  std::array<hsize_t, H5S_MAX_RANK> extent{1};
  if (H5Pget_nfilters(creation) > 0) H5Pget_chunk(creation, extent.size(), extent.data());
  return extent[0];
}

template <class T>
std::vector<T> Hdf5Reader::read(const std::string& name, hid_t type, std::size_t first, std::size_t count,
                                std::size_t per_value) const {
  if (comm_.all(count == 0)) return {};
  const Hdf5Id dataset(H5Dopen2(file_, name.c_str(), H5P_DEFAULT), H5Dclose);
  const Hdf5Id space(H5Dget_space(dataset), H5Sclose);
  const Hdf5Id memory(select_rows(space, first, count), H5Sclose);
  std::vector<T> values;
  comm_.together(
      [&] { values.resize(std::max<hssize_t>(H5Sget_simple_extent_npoints(memory), 0) * per_value); });
  if (comm_.all(values.empty())) return {};
  T nothing{};
  const bool failed = H5Dread(dataset, type, memory, space, collective_transfer(comm_),
                              values.empty() ? &nothing : values.data()) < 0;
  if (comm_.any(failed)) refuse(name, why_unreadable(dataset));
  return values;
}

std::vector<double> Hdf5Reader::numbers(const std::string& name, std::size_t first, std::size_t count) const {
  std::vector<double> values = read<double>(name, H5T_NATIVE_DOUBLE, first, count, 1);
  const Hdf5Id dataset(H5Dopen2(file_, name.c_str(), H5P_DEFAULT), H5Dclose);
  if (const std::optional<Global> missing = mark_of_missing(dataset))
    std::ranges::replace(values, static_cast<double>(*missing), std::nan(""));
  return values;
}

std::vector<Global> Hdf5Reader::integers(const std::string& name, std::size_t first,
                                         std::size_t count) const {
  const Hdf5Id dataset(H5Dopen2(file_, name.c_str(), H5P_DEFAULT), H5Dclose);
  const Hdf5Id type(H5Dget_type(dataset), H5Tclose);
  const bool may_overflow = H5Tget_size(type) >= sizeof(Global) && H5Tget_sign(type) == H5T_SGN_NONE;
  if (H5Tget_class(type) != H5T_INTEGER || may_overflow) {
    const std::vector<double> values = numbers(name, first, count);
    comm_.together([&] {
      for (const double value : values) {
        if (value != std::floor(value) || std::abs(value) >= 0x1p63)
          refuse(name, fmt::format("{} is not a whole number below 2^63", value));
      }
    });
  }
  std::vector<Global> values = read<Global>(name, H5T_NATIVE_INT64, first, count, 1);
  const std::optional<Global> missing = mark_of_missing(dataset);
  if (missing && comm_.any(std::ranges::count(values, *missing) > 0)) refuse(name, "a value is missing (NA)");
  return values;
}

std::vector<std::string> Hdf5Reader::texts(const std::string& name, std::size_t first,
                                           std::size_t count) const {
  const Hdf5Id dataset(H5Dopen2(file_, name.c_str(), H5P_DEFAULT), H5Dclose);
  const Hdf5Id type(H5Dget_type(dataset), H5Tclose);
  if (H5Tget_class(type) != H5T_STRING || H5Tis_variable_str(type) != 0)
    refuse(name, "it is not text of fixed length");
  const std::size_t length = H5Tget_size(type);
  const std::vector<char> letters = read<char>(name, type, first, count, length);
  std::vector<std::string> found;
  for (std::size_t at = 0; at < letters.size(); at += length)
    found.emplace_back(&letters[at], strnlen(&letters[at], length));
  return found;
}

double Hdf5Reader::number(const std::string& group, const std::string& name) const {
  const Hdf5Id attribute(H5Aopen_by_name(file_, group.c_str(), name.c_str(), H5P_DEFAULT, H5P_DEFAULT),
                         H5Aclose);
  const Hdf5Id space(H5Aget_space(attribute), H5Sclose);
  double value = 0;
  if (H5Sget_simple_extent_npoints(space) != 1 || H5Aread(attribute, H5T_NATIVE_DOUBLE, &value) < 0) {
    throw InputError(fmt::format("{}: {} has no attribute {}", path_, group, name));
  }
  return value;
}

Hdf5Writer::Hdf5Writer(const Communicator& comm, const std::string& path)
    : comm_(comm), path_(path), file_(create_file(comm, path), H5Fclose) {
  require(file_ >= 0);
  reserve_up_to(0);
}

void Hdf5Writer::require(bool succeeded) {
  if (comm_.all(succeeded)) return;
  // Closing writes too, and ranks on which that fails leave the others waiting.
  if (comm_.size() > 1) file_.abandon();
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
  const Hdf5Id transfer = collective_transfer(comm_);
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

void Hdf5Writer::close() { require(file_.close()); }

template void Hdf5Writer::write(const std::string&, const std::vector<double>&, std::size_t,
                                std::optional<std::size_t>);
template void Hdf5Writer::write(const std::string&, const std::vector<Global>&, std::size_t,
                                std::optional<std::size_t>);
template void Hdf5Writer::set_attribute(const std::string&, const std::string&, double);
template void Hdf5Writer::set_attribute(const std::string&, const std::string&, Global);

}  // namespace pairfuse
