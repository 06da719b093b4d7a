#pragma once

#include <concepts>
#include <string>
#include <string_view>

#include "io/text_output.hpp"

namespace pairfuse {

/// Formats the lines of a CSV file, and passes them on to a sink as they pile up.
class CsvWriter {
 public:
  /// For cells that make no whole line.
  CsvWriter() = default;
  explicit CsvWriter(TextSink sink) : sink_(std::move(sink)) {}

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

  /// What the sink has not had yet.
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  TextSink sink_;
  std::string text_;
  bool line_begun_ = false;
};

/// Collective. The header, then each rank's lines. `add_lines` must not communicate.
void write_csv(const Communicator& comm, const std::string& path, const std::vector<std::string>& header,
               const std::function<void(CsvWriter&)>& add_lines);

}  // namespace pairfuse
