#include "io/csv/numbers.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "base/names.hpp"

namespace pairfuse {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool strip(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::size_t take_digits(std::string_view& text, std::string& plain) {
  const auto count = static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
  plain += text.substr(0, count);
  text.remove_prefix(count);
  return count;
}

bool strip_group_mark(std::string_view& text, char decimal_mark) {
  constexpr std::array<std::string_view, 5> kAlways{" ", "'", "\u00A0", "\u202F", "\u2019"};
  return strip(text, decimal_mark == '.' ? "," : ".") ||
         std::ranges::any_of(kAlways, [&](std::string_view mark) { return strip(text, mark); });
}

/// Cuts a sign such as % off the end, with the space before it.
bool strip_last(std::string_view& text, std::string_view sign) {
  if (!text.ends_with(sign)) return false;
  text.remove_suffix(sign.size());
  for (const std::string_view space : {" ", "\u00A0", "\u202F"}) {
    if (text.ends_with(space)) text.remove_suffix(space.size());
  }
  return true;
}

}  // namespace

bool is_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 13> kMarks{"",    ".",   ":",    "NA",   "NaN",  "nan", "NAN",
                                                    "N/A", "n/a", "#N/A", "NULL", "null", "<NA>"};
  if (cell.size() > 4 || (!cell.empty() && is_digit(cell.back()))) return false;
  return std::ranges::find(kMarks, cell) != kMarks.end();
}

std::optional<double> written_number(std::string_view cell, char decimal_mark) {
  std::string plain;
  if (strip(cell, "-") || strip(cell, "\u2212")) {
    plain.assign(1, '-');
  } else {
    strip(cell, "+");
  }
  if (cell.starts_with('-')) return std::nullopt;
  const bool leading_zero = cell.starts_with('0');
  const std::size_t leading = take_digits(cell, plain);
  while (strip_group_mark(cell, decimal_mark)) {
    if (leading == 0 || leading > 3 || leading_zero || take_digits(cell, plain) != 3) return std::nullopt;
  }
  if (strip(cell, std::string_view(&decimal_mark, 1))) plain += '.';
  return plain_number(plain.append(cell));
}

std::optional<double> shown_number(std::string_view cell, char decimal_mark) {
  if (const double value = short_decimal(cell, decimal_mark); !std::isnan(value)) return value;
  if (is_no_number(cell)) return std::nullopt;
  // Moving the point in the text rounds once; dividing by 100 would round twice.
  if (strip_last(cell, "%")) return written_number(std::string(cell) + "e-2", decimal_mark);
  for (const std::string_view currency : {"$", "€", "£", "¥"}) {
    if (strip_last(cell, currency)) break;
    const std::size_t at = cell.starts_with('-') ? 1 : 0;
    if (cell.substr(at).starts_with(currency)) {
      return written_number(
          std::string(cell.substr(0, at)).append(trimmed(cell.substr(at + currency.size()))), decimal_mark);
    }
  }
  return written_number(cell, decimal_mark);
}

}  // namespace pairfuse
