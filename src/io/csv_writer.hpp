#pragma once

#include <concepts>
#include <string>
#include <string_view>

#include "parallel/communicator.hpp"

namespace pairfuse {

/// Collective. A file of all ranks' texts, in rank order. Throws Error on all ranks together.
void write_in_rank_order(const Communicator& comm, const std::string& path, std::string_view text);

/// Builds one rank's lines of a CSV file.
class CsvWriter {
 public:
  CsvWriter() = default;
  /// With a header line on rank 0.
  CsvWriter(const Communicator& comm, const std::vector<std::string>& header);

  /// Text that a spreadsheet would run as a formula gets a leading apostrophe.
  CsvWriter& operator<<(std::string_view text);
  /// In the fewest digits that read back exactly. NaN is an empty cell.
  CsvWriter& operator<<(double number);
  template <std::integral Integer>
  CsvWriter& operator<<(Integer number) {
    return cells(std::to_string(number));
  }
  /// Cells that are already written.
  CsvWriter& cells(std::string_view written);
  void end_line();

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
  bool line_begun_ = false;
};

}  // namespace pairfuse
