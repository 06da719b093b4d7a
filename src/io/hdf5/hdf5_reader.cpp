#include "io/hdf5/hdf5_reader.hpp"

#include <fmt/format.h>
#include <hdf5.h>

#include <array>
#include <cmath>
#include <cstring>
#include <optional>
#include <type_traits>

#include "base/files.hpp"
#include "base/names.hpp"
#include "io/hdf5/lzf_filter.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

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

std::string too_new() {
  return fmt::format(
      "in a format newer than this build's HDF5 {}.{}; in h5py, save it with libver=('earliest', 'v110')",
      H5_VERS_MAJOR, H5_VERS_MINOR);
}

std::string why_unreadable(hid_t dataset, bool as_text) {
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
  const H5T_class_t kind = H5Tget_class(Hdf5Id(H5Dget_type(dataset), H5Tclose));
  const bool is_readable = as_text || kind == H5T_INTEGER || kind == H5T_FLOAT || kind == H5T_ENUM;
  return is_readable ? "it cannot be read: it is damaged" : "it cannot be read: it does not hold numbers";
}

bool needs_no_rounding(hid_t dataset) {
  const Hdf5Id type(H5Dget_type(dataset), H5Tclose);
  const bool may_overflow = H5Tget_size(type) >= sizeof(Global) && H5Tget_sign(type) == H5T_SGN_NONE;
  return H5Tget_class(type) == H5T_INTEGER && !may_overflow;
}

}  // namespace

Hdf5Reader::Hdf5Reader(const std::string& path, Communicator comm)
    : comm_(std::move(comm)), path_(path), file_(open_hdf5(path)) {
  if (comm_.any(file_ < 0 || (comm_.rank() == 0 && is_locked_for_writing(path))))
    throw InputError(fmt::format(
        "{}: the HDF5 file cannot be opened; it may be damaged, cut short, still open for writing, or {}",
        path, too_new()));
}

Hdf5Reader::Hdf5Reader(std::string name, std::string_view image)
    : comm_(Communicator::alone()), path_(std::move(name)), file_(open_hdf5_image(image)) {
  if (file_ < 0) throw InputError(fmt::format("{}: the HDF5 file is damaged, or {}", path_, too_new()));
}

void Hdf5Reader::refuse(const std::string& name, std::string_view cause) const {
  throw InputError(fmt::format("{}, dataset /{}: {}", path_, name, cause));
}

bool Hdf5Reader::has(const std::string& name) const {
  const Hdf5Lock lock;
  // HDF5 fails alike on a missing group and a damaged one, so the groups on the way are tried in turn.
  for (std::size_t end = 0; end < name.size();) {
    end = std::min(name.find('/', end + 1), name.size());
    const htri_t exists = H5Lexists(file_, name.substr(0, end).c_str(), H5P_DEFAULT);
    if (exists < 0) refuse(name, fmt::format("its group is damaged, or {}", too_new()));
    if (exists == 0) return false;
  }
  return !name.empty();
}

template <class Use>
auto Hdf5Reader::with_dataset(const std::string& name, Use use) const {
  const Hdf5Lock lock;
  const Hdf5Id dataset(H5Dopen2(file_, name.c_str(), H5P_DEFAULT), H5Dclose);
  if (dataset < 0) {
    if (!has(name) || Hdf5Id(H5Gopen2(file_, name.c_str(), H5P_DEFAULT), H5Gclose) >= 0)
      refuse(name, "there is no such dataset");
    refuse(name, fmt::format("it is damaged, or {}", too_new()));
  }
  return use(dataset);
}

std::vector<std::size_t> Hdf5Reader::shape(const std::string& name) const {
  return with_dataset(name, [](hid_t dataset) {
    std::array<hsize_t, H5S_MAX_RANK> extent{};
    const int dimensions =
        H5Sget_simple_extent_dims(Hdf5Id(H5Dget_space(dataset), H5Sclose), extent.data(), nullptr);
    return std::vector<std::size_t>(extent.begin(), extent.begin() + std::max(0, dimensions));
  });
}

