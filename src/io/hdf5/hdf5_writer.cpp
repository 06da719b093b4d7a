#include "io/hdf5/hdf5_writer.hpp"

#include <fmt/format.h>
#include <hdf5.h>

#include <array>

#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

/// Bounds the memory of rows that are made on the way, or are under way to the first rank.
constexpr std::size_t kBatchBytes = 1 << 20;
/// Each chunk has a checksum. One of this size stays in the processor's cache while HDF5 copies and sums it.
constexpr std::size_t kChunkBytes = 1 << 18;

Hdf5Id type_of(Hdf5Writer::Cell cell) {
  using Kind = Hdf5Writer::Cell::Kind;
  if (cell.kind != Kind::text)
    return {H5Tcopy(cell.kind == Kind::real ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64), H5Tclose};
  const hid_t type = H5Tcopy(H5T_C_S1);
  H5Tset_size(type, cell.bytes);
  H5Tset_strpad(type, H5T_STR_NULLPAD);
  H5Tset_cset(type, H5T_CSET_UTF8);
  return {type, H5Tclose};
}

/// Those on the way to a dataset.
void create_groups(hid_t file, const std::string& name) {
  for (std::size_t end = 0; (end = name.find('/', end + 1)) != std::string::npos;) {
    const std::string group = name.substr(0, end);
    if (H5Lexists(file, group.c_str(), H5P_DEFAULT) == 0)
      H5Gclose(H5Gcreate2(file, group.c_str(), H5P_DEFAULT, without_times(H5P_GROUP_CREATE), H5P_DEFAULT));
  }
}

Hdf5Id create_dataset(hid_t file, const std::string& name, Hdf5Writer::Cell cell, std::size_t rows,
                      std::optional<std::size_t> columns) {
  const Hdf5Lock lock;
  create_groups(file, name);
  const int dimensions = columns ? 2 : 1;
  std::array<hsize_t, 2> extent{rows, columns.value_or(1)};
  const Hdf5Id space(H5Screate_simple(dimensions, extent.data(), nullptr), H5Sclose);
  const Hdf5Id creation = without_times(H5P_DATASET_CREATE);
  if (const std::size_t bytes = rows * extent[1] * cell.bytes; bytes > 0) {
    // Even chunks, since the last is stored whole however few rows it has.
    const std::size_t chunks = bytes / kChunkBytes + 1;
    extent[0] = (rows + chunks - 1) / chunks;
    H5Pset_chunk(creation, dimensions, extent.data());
    H5Pset_fletcher32(creation);
  }
  return {H5Dcreate2(file, name.c_str(), type_of(cell), space, H5P_DEFAULT, creation, H5P_DEFAULT), H5Dclose};
}

bool put_rows(hid_t dataset, Hdf5Writer::Cell cell, std::size_t first, std::size_t count, const void* rows) {
  const Hdf5Lock lock;
  const Hdf5Id space(H5Dget_space(dataset), H5Sclose);
  return H5Dwrite(dataset, type_of(cell), select_rows(space, first, count), space, H5P_DEFAULT, rows) >= 0;
}

}  // namespace

Hdf5Writer::Hdf5Writer(const Communicator& comm, const std::string& path)
    : comm_(comm), path_(path), file_(comm.rank() == 0 ? create_hdf5(path) : Hdf5Id(-1, nullptr)) {
  require(comm_.rank() > 0 || file_ >= 0);
}

void Hdf5Writer::require(bool succeeded) const {
  if (comm_.all(succeeded)) return;
  throw Error(fmt::format("{}: the file could not be written; is the disk full?", path_));
}

void Hdf5Writer::write_rows(const std::string& name, Cell cell, std::size_t rows,
                            std::optional<std::size_t> columns, const Batch& batch) {
  const std::size_t row_bytes = columns.value_or(1) * cell.bytes;
  const Ownership shares(comm_, rows);
  const auto for_batches_of = [&](int rank, const auto& step) {
    const auto end = static_cast<std::size_t>(shares.first_of(rank + 1) - shares.first_of(rank));
    for (std::size_t first = 0, count = 0; first < end && row_bytes > 0; first += count)
      step(first, count = std::min(kBatchBytes / row_bytes + 1, end - first));
  };
  Transfer transfer;
  if (comm_.rank() > 0) {
    for_batches_of(comm_.rank(), [&](std::size_t first, std::size_t count) {
      transfer.send(comm_, 0, batch(first, count), count * row_bytes);
      transfer.wait();
    });
    return require(true);
  }
  Hdf5Id dataset = create_dataset(file_, name, cell, shares.total(), columns);
  // After a failure the other ranks' rows are still taken, so that none is left waiting.
  bool succeeded = dataset >= 0;
  std::vector<char> received;
  for (int rank = 0; rank < comm_.size(); ++rank) {
    for_batches_of(rank, [&](std::size_t first, std::size_t count) {
      if (rank > 0) {
        received.resize(count * row_bytes);
        transfer.receive(comm_, rank, received.data(), received.size());
        transfer.wait();
      }
      succeeded = succeeded && put_rows(dataset, cell, shares.first_of(rank) + first, count,
                                        rank > 0 ? received.data() : batch(first, count));
    });
  }
  require(dataset.close() && succeeded);
}

void Hdf5Writer::write_texts(const std::string& name, std::size_t rows,
                             const std::function<std::string(std::size_t)>& text_of) {
  std::size_t length = 1;
  for (std::size_t row = 0; row < rows; ++row) length = std::max(length, text_of(row).size());
  length = static_cast<std::size_t>(comm_.max(static_cast<double>(length)));
  std::vector<char> letters;
  write_rows(name, {Cell::Kind::text, length}, rows, std::nullopt, [&](std::size_t first, std::size_t count) {
    letters.assign(count * length, 0);
    for (std::size_t row = 0; row < count; ++row)
      std::ranges::copy(text_of(first + row), &letters[row * length]);
    return letters.data();
  });
}

void Hdf5Writer::write_attribute(const std::string& group, const std::string& name, Cell cell,
                                 const void* value) {
  const auto put = [&] {
    const Hdf5Lock lock;
    const Hdf5Id type = type_of(cell);
    const Hdf5Id space(H5Screate(H5S_SCALAR), H5Sclose);
    const Hdf5Id attribute(H5Acreate_by_name(file_, group.c_str(), name.c_str(), type, space, H5P_DEFAULT,
                                             H5P_DEFAULT, H5P_DEFAULT),
                           H5Aclose);
    return H5Awrite(attribute, type, value) >= 0;
  };
  require(comm_.rank() > 0 || put());
}

void Hdf5Writer::close() { require(comm_.rank() > 0 || file_.close()); }

}  // namespace pairfuse
