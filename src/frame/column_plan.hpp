#pragma once

#include <optional>

#include "frame/term_syntax.hpp"
#include "pairfuse/catalogue.hpp"
#include "pairfuse/roles.hpp"

namespace pairfuse {

struct Encoder;

/// The form in which a column is wanted, for a reader that must give it a type.
struct ColumnNeed {
  [[nodiscard]] bool any() const { return numbers || texts || either; }

  bool numbers = false;
  bool texts = false;
  bool either = false;   ///< Numbers if it has them, and otherwise texts.
  bool is_term = false;  ///< It is a covariate, which `factor` would make texts.
};

/// The columns of a table that have each role.
struct ColumnPlan {
  using Column = std::optional<std::size_t>;
  using Columns = std::vector<std::size_t>;

  /// For a fit. Throws InputError if the roles name a column that the table lacks.
  ColumnPlan(const Header& header, const ColumnRoles& roles, const ModelInfo& model);
  /// For new rows, which may lack the outcome, the units' names and what only a fit needs.
  ColumnPlan(const Header& header, const Encoder& encoder);

  /// Every column name or term that the roles mention, and that the table must have.
  static std::vector<std::string> names_in(ColumnRoles roles);

  /// For each column of the table.
  [[nodiscard]] const std::vector<ColumnNeed>& needs() const { return needs_; }
  /// The columns that a row of a regression cannot do without.
  [[nodiscard]] Columns needed_by_rows() const;
  /// Those that a new row needs for a fitted value.
  [[nodiscard]] Columns needed_for_prediction() const;
  /// Whether a row without any cell is still a unit: one that has only a number, and values that may be
  /// missing.
  [[nodiscard]] bool has_only_values() const { return has_only_values_; }

  /// For a fit only.
  std::vector<WrittenTerm> varying_terms, shared_terms, membership_terms;
  /// Those of terms have a column for each covariate of each term.
  Columns unit, values, varying, shared, coordinates, membership;
  /// If no role names the values: the columns to choose them from.
  std::optional<Columns> candidates;
  Column time, category, count, response, status, offset, exposure, trials, weights, groups, truth, total,
      graph_key;

 private:
  void find_needs(std::size_t columns, const ModelInfo& model, const std::string& event);

  std::vector<ColumnNeed> needs_;
  bool has_only_values_ = false;
};

}  // namespace pairfuse
