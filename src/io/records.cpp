#include "io/records.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/names.hpp"
#include "io/limits.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

/// Text copied from a web page is often padded with no-break spaces.
std::string_view unpadded(std::string_view cell) {
  constexpr std::string_view kNoBreak = "\u00A0";
  cell = trimmed(cell);
  while (cell.starts_with(kNoBreak)) cell = trimmed(cell.substr(kNoBreak.size()));
  while (cell.ends_with(kNoBreak)) cell = trimmed(cell.substr(0, cell.size() - kNoBreak.size()));
  return cell;
}

}  // namespace

RecordParser::RecordParser(std::string path, char delimiter, std::function<void(const Record&)> on_record)
    : path_(std::move(path)), by_blanks_(delimiter == ' '), on_record_(std::move(on_record)) {
  csv_init(&parser_, CSV_REPALL_NL | CSV_EMPTY_IS_NULL);
  csv_set_delim(&parser_, delimiter);
  csv_set_blk_size(&parser_, 4096);
}

RecordParser::~RecordParser() { csv_free(&parser_); }

void RecordParser::on_field(void* text, std::size_t length, void* self) {
  auto& parser = *static_cast<RecordParser*>(self);
  // Null is an empty field without quotes.
  if (text == nullptr && parser.by_blanks_) return;
  if (text != nullptr) parser.letters_.append(static_cast<const char*>(text), length);
  parser.ends_.push_back(parser.letters_.size());
}

void RecordParser::on_end(int terminator, void* self) {
  auto& parser = *static_cast<RecordParser*>(self);
  const bool second_half = terminator == '\n' && parser.after_return_ && parser.ends_.empty();
  parser.after_return_ = terminator == '\r';
  parser.open_bytes_ = 0;
  if (second_half || parser.failure_) return;
  try {
    parser.end_record();
  } catch (...) {
    parser.failure_ = std::current_exception();
  }
}

void RecordParser::join_attributes() {
  if (!letters_.ends_with('}')) return;
  std::size_t begin = 0;
  for (auto end = ends_.begin(); end != ends_.end(); begin = *end++) {
    const std::string_view field = std::string_view(letters_).substr(begin, *end - begin);
    if (!field.starts_with("{'") || field.ends_with('}')) continue;
    ends_.erase(end, ends_.end() - 1);
    return;
  }
}

void RecordParser::end_record() {
  join_attributes();
  record_.line = line_;
  record_.fields.clear();
  std::size_t begin = 0;
  bool blank = true;
  for (const std::size_t end : ends_) {
    record_.fields.push_back(unpadded(std::string_view(letters_).substr(begin, end - begin)));
    blank = blank && record_.fields.back().empty();
    begin = end;
  }
  if (!blank) on_record_(record_);
  line_ += 1 + std::ranges::count(letters_, '\n');
  letters_.clear();
  ends_.clear();
}

void RecordParser::parse(std::string_view text) {
  open_bytes_ += text.size();
  if (csv_parse(&parser_, text.data(), text.size(), on_field, on_end, this) != text.size())
    throw std::bad_alloc();
  if (failure_) std::rethrow_exception(failure_);
  if (open_bytes_ > kLongestLine) {
    throw InputError(
        fmt::format("{}, line {}: the line is longer than the limit of {} bytes, or a quote is not closed",
                    path_, line_, kLongestLine));
  }
}

void RecordParser::feed(std::string_view text) {
  constexpr std::size_t kPiece = 16384;
  for (; !text.empty(); text.remove_prefix(std::min(kPiece, text.size()))) {
    if (!by_blanks_) {
      parse(text.substr(0, kPiece));
      continue;
    }
    std::string piece(text.substr(0, kPiece));
    std::ranges::replace(piece, '\t', ' ');
    parse(piece);
  }
}

void RecordParser::finish() {
  // Outside quotes, a line end closes the last record.
  parse("\n");
  if (open_bytes_ > 0) throw InputError(fmt::format("{}, line {}: a quote is not closed", path_, line_));
}

}  // namespace pairfuse
