#pragma once

#include <optional>
#include <string>
#include <vector>

namespace pairfuse {

/// The terms of a model, and the way back from the coefficients that are solved for, which belong to centred
/// and scaled columns, to the data's own units. Terms are numbered over β and then γ.
struct Design {
  /// A term in the data's units, as weights on the solved coefficients.
  [[nodiscard]] std::vector<double> combination(std::size_t term) const;

  /// Converts one row of β in place. `shared` is the solved γ, or null for zero.
  void to_data_units(double* beta, const double* shared) const;
  /// Converts γ in place.
  void shared_to_data_units(double* shared) const;
  [[nodiscard]] std::vector<double> shared_in_data_units(std::vector<double> shared) const;

  std::vector<std::string> terms;
  std::vector<std::string> shared_terms;
  std::string reference;
  std::vector<double> factors;  ///< A coefficient in the data's units is the solved one times this,
  std::vector<double> centres;  ///< and the intercept loses that times this.
  std::optional<std::size_t> intercept;
};

}  // namespace pairfuse
