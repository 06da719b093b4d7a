#pragma once

#include <optional>
#include <string_view>

/// Single values in text, as programs write them.
namespace pairfuse {

/// Rules out most words at once: of them, only "inf" and "infinity" are numbers.
inline bool is_no_number(std::string_view cell) {
  if (cell.empty()) return true;
  const auto first = static_cast<char>(cell[0] | ' ');
  return first >= 'a' && first <= 'z' && first != 'i';
}

/// Digits, a point and an exponent. It may be infinite.
std::optional<double> plain_number(std::string_view cell);

/// yes/no, y/n, true/false or t/f, in any letter case.
std::optional<bool> truth_value(std::string_view cell);

}  // namespace pairfuse
