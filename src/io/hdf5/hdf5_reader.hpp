#pragma once

#include <string>
#include <vector>

#include "io/hdf5/hdf5.hpp"

namespace pairfuse {

/// Opening and reading are collective over `comm`, and their errors are InputError on all its ranks together.
/// Each rank opens the file for itself. Damage that HDF5 detects is an error, and never an absent dataset.
class Hdf5Reader {
 public:
  explicit Hdf5Reader(const std::string& path, Communicator comm = Communicator::alone());
  /// A file whose bytes are in memory, read by this rank alone. `name` is for messages.
  Hdf5Reader(std::string name, std::string_view image);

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
  /// Calls `use(dataset)` under HDF5's lock.
  template <class Use>
  auto with_dataset(const std::string& name, Use use) const;
  /// `T` is double, Global, or char for texts of `per_value` letters.
  template <class T>
  std::vector<T> read(const std::string& name, std::size_t first, std::size_t count,
                      std::size_t per_value = 1) const;

  Communicator comm_;
  std::string path_;
  Hdf5Id file_;
};

}  // namespace pairfuse
