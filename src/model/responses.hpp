#pragma once

#include <memory>

#include "model/family.hpp"

namespace pairfuse {

/// A family on one rank's rows: each unit's loss as a function of its η alone, whatever η is made of.
class Responses {
 public:
  /// The rows must outlive it. Without parameters, the family's are where they start.
  Responses(const Rows& rows, std::shared_ptr<const Family> family, std::vector<double> parameters = {});

  [[nodiscard]] const Family& family() const { return *family_; }
  [[nodiscard]] const std::shared_ptr<const Family>& shared_family() const { return family_; }
  /// The row's weight times its trials.
  [[nodiscard]] double weight(std::size_t row) const { return weights_[row]; }
  /// What the family takes for these units, with their η at this place.
  [[nodiscard]] FamilyRows of_units(std::size_t first_unit, std::size_t end_unit, const double* eta) const {
    const std::size_t first = rows_.first(first_unit);
    return {rows_,
            first_unit,
            end_unit,
            first,
            rows_.first(end_unit) - first,
            eta,
            y_.data() + first,
            weights_.data() + first,
            saturated_.data() + first,
            parameters_.data(),
            wants_exact_curvature_};
  }

  /// For coupled rows: each row's variance at η = 0, or exactly 0 if the loss does not depend on the row.
  [[nodiscard]] std::vector<float> variances_at_origin() const;
  /// As in `DataSums`.
  [[nodiscard]] double loss_constant() const { return loss_constant_; }
  [[nodiscard]] double likelihood_constant() const { return likelihood_constant_; }

  /// The family's own, such as a dispersion or a scale.
  [[nodiscard]] const std::vector<double>& parameters() const { return parameters_; }
  void set_parameters(std::vector<double> values);
  /// From now on the curvature is the true one, even if the solver steps by another.
  void use_exact_curvature() { wants_exact_curvature_ = true; }

 private:
  const Rows& rows_;
  std::shared_ptr<const Family> family_;
  std::vector<double> parameters_;
  bool wants_exact_curvature_ = false;
  std::vector<double> y_;  // Per trial.
  std::vector<double> weights_;
  std::vector<double> saturated_;
  double loss_constant_ = 0;
  double likelihood_constant_ = 0;
};

}  // namespace pairfuse
