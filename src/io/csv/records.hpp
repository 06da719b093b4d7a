#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace pairfuse {

/// A line of a table that is not blank. Fields have no outer spaces, and their accents are composed.
struct Record {
  [[nodiscard]] bool is_empty() const { return std::ranges::all_of(fields, &std::string_view::empty); }

  std::uint64_t line = 0;  ///< Where it begins, from 1.
  std::vector<std::string_view> fields;
};

/// Splits text, given in pieces and without NULs, into records. Quotes work as in RFC 4180, but one that
/// neither begins nor ends a field of one line is an ordinary letter. A delimiter of ' ' stands for any run
/// of spaces and tabs. An unquoted Python dictionary at the end of a line, as networkx writes it, is one
/// field.
class RecordParser {
 public:
  RecordParser(std::string path, char delimiter, std::function<void(const Record&)> on_record);

  /// Lines of delimiters or empty quotes then count as records too.
  void pass_empty_rows() { passes_empty_rows_ = true; }
  /// Throws InputError for a line that is too long, and whatever `on_record` throws.
  void feed(std::string_view text);
  /// Also throws for a quote that is never closed.
  void finish();

  /// How many lines have ended.
  [[nodiscard]] std::uint64_t lines() const { return record_.line - 1; }

 private:
  [[nodiscard]] bool ends_field(char letter) const { return stops_[static_cast<unsigned char>(letter)]; }
  [[nodiscard]] const char* skip_blanks(const char* at) const;
  /// These add fields to the record, and return where they stopped, or null if the text ended first.
  const char* split_line(const char* at);
  const char* split_quoted(const char* quote);
  void join_attributes();
  void tidy_beyond_ascii();
  void require_short(std::size_t bytes) const;
  [[noreturn]] void refuse_open_quote() const;

  std::string path_;
  char delimiter_;
  bool passes_empty_rows_ = false;
  std::array<bool, 256> stops_{};
  std::function<void(const Record&)> on_record_;
  std::string text_;  // Begins with the record that the last piece left unfinished.
  Record record_{1, {}};
  std::deque<std::string> rewritten_;  // The record's fields that differ from their text.
  std::uint64_t quoted_breaks_ = 0;
};

}  // namespace pairfuse
