#pragma once

#include <optional>

#include "model/model.hpp"
#include "parallel/ownership.hpp"
#include "select/grouped.hpp"

namespace pairfuse {

/// The information criteria of docs/criteria.md. Calls that take coefficients are collective.
class Scorer {
 public:
  /// `own` has each unit's own fit.
  Scorer(const Communicator& comm, const Model& model, const Point& own, std::optional<double> mbic_constant);

  struct Criteria {
    std::optional<double> bic;
    std::optional<double> mbic;
  };

  /// Of an estimate with this many distinct per-unit coefficients. Unset if it has more than `most_clusters`.
  [[nodiscard]] Criteria score(const Grouped& estimate, Global free_values) const;
  /// The hard criteria of coefficients whose `Model::loss` over all ranks is this.
  [[nodiscard]] Criteria score_loss(double loss, Global free_values) const;
  /// False where each unit is one point, so that a hard partition could fit exactly. The criteria are then
  /// those of a mixture, fitted to the partition.
  [[nodiscard]] bool is_hard() const { return is_hard_; }
  /// The most clusters that the criteria are defined for.
  [[nodiscard]] Global most_clusters() const;
  /// What the loss is divided by to give −log L, when it has this sum: the fitted variance, or the mean
  /// weight.
  [[nodiscard]] double scale_at(double loss) const;

  /// The variance within units: the mean weight in a model without one, and 0 if the units have no rows to
  /// spare.
  [[nodiscard]] double variance() const { return variance_; }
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
  double variance_ = 0;
  double least_variance_ = 0;  // What rounding leaves of an exact fit.
  bool is_hard_ = true;
};

}  // namespace pairfuse