std::size_t Hdf5Reader::chunk_rows(const std::string& name) const {
  if (!has(name)) return 1;
  return with_dataset(name, [](hid_t dataset) {
    const Hdf5Id creation(H5Dget_create_plist(dataset), H5Pclose);
    std::array<hsize_t, H5S_MAX_RANK> extent{1};
    if (H5Pget_nfilters(creation) > 0) H5Pget_chunk(creation, extent.size(), extent.data());
    return extent[0];
  });
}

template <class T>
std::vector<T> Hdf5Reader::read(const std::string& name, std::size_t first, std::size_t count,
                                std::size_t per_value) const {
  constexpr bool kIsText = std::is_same_v<T, char>;
  std::vector<T> values;
  const auto fill = [&](hid_t dataset) {
    const Hdf5Id type(kIsText ? H5Dget_type(dataset)
                              : H5Tcopy(std::is_same_v<T, double> ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64),
                      H5Tclose);
    const Hdf5Id space(H5Dget_space(dataset), H5Sclose);
    const Hdf5Id memory = select_rows(space, first, count);
    values.resize(std::max<hssize_t>(H5Sget_simple_extent_npoints(memory), 0) * per_value);
    const LzfLengthCheck check(dataset);
    if (!values.empty() && H5Dread(dataset, type, memory, space, H5P_DEFAULT, values.data()) < 0)
      refuse(name, why_unreadable(dataset, kIsText));
  };
  comm_.together([&] {
    if (count > 0) with_dataset(name, fill);
  });
  return values;
}

std::vector<double> Hdf5Reader::numbers(const std::string& name, std::size_t first, std::size_t count) const {
  std::vector<double> values = read<double>(name, first, count);
  if (const std::optional<Global> missing = with_dataset(name, mark_of_missing))
    std::ranges::replace(values, static_cast<double>(*missing), std::nan(""));
  return values;
}

std::vector<Global> Hdf5Reader::integers(const std::string& name, std::size_t first,
                                         std::size_t count) const {
  if (!with_dataset(name, needs_no_rounding)) {
    const std::vector<double> values = numbers(name, first, count);
    comm_.together([&] {
      for (const double value : values) {
        if (value != std::floor(value) || std::abs(value) >= 0x1p63)
          refuse(name, fmt::format("{} is not a whole number below 2^63", value));
      }
    });
  }
  std::vector<Global> values = read<Global>(name, first, count);
  const std::optional<Global> missing = with_dataset(name, mark_of_missing);
  if (missing && comm_.any(std::ranges::count(values, *missing) > 0)) refuse(name, "a value is missing (NA)");
  return values;
}

std::vector<std::string> Hdf5Reader::texts(const std::string& name, std::size_t first,
                                           std::size_t count) const {
  const std::size_t length = with_dataset(name, [&](hid_t dataset) {
    const Hdf5Id type(H5Dget_type(dataset), H5Tclose);
    if (H5Tget_class(type) != H5T_STRING || H5Tis_variable_str(type) != 0)
      refuse(name, "it is not text of fixed length");
    return H5Tget_size(type);
  });
  const std::vector<char> letters = read<char>(name, first, count, length);
  std::vector<std::string> found;
  for (std::size_t at = 0; at < letters.size(); at += length)
    found.emplace_back(&letters[at], strnlen(&letters[at], length));
  return found;
}

double Hdf5Reader::number(const std::string& group, const std::string& name) const {
  const Hdf5Lock lock;
  const Hdf5Id attribute(H5Aopen_by_name(file_, group.c_str(), name.c_str(), H5P_DEFAULT, H5P_DEFAULT),
                         H5Aclose);
  const Hdf5Id space(H5Aget_space(attribute), H5Sclose);
  double value = 0;
  if (H5Sget_simple_extent_npoints(space) != 1 || H5Aread(attribute, H5T_NATIVE_DOUBLE, &value) < 0) {
    throw InputError(fmt::format("{}: {} has no attribute {}, or is damaged", path_, group, name));
  }
  return value;
}

}  // namespace pairfuse
