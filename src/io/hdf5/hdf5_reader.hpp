#pragma once

#include <string>
#include <vector>

#include "io/hdf5/hdf5.hpp"

namespace pairfuse {

/// Opening and reading are collective over `comm`, and their errors are InputError on all its ranks together.
/// Each rank opens the file for itself: under MPI-IO, a rank that leaves a read early makes the others wait.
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

}  // namespace pairfuse
