#include "base/cells.hpp"

#include <charconv>
#include <cmath>
#include <string>

#include "base/names.hpp"

namespace pairfuse {

std::optional<double> plain_number(std::string_view cell) {
  if (is_no_number(cell)) return std::nullopt;
  double value = 0;
  const auto [end, error] = std::from_chars(cell.begin(), cell.end(), value);
  if (end != cell.end() || error == std::errc::invalid_argument) return std::nullopt;
  if (error == std::errc::result_out_of_range) {
    // strtod would tell the two ends of the range apart too, but it follows the host's locale.
    const std::size_t exponent = cell.find_first_of("eE");
    const bool is_tiny = exponent != std::string_view::npos
                             ? cell[exponent + 1] == '-'
                             : cell.find_first_of("123456789") > cell.find('.');
    return std::copysign(is_tiny ? 0 : HUGE_VAL, cell[0] == '-' ? -1 : 1);
  }
  if (std::isnan(value)) return std::nullopt;
  return value;
}

std::optional<bool> truth_value(std::string_view cell) {
  if (cell.size() > 5) return std::nullopt;
  const std::string word = folded(cell);
  if (word == "yes" || word == "y" || word == "true" || word == "t") return true;
  if (word == "no" || word == "n" || word == "false" || word == "f") return false;
  return std::nullopt;
}

}  // namespace pairfuse
