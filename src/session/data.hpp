#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/texts.hpp"

/// Data in the memory of Python or R, which must stay there until the call returns.
namespace pairfuse {

/// Numbers, or texts as codes into a list. With neither, the column is of a type that no role can use. With
/// both, as for truth values, the numbers serve only in a role that needs numbers.
struct DataColumn {
  /// Row r has `numbers[r * stride]`, and NaN is a missing value.
  const double* numbers = nullptr;
  std::ptrdiff_t stride = 1;
  /// Row r has `levels[codes[r] - first_code]`, and a code below `first_code` is a missing value.
  const std::int32_t* codes = nullptr;
  std::int32_t first_code = 0;
  Texts levels = {};  ///< In UTF-8. They need not differ.
  /// The user chose the order of the levels, as in a factor or a categorical.
  bool is_factor = false;
  /// The levels are dates, which as a covariate count in days.
  bool is_date = false;
};

struct Data {
  std::string source = "data";  ///< What messages call the table.
  std::vector<std::string> names = {};
  std::size_t rows = 0;
  int first_row = 1;  ///< What messages call the first.
  /// Called on the caller's thread, once for each column that is needed. It may throw anything.
  std::function<DataColumn(std::size_t column)> column = nullptr;
};

/// Edges between nodes that count from 0. An edge may be listed in one direction or in both.
struct EdgeList {
  std::span<const std::int64_t> from = {};
  std::span<const std::int64_t> to = {};
  std::span<const double> weights = {};  ///< Empty if all are 1.
  /// Each node's name, which is that of a unit. Unset: node k is the k-th unit in order of first appearance.
  std::optional<Texts> names = {};
  /// For nodes without names, such as a matrix's: how many there are, which must be the number of units.
  /// Beside names, it says that those only number the nodes, and are ignored if none is a unit's.
  std::optional<std::int64_t> nodes = {};
  std::vector<std::string> notes = {};  ///< On how it was read, for the result.
};

}  // namespace pairfuse
