#include "io/csv/records.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/names.hpp"
#include "frame/spelling.hpp"
#include "io/limits.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

/// Text copied from a web page is often padded with no-break spaces.
std::string_view unpadded(std::string_view cell) {
  constexpr std::string_view kNoBreak = "\u00A0";
  while (cell.starts_with(kNoBreak)) cell = trimmed(cell.substr(kNoBreak.size()));
  while (cell.ends_with(kNoBreak)) cell = trimmed(cell.substr(0, cell.size() - kNoBreak.size()));
  return cell;
}

bool is_ascii(std::string_view text) {
  unsigned char bits = 0;
  for (const char letter : text) bits |= static_cast<unsigned char>(letter);
  return bits < 0x80;
}

std::string undoubled(std::string_view field) {
  std::string single;
  for (std::size_t k = 0; k < field.size(); k += field.substr(k, 2) == "\"\"" ? 2 : 1) single += field[k];
  return single;
}

}  // namespace

RecordParser::RecordParser(std::string path, char delimiter, std::function<void(const Record&)> on_record)
    : path_(std::move(path)), delimiter_(delimiter), on_record_(std::move(on_record)) {
  // The NUL after a string ends every scan, so none needs to look out for the end.
  for (const char stop : {delimiter, delimiter == ' ' ? '\t' : delimiter, '\r', '\n', '\0'})
    stops_[static_cast<unsigned char>(stop)] = true;
}

const char* RecordParser::skip_blanks(const char* at) const {
  while (*at == ' ' || (*at == '\t' && delimiter_ != '\t')) ++at;
  return at;
}

const char* RecordParser::split_quoted(const char* quote) {
  bool doubled = false;
  bool stray = false;
  std::uint64_t breaks = 0;
  for (const char* at = quote + 1; *at != '\0'; ++at) {
    if (*at == '\n') ++breaks;
    if (*at != '"') continue;
    if (at[1] == '"') {
      doubled = true;
      ++at;
      continue;
    }
    const char* next = delimiter_ == ' ' ? at + 1 : skip_blanks(at + 1);
    if (!ends_field(*next)) {
      stray = true;
      continue;
    }
    if (*next == '\0') break;
    // Such a field has run on to the quotes of a later row.
    if (stray && breaks > 0) refuse_open_quote();
    quoted_breaks_ += breaks;
    const std::string_view field = trimmed({quote + 1, at});
    record_.fields.push_back(doubled ? rewritten_.emplace_back(undoubled(field)) : field);
    return next;
  }
  return nullptr;
}

const char* RecordParser::split_line(const char* at) {
  record_.fields.clear();
  if (!rewritten_.empty()) rewritten_.clear();
  quoted_breaks_ = 0;
  for (;; ++at) {
    at = skip_blanks(at);
    if (*at == '"') {
      at = split_quoted(at);
      if (at == nullptr) return nullptr;
    } else {
      const char* begin = at;
      while (!ends_field(*at)) ++at;
      if (at != begin || delimiter_ != ' ') record_.fields.push_back(trimmed({begin, at}));
    }
    if (*at == delimiter_ || *at == '\t') continue;
    // A CR that ends the piece may be half of a CRLF.
    if (*at == '\0' || (*at == '\r' && at[1] == '\0')) return nullptr;
    return at + (*at == '\r' && at[1] == '\n' ? 2 : 1);
  }
}

void RecordParser::join_attributes() {
  std::vector<std::string_view>& fields = record_.fields;
  if (fields.empty() || !fields.back().ends_with('}')) return;
  const auto first = std::ranges::find_if(
      fields, [](std::string_view field) { return field.starts_with("{'") && !field.ends_with('}'); });
  if (first == fields.end()) return;
  *first = rewritten_.emplace_back(fmt::format("{}", fmt::join(first, fields.end(), " ")));
  fields.erase(first + 1, fields.end());
}

void RecordParser::tidy_beyond_ascii() {
  for (std::string_view& field : record_.fields) {
    field = unpadded(field);
    if (may_compose(field)) field = rewritten_.emplace_back(composed(field));
  }
}

void RecordParser::require_short(std::size_t bytes) const {
  if (bytes <= kLongestLine) return;
  throw InputError(
      fmt::format("{}, line {}: the line is longer than the limit of {} bytes, or a quote is not closed",
                  path_, record_.line, kLongestLine));
}

void RecordParser::feed(std::string_view text) {
  text_ += text;
  const bool plain = is_ascii(text_);
  const char* begin = text_.c_str();
  for (const char* end = nullptr; (end = split_line(begin)) != nullptr; begin = end) {
    require_short(end - begin);
    join_attributes();
    if (!plain) tidy_beyond_ascii();
    if (!record_.is_empty() || (passes_empty_rows_ && (record_.fields.size() > 1 || *begin == '"')))
      on_record_(record_);
    record_.line += 1 + quoted_breaks_;
  }
  text_.erase(0, begin - text_.c_str());
  require_short(text_.size());
}

void RecordParser::finish() {
  // Outside quotes, a line end closes the last record.
  if (!text_.empty()) feed("\n");
  if (!text_.empty()) refuse_open_quote();
}

void RecordParser::refuse_open_quote() const {
  throw InputError(fmt::format("{}, line {}: a quote is not closed", path_, record_.line));
}

}  // namespace pairfuse
