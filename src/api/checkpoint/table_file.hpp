#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "parallel/ownership.hpp"

/// The container of a checkpoint: named tables of doubles, and one checksum over them all (docs/cluster.md).
/// Each rank writes or reads a run of rows. All calls are collective, and throw on all ranks together.
namespace pairfuse {

/// What the 8-byte words of a file, from position `first` on, add to its checksum.
std::uint64_t checksum_of(std::span<const double> words, Global first);

class TableWriter {
 public:
  /// Whatever is at `path` stays as it is until `commit`.
  TableWriter(const Communicator& comm, std::string path);
  ~TableWriter();
  TableWriter(const TableWriter&) = delete;
  TableWriter& operator=(const TableWriter&) = delete;

  /// A table of all ranks' rows, in rank order. `fill(row, values)` gives each of this rank's.
  void write(std::string_view name, std::size_t rows, std::size_t columns,
             const std::function<void(std::size_t, double*)>& fill);
  /// These two take what all ranks have alike.
  void numbers(std::string_view name, std::span<const double> values);
  void text(std::string_view name, std::string_view letters);

  /// Once the whole file is on disk, moves it into place.
  void commit();

 private:
  bool put(std::span<const double> words, Global first);
  void append(std::span<const double> words);
  void require(bool succeeded) const;
  void discard() noexcept;

  Communicator comm_;
  std::string path_;
  std::string partial_;
  int descriptor_ = -1;
  Global words_ = 0;
  std::uint64_t checksum_ = 0;
};

class TableReader {
 public:
  /// Throws InputError unless the file is whole.
  TableReader(const Communicator& comm, std::string path);
  ~TableReader();
  TableReader(const TableReader&) = delete;
  TableReader& operator=(const TableReader&) = delete;

  /// An even share for each rank of the rows of a table, which must have this many columns.
  [[nodiscard]] Ownership shares(std::string_view name, std::size_t columns) const;
  /// Rows `first` up to `first + count` of a table whose shares are known.
  [[nodiscard]] std::vector<double> read(std::string_view name, Global first, std::size_t count) const;
  [[nodiscard]] std::vector<double> numbers(std::string_view name) const;
  [[nodiscard]] std::string text(std::string_view name) const;

  /// Throws InputError, saying that the file is damaged, unless this holds on all ranks.
  void require(bool holds) const;
  /// The values, which must all be whole numbers from 0 up to `end`.
  [[nodiscard]] std::vector<Global> indices(std::span<const double> values, Global end) const;
  /// To be called by all ranks alike.
  [[noreturn]] void refuse(std::string_view cause) const;

 private:
  struct Table {
    Global first_word;
    Global rows;
    Global columns;
  };

  void check_sum(Global words) const;
  void find_tables(Global words);
  [[nodiscard]] const Table& table(std::string_view name) const;
  [[nodiscard]] std::vector<double> get(Global first, std::size_t count) const;

  Communicator comm_;
  std::string path_;
  int descriptor_ = -1;
  std::map<std::string, Table, std::less<>> tables_;
};

}  // namespace pairfuse
