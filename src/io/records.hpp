#pragma once

#include <csv.h>

#include <cstdint>
#include <exception>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace pairfuse {

/// A line of a table that is not blank. Fields have no outer spaces.
struct Record {
  std::uint64_t line = 0;  ///< Where it begins, from 1.
  std::vector<std::string_view> fields;
};

/// Splits text, given in pieces, into records. A delimiter of ' ' stands for any run of spaces and tabs.
/// An unquoted Python dictionary at the end of a line, as networkx writes it, is one field.
class RecordParser {
 public:
  RecordParser(std::string path, char delimiter, std::function<void(const Record&)> on_record);
  ~RecordParser();
  RecordParser(const RecordParser&) = delete;
  RecordParser& operator=(const RecordParser&) = delete;

  /// Throws InputError for a line that is too long, and whatever `on_record` throws.
  void feed(std::string_view text);
  /// Also throws for a quote that is never closed.
  void finish();

 private:
  static void on_field(void* text, std::size_t length, void* self);
  static void on_end(int terminator, void* self);
  void join_attributes();
  void end_record();
  void parse(std::string_view text);

  std::string path_;
  bool by_blanks_;
  std::function<void(const Record&)> on_record_;
  csv_parser parser_{};
  std::string letters_;
  std::vector<std::size_t> ends_;
  Record record_;
  std::uint64_t line_ = 1;
  std::size_t open_bytes_ = 0;  // Fed since a record last ended.
  bool after_return_ = false;
  std::exception_ptr failure_;  // An exception must not pass through libcsv's C frames.
};

}  // namespace pairfuse
