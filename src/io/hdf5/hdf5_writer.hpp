#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/hdf5/hdf5.hpp"

namespace pairfuse {

/// All calls are collective, and throw Error on all ranks together.
class Hdf5Writer {
 public:
  Hdf5Writer(const Communicator& comm, const std::string& path);
  Hdf5Writer(const Hdf5Writer&) = delete;
  Hdf5Writer& operator=(const Hdf5Writer&) = delete;

  /// A dataset of all ranks' rows, in rank order: `rows` of them from this rank, each `columns` long, or a
  /// one-dimensional one if that is unset. Groups on its path are made as needed.
  template <class T>
  void write(const std::string& name, const std::vector<T>& values, std::size_t rows,
             std::optional<std::size_t> columns);
  template <class T>
  void write(const std::string& name, const std::vector<T>& values) {
    write(name, values, values.size(), std::nullopt);
  }
  /// The same for rows that `fill(row, values)` makes as they are needed.
  template <class T, class Fill>
  void write_each(const std::string& name, std::size_t rows, std::optional<std::size_t> columns, Fill fill) {
    const std::size_t width = columns.value_or(1);
    std::vector<T> batch;
    write_rows(name, native(T()), rows, columns, [&](std::size_t first, std::size_t count) {
      batch.resize(count * width);
      for (std::size_t row = 0; row < count; ++row) fill(first + row, &batch[row * width]);
      return batch.data();
    });
  }
  /// As UTF-8 of fixed length, since parallel HDF5 cannot write strings of variable length.
  void write_texts(const std::string& name, std::size_t rows,
                   const std::function<std::string(std::size_t)>& text_of);
  /// Of data that all ranks have alike, the share to write.
  template <class T>
  [[nodiscard]] std::vector<T> once(const std::vector<T>& values) const {
    return comm_.rank() == 0 ? values : std::vector<T>();
  }

  template <class T>
  void set_attribute(const std::string& group, const std::string& name, T value);

  /// Only this closes the file. Closing is collective and writes, so after a failure it could wait for ever.
  void close();

 private:
  /// `batch(first, count)` points to those rows.
  void write_rows(const std::string& name, std::int64_t type, std::size_t rows,
                  std::optional<std::size_t> columns,
                  const std::function<const void*(std::size_t, std::size_t)>& batch);
  void reserve_up_to(Global end);
  void require(bool succeeded) const;

  Communicator comm_;
  std::string path_;
  std::int64_t file_;
  Global reserved_ = 0;
};

}  // namespace pairfuse
