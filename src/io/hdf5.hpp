#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "parallel/ownership.hpp"

/// The only raw HDF5. Datasets are tables, of which each rank reads or writes a run of rows.
namespace pairfuse {

/// To be called before MPI is initialised. HDF5 would otherwise clean up in MPI_Finalize or at exit, and
/// crash there on a file that could not be closed, as on a full disk.
void start_hdf5();

bool is_hdf5(const std::string& path);

/// HDF5's type for such a value.
std::int64_t native(double value);
std::int64_t native(Global value);

/// Owns an HDF5 identifier.
class Hdf5Id {
 public:
  Hdf5Id(std::int64_t id, int (*closer)(std::int64_t)) : id_(id), close_(closer) {}
  ~Hdf5Id() { close(); }
  Hdf5Id(const Hdf5Id&) = delete;
  Hdf5Id& operator=(const Hdf5Id&) = delete;

  operator std::int64_t() const { return id_; }  // NOLINT(google-explicit-constructor)
  /// False if closing failed, which is when the last writes may.
  bool close() { return id_ < 0 || close_(std::exchange(id_, -1)) >= 0; }

  /// Leaves it open for good.
  void abandon() { id_ = -1; }

 private:
  std::int64_t id_;
  int (*close_)(std::int64_t);
};

/// Opening and reading are collective over `comm`, and their errors are InputError on all its ranks together.
class Hdf5Reader {
 public:
  explicit Hdf5Reader(const std::string& path, Communicator comm = Communicator::alone());

  [[nodiscard]] bool has(const std::string& name) const;
  [[nodiscard]] std::vector<std::size_t> shape(const std::string& name) const;
  /// How many rows are compressed together, and so are best read together.
  [[nodiscard]] std::size_t chunk_rows(const std::string& name) const;

  /// Rows `first` up to `first + count`, converted from any numeric type. R's NA is NaN; integers must be
  /// whole.
  [[nodiscard]] std::vector<double> numbers(const std::string& name, std::size_t first,
                                            std::size_t count) const;
  [[nodiscard]] std::vector<Global> integers(const std::string& name, std::size_t first,
                                             std::size_t count) const;
  [[nodiscard]] std::vector<std::string> texts(const std::string& name, std::size_t first,
                                               std::size_t count) const;
  /// An attribute of a group.
  [[nodiscard]] double number(const std::string& group, const std::string& name) const;

  [[noreturn]] void refuse(const std::string& name, std::string_view cause) const;

 private:
  template <class T>
  std::vector<T> read(const std::string& name, std::int64_t type, std::size_t first, std::size_t count,
                      std::size_t per_value) const;

  Communicator comm_;
  std::string path_;
  Hdf5Id file_;
};

/// All calls are collective, and throw Error on all ranks together.
class Hdf5Writer {
 public:
  Hdf5Writer(const Communicator& comm, const std::string& path);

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
  /// The same for data that all ranks have alike.
  template <class T>
  [[nodiscard]] std::vector<T> once(const std::vector<T>& values) const {
    return comm_.rank() == 0 ? values : std::vector<T>();
  }

  template <class T>
  void set_attribute(const std::string& group, const std::string& name, T value);

  void close();

 private:
  /// `batch(first, count)` points to those rows.
  void write_rows(const std::string& name, std::int64_t type, std::size_t rows,
                  std::optional<std::size_t> columns,
                  const std::function<const void*(std::size_t, std::size_t)>& batch);
  void reserve_up_to(Global end);
  void require(bool succeeded);

  Communicator comm_;
  std::string path_;
  Hdf5Id file_;
  Global reserved_ = 0;
};

}  // namespace pairfuse
