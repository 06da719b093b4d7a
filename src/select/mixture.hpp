#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "model/model.hpp"
#include "parallel/communicator.hpp"

namespace pairfuse {

/// Mixtures are kept whole on every rank, which bounds their size.
inline constexpr std::size_t kMostMixed = 100;

/// False if a partition of this many units has too many clusters to be scored as a mixture.
inline bool can_be_mixture(Global clusters, double units) {
  return static_cast<double>(clusters) <= std::clamp(units / 3, 1.0, static_cast<double>(kMostMixed));
}

/// A few clusters that every rank knows, and how the units scatter about them.
struct Mixture {
  [[nodiscard]] std::size_t size() const { return centres.rows(); }

  Matrix centres;
  std::vector<double> shares;
  std::vector<double> shared;

  /// If set, units may scatter more than their rows alone explain, as correlated rows make them do.
  bool is_loose = false;
  double dispersion = 1;   ///< Divides the loss.
  double unit_effect = 0;  ///< The variance of a random shift of each unit's intercept.
  /// If set, that effect adds to the square roots of a unit's rates, as a common cause of its counts' noise
  /// does.
  bool is_on_roots = false;
  /// For values: the matrix W with W'W the inverse of a common covariance. Empty for a multiple of the
  /// identity.
  std::vector<double> whitener;

  /// Set by a fit: each sampled unit's cost, −log L, and probability under each cluster, and −2 Σ log Σ π L.
  Matrix costs;
  Matrix memberships;
  double deviance = 0;
  double doubt = 0;  ///< Σ (1 − Σ probability²), which is 0 if every unit's cluster is certain.
  /// The likelihood's own notes per sampled unit and cluster, which start its next evaluation.
  Matrix effects;
};

/// The likelihood of a unit under a cluster. `units` lists the local units that take part.
class Likelihood {
 public:
  virtual ~Likelihood() = default;

  /// Sets `costs`.
  virtual void evaluate(const std::vector<Local>& units, Mixture& mixture) const = 0;
  /// Does as much of `evaluate` as `update` needs, for memberships that do not come from the costs.
  virtual void prepare_update(const std::vector<Local>& /*units*/, Mixture& /*mixture*/) const {}
  /// Collective. Moves the centres and the scatter toward their best for `memberships`.
  virtual void update(const std::vector<Local>& units, Mixture& mixture) const = 0;
  /// How many parameters the scatter has.
  [[nodiscard]] virtual double scatter_parameters(const Mixture& mixture) const = 0;
  [[nodiscard]] virtual bool can_be_loose() const = 0;
  [[nodiscard]] virtual bool can_be_on_roots() const { return false; }
};

/// What the units' own fits say, over all ranks.
struct OwnFits {
  const Point& point;
  /// The variance within units, or 1 in a model without one; 0 if the units have no spare rows.
  double variance;
};

/// Any model's loss, divided by a dispersion, with the unit effect integrated out by Laplace's method.
std::unique_ptr<Likelihood> loss_likelihood(const Communicator& comm, const Model& model, const OwnFits& own,
                                            bool has_intercept);

/// For means of whole rows: normal, with a common variance or, if loose, a common covariance.
std::unique_ptr<Likelihood> normal_likelihood(const Communicator& comm, const Model& model,
                                              const OwnFits& own);

}  // namespace pairfuse
