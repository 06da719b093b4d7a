#include "select/mixture/objective.hpp"

#include <cmath>
#include <numeric>

#include "parallel/stop.hpp"

namespace pairfuse::mixture {
namespace {

/// A pair this far below its unit's best, in log probability, is left out until all are evaluated again.
constexpr double kForgotten = 14;

}  // namespace

Assignment Objective::assign(const Parameters& at, bool holds_common) {
  const std::size_t count = units_.nodes.size();
  const std::size_t latents = at.latents();
  Assignment found{Information(data_, units_, at, holds_common), std::vector<Local>(count),
                   Matrix(count, data_.dimensions.width), std::vector<double>(at.components())};
  UnitLikelihood unit(*data_.density, data_.covariates, at);
  const std::vector<std::size_t> old_starts = std::exchange(starts_, {0});
  const std::vector<Local> old_components = std::exchange(components_, {});
  const std::vector<double> old_modes = std::exchange(modes_, {});
  std::vector<Local> listed(fixed_.empty() ? at.components() : 1);
  std::iota(listed.begin(), listed.end(), 0);
  std::vector<double> modes;
  value_ = 0;
  gradient_.assign(at.values.size(), 0);
  for (std::size_t k = 0; k < count; starts_.push_back(components_.size()), ++k) {
    if (!fixed_.empty() && (listed[0] = fixed_[k]) == kNoLocal) continue;
    modes.assign(listed.size() * latents, 0);
    if (latents > 0 && fixed_.empty() && !old_starts.empty()) {
      for (std::size_t old = old_starts[k]; old < old_starts[k + 1]; ++old)
        copy_row(&modes[old_components[old] * latents], &old_modes[old * latents], latents);
    }
    const double weight = units_.weights[k];
    value_ += weight * unit.evaluate(units_.nodes[k], listed, modes.data());
    unit.add_gradient(weight, gradient_.data());
    found.information.add(unit, weight);
    const std::size_t best = unit.likeliest();
    found.sizes[found.labels[k] = listed[best]] += weight;
    copy_row(found.scores[k], unit.score(best), found.scores.columns());
    for (std::size_t pair = 0; pair < listed.size(); ++pair) {
      if (unit.pairs()[pair].log_joint < unit.pairs()[best].log_joint - kForgotten) continue;
      components_.push_back(listed[pair]);
      modes_.insert(modes_.end(), modes.data() + pair * latents, modes.data() + (pair + 1) * latents);
    }
  }
  finish(at);
  found.information.finish();
  data_.comm.sum(found.sizes);
  return found;
}

void Objective::update(const Parameters& at) {
  UnitLikelihood unit(*data_.density, data_.covariates, at);
  value_ = 0;
  gradient_.assign(at.values.size(), 0);
  for (std::size_t k = 0; k < units_.nodes.size(); ++k) {
    const std::span<const Local> listed(components_.data() + starts_[k], starts_[k + 1] - starts_[k]);
    if (listed.empty()) continue;
    const std::span<double> modes(modes_.data() + starts_[k] * at.latents(), listed.size() * at.latents());
    const double log_likelihood = unit.evaluate(units_.nodes[k], listed, modes.data());
    if (!std::isfinite(log_likelihood)) std::ranges::fill(modes, 0);
    value_ += units_.weights[k] * log_likelihood;
    unit.add_gradient(units_.weights[k], gradient_.data());
  }
  finish(at);
}

void Objective::finish(const Parameters& at) {
  heed_stop(data_.comm);
  gradient_.push_back(value_);
  data_.comm.sum(gradient_);
  const bool is_number = std::isfinite(std::reduce(gradient_.begin(), gradient_.end()));
  value_ = is_number ? gradient_.back() : -std::numeric_limits<double>::infinity();
  gradient_.pop_back();
  value_ += data_.add_prior(at, gradient_);
}

}  // namespace pairfuse::mixture
