#pragma once

#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "io/hdf5/hdf5.hpp"

namespace pairfuse {

/// Writes a file in which all data and metadata have checksums. Only the first rank calls HDF5, and the
/// others send it their rows in batches, so any build of HDF5 serves any transport. All calls are collective,
/// and throw Error on all ranks together.
class Hdf5Writer {
 public:
  /// The type of a value.
  struct Cell {
    enum class Kind { real, integer, text };
    Kind kind;
    std::size_t bytes;
  };

  Hdf5Writer(const Communicator& comm, const std::string& path);
  Hdf5Writer(const Hdf5Writer&) = delete;
  Hdf5Writer& operator=(const Hdf5Writer&) = delete;

  /// A dataset of all ranks' rows, in rank order: `rows` of them from this rank, each `columns` long, or a
  /// one-dimensional one if that is unset. Groups on its path are made as needed.
  template <class T>
  void write(const std::string& name, const std::vector<T>& values, std::size_t rows,
             std::optional<std::size_t> columns) {
    write_rows(name, cell_of<T>(), rows, columns, [&](std::size_t first, std::size_t /*count*/) {
      return &values[first * columns.value_or(1)];
    });
  }
  template <class T>
  void write(const std::string& name, const std::vector<T>& values) {
    write(name, values, values.size(), std::nullopt);
  }
  /// The same for rows that `fill(row, values)` makes as they are needed.
  template <class T, class Fill>
  void write_each(const std::string& name, std::size_t rows, std::optional<std::size_t> columns, Fill fill) {
    const std::size_t width = columns.value_or(1);
    std::vector<T> batch;
    write_rows(name, cell_of<T>(), rows, columns, [&](std::size_t first, std::size_t count) {
      batch.resize(count * width);
      for (std::size_t row = 0; row < count; ++row) fill(first + row, &batch[row * width]);
      return batch.data();
    });
  }
  /// As UTF-8 of fixed length, since HDF5 has no checksums for strings of variable length.
  void write_texts(const std::string& name, std::size_t rows,
                   const std::function<std::string(std::size_t)>& text_of);
  /// Of data that all ranks have alike, the share to write.
  template <class T>
  [[nodiscard]] std::vector<T> once(const std::vector<T>& values) const {
    return comm_.rank() == 0 ? values : std::vector<T>();
  }

  template <class T>
  void set_attribute(const std::string& group, const std::string& name, T value) {
    write_attribute(group, name, cell_of<T>(), &value);
  }

  /// The file is whole only after this.
  void close();

 private:
  /// Points to `count` of this rank's rows, from `first` on.
  using Batch = std::function<const void*(std::size_t first, std::size_t count)>;

  template <class T>
  static Cell cell_of() {
    static_assert(std::is_same_v<T, double> || std::is_same_v<T, Global>);
    return {std::is_same_v<T, double> ? Cell::Kind::real : Cell::Kind::integer, sizeof(T)};
  }
  void write_rows(const std::string& name, Cell cell, std::size_t rows, std::optional<std::size_t> columns,
                  const Batch& batch);
  void write_attribute(const std::string& group, const std::string& name, Cell cell, const void* value);
  void require(bool succeeded) const;

  Communicator comm_;
  std::string path_;
  Hdf5Id file_;
};

}  // namespace pairfuse
