#pragma once

#include <optional>
#include <vector>

#include "io/csv/table.hpp"
#include "io/input.hpp"
#include "pairfuse/catalogue.hpp"

namespace pairfuse {

/// The columns of a table that have each role.
struct ColumnPlan {
  using Column = std::optional<std::size_t>;
  using Columns = std::vector<std::size_t>;

  /// Throws InputError if the roles do not suit the model, or name a column that the table lacks.
  ColumnPlan(const Table& table, const ColumnRoles& roles, const ModelInfo& model);

  /// Every column name that the roles mention.
  static std::vector<std::string> names_in(const ColumnRoles& roles);

  /// The covariates and the response, which may be numbers or labels.
  [[nodiscard]] Columns regression_variables() const;
  /// The columns that a row of a regression cannot do without.
  [[nodiscard]] Columns needed_by_rows() const;
  /// All but those that are always names.
  [[nodiscard]] Columns maybe_numbers() const;
  [[nodiscard]] Columns all() const;
  /// The columns that could be values: those with no role, but not row names.
  [[nodiscard]] Columns unclaimed(const Table& table) const;

  Columns unit, values, varying, shared, coordinates, membership;
  Column time, category, count, response, offset, trials, weights, groups, truth, total;
};

}  // namespace pairfuse
