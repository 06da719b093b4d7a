#pragma once

#include <vector>

#include "model/model.hpp"

namespace pairfuse {

/// One member's share of the estimating equations: its weight times the expansion of its unit's objective.
/// Vectors have p entries for β and then q for γ.
class MemberEquations {
 public:
  explicit MemberEquations(const Model& model);

  void expand(std::size_t node, double weight, const double* beta, const double* shared);

  /// Adds the expansion to a node, and to the sums for γ.
  void add_to(Quadratic& sums, std::size_t node) const;
  /// The unit's estimating function U, without the weight.
  void find_score(const double* beta, const double* shared, double* score) const;
  /// out = w H (β, γ), for the unit's information H.
  void multiply(const double* beta, const double* shared, double* out) const;

  /// For a form that is not dense, entry k of the diagonal part of w H.
  [[nodiscard]] double diagonal(std::size_t k) const {
    return weight_ * unit_.curvature(0)[unit_.shape.curvature == Curvature::isotropic ? 0 : k];
  }
  /// For the dense form, sets `roots` to vectors l with Σ l l' = w H, as few as its rank.
  void find_roots(std::vector<double>& roots);

 private:
  void multiply_unit(const double* beta, const double* shared, double* out) const;
  [[nodiscard]] double entry(std::size_t row, std::size_t column) const;

  const Model& model_;
  Quadratic unit_;
  double weight_ = 1;
  std::vector<double> remainders_;
};

}  // namespace pairfuse
