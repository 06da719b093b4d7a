#pragma once

#include <vector>

#include "select/mixture/information.hpp"

namespace pairfuse::mixture {

/// What a pass over all pairs of a unit and a component finds, besides the objective.
struct Assignment {
  Information information;
  std::vector<Local> labels;  ///< Per listed unit: its likeliest component,
  Matrix scores;              ///< and the slope of its log density in that one's centre.
  std::vector<double> sizes;  ///< Per component: the weight of the units with its label.
};

/// The log-likelihood of some units plus the log prior. It remembers, for each unit, the components that are
/// at all likely and its latent variables under each, so that nearby parameters cost little. All calls are
/// collective.
class Objective {
 public:
  /// The arguments must outlive this.
  Objective(const Data& data, const Units& units) : data_(data), units_(units) {}

  /// Evaluates all pairs, and chooses those to remember. `holds_common` is as `Information` takes it.
  Assignment assign(const Parameters& at, bool holds_common = false);
  /// Evaluates the remembered pairs, under the same terms.
  void update(const Parameters& at);
  /// From now on, each unit is under this component only, and units without one (kNoLocal) do not count.
  void fix_labels(std::vector<Local> labels) { fixed_ = std::move(labels); }

  /// At the last parameters. The value is −∞ if it is no number.
  [[nodiscard]] double value() const { return value_; }
  [[nodiscard]] const std::vector<double>& gradient() const { return gradient_; }

 private:
  void finish(const Parameters& at);

  const Data& data_;
  const Units& units_;
  std::vector<Local> fixed_;
  std::vector<std::size_t> starts_;
  std::vector<Local> components_;
  std::vector<double> modes_;
  double value_ = 0;
  std::vector<double> gradient_;
};

}  // namespace pairfuse::mixture
