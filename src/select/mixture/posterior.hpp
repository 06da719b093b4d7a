#pragma once

#include <memory>
#include <string>

#include "pairfuse/result.hpp"
#include "select/inference/soft_labels.hpp"
#include "select/mixture/search.hpp"

namespace pairfuse::mixture {

/// Adds the probabilities of the unit that was evaluated last to those of its components' clusters.
void add_cluster_probabilities(const UnitLikelihood& unit, const std::vector<Local>& clusters,
                               double* probabilities);

/// A row per unit of this rank with its probability of each cluster.
Matrix find_memberships(Density& density, const Matrix& covariates, const Parameters& parameters,
                        const std::vector<Local>& clusters);

/// The memberships under a fitted mixture, and how they depend on its parameters.
class Posterior : public SoftLabels {
 public:
  /// Collective. `model` was fitted to all units, and `lots` has a random number in (0, 1) for each.
  Posterior(std::shared_ptr<const Data> data, Model model, const std::vector<double>& lots);

  [[nodiscard]] std::size_t clusters() const override { return model_.count(); }
  [[nodiscard]] const Matrix& inverse_information() const override { return inverse_information_; }
  void describe(std::size_t node, Unit& unit) const override;

  /// Collective. The log odds of each cluster against the first, with errors from the sandwich over units.
  [[nodiscard]] std::vector<MembershipEffect> membership_effects(const std::vector<std::string>& names) const;

 private:
  void list_directions();
  void keep_telling_directions(const Units& units, const Information& information);
  [[nodiscard]] double error_of(const Information& information, std::size_t position) const;
  void invert_information(Objective& objective, const Information& information);
  void project(const std::vector<double>& gradient, double* out) const;
  [[nodiscard]] std::vector<double> log_odds_weights(Local cluster, std::size_t term, double& value) const;

  std::shared_ptr<const Data> data_;
  Model model_;
  /// Each parameter that is not taken as known, as the stored values that it moves.
  std::vector<std::vector<std::size_t>> directions_;
  Matrix inverse_information_;
  mutable UnitLikelihood likelihood_;
  mutable std::vector<double> gradient_, probabilities_;
};

}  // namespace pairfuse::mixture
