#pragma once

#include <optional>

#include "model/model.hpp"
#include "parallel/ownership.hpp"
#include "select/grouped.hpp"

namespace pairfuse {

/// The information criteria of docs/method.md. All calls are collective.
class Scorer {
 public:
  /// `own` has each unit's own fit.
  Scorer(const Communicator& comm, const Model& model, const Point& own, std::optional<double> mbic_constant);

  struct Criteria {
    std::optional<double> bic;
    std::optional<double> mbic;
  };

  /// Of an estimate with this many distinct per-unit coefficients. Where the units have no spare rows to give
  /// a variance, these are mixture criteria of the refitted partition, and unset if it has many clusters.
  [[nodiscard]] Criteria score(const Grouped& estimate, Global free_values) const;

  /// The residual variance at these coefficients, or 1 in a model without one. NaN if no value is left over.
  [[nodiscard]] double dispersion(const Point& at, Global free_values) const;

  /// The variance within units: 1 in a model without one, and 0 if the units have no rows to spare.
  [[nodiscard]] double variance() const { return model_.is_quadratic() ? variance_ : 1; }
  [[nodiscard]] double mbic_constant() const { return mbic_constant_; }
  [[nodiscard]] const DataSums& sums() const { return sums_; }

 private:
  [[nodiscard]] double residual_squares(const Point& at) const;
  [[nodiscard]] Criteria with_cost(double deviance, double parameters, double sample_size) const;
  [[nodiscard]] Criteria mixture(const Grouped& estimate) const;

  Communicator comm_;
  const Model& model_;
  DataSums sums_;
  double units_;
  double mbic_constant_;
  double variance_ = 0;  // Within units; 0 if there is none to estimate.
};

}  // namespace pairfuse
