#pragma once

#include "parallel/ownership.hpp"
#include "select/mixture.hpp"

namespace pairfuse {

/// How mixtures of different sizes are compared.
struct Criterion {
  /// Each unit counts under its best cluster alone, and shares are not modelled, as in the plain BIC.
  bool is_hard = false;
  double per_parameter = 0;
};

/// Fits mixtures to some of the units by EM. All calls but `labels` are collective.
class MixtureFit {
 public:
  MixtureFit(const Communicator& comm, const Likelihood& likelihood, std::vector<Local> units,
             Criterion criterion);

  [[nodiscard]] const Communicator& comm() const { return comm_; }
  [[nodiscard]] const Likelihood& likelihood() const { return likelihood_; }
  [[nodiscard]] const std::vector<Local>& units() const { return units_; }
  [[nodiscard]] double count() const { return count_; }
  [[nodiscard]] const Criterion& criterion() const { return criterion_; }

  /// Sets the costs, the memberships and the deviance.
  void expect(Mixture& mixture) const;
  /// At most this many steps of EM, ending with `expect`.
  void improve(Mixture& mixture, int steps) const;
  /// Fits a mixture to given labels, one per unit of `units()`, of which kNoLocal ones are left out.
  void fit_labels(Mixture& mixture, const std::vector<Local>& labels, int steps) const;

  /// Removes the smallest cluster, with `steps` of EM after it, until all have this many units.
  void drop_small(Mixture& mixture, double least_size, int steps) const;

  /// The deviance plus the cost of the parameters: lower is better.
  [[nodiscard]] double score(const Mixture& mixture) const;

  /// Each unit's likeliest cluster.
  [[nodiscard]] static std::vector<Local> labels(const Mixture& mixture);
  /// How many units have each cluster as their likeliest.
  [[nodiscard]] std::vector<double> sizes(const Mixture& mixture) const;

 private:
  void maximise(Mixture& mixture) const;

  const Communicator& comm_;
  const Likelihood& likelihood_;
  std::vector<Local> units_;
  double count_;
  Criterion criterion_;
};

/// Collective. The mixture of one cluster at the pooled fit.
Mixture one_cluster(const Communicator& comm, const Ownership& nodes, const Shape& shape,
                    const Point& pooled);
/// Collective. The likeliest cluster of each of this rank's units.
std::vector<Local> assign_all(const Communicator& comm, const Likelihood& likelihood, std::size_t units,
                              const Mixture& mixture);
/// The mixture without one cluster.
Mixture without(const Mixture& mixture, std::size_t cluster);
/// Only what all ranks share, without the tables per unit.
Mixture parameters_of(const Mixture& mixture);

}  // namespace pairfuse
