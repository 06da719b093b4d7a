#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/exponential.hpp"
#include "select/mixture/unit_likelihood.hpp"

// The part of UnitLikelihood that follows the search for the modes. A continuum must not lose to groups by
// the error of its integral, so that is kept to a few thousandths of log f per unit.
namespace pairfuse::mixture {
namespace {

/// A rule of each level serves up to this posterior standard deviation of η, times the steepness.
constexpr std::array kSpreadOfLevel{0.0, 0.12, 0.7, 1.4};
/// For counts, whose nodes are dear, Laplace's method serves up to this one.
constexpr double kLaplaceSpread = 0.2;
/// The level for a posterior that is normal, and for Student's rows, a scale or a loss of no steepness.
constexpr std::size_t kNormalLevel = 1;
constexpr std::size_t kSmoothLevel = 2;
/// For a lone effect, where its law or that of the rows is far from normal.
constexpr std::size_t kSkewedLevel = 4;

}  // namespace

/// How η moves along an axis.
void UnitLikelihood::find_move(std::size_t pair, std::size_t j, double* move) const {
  combine_rows(axis(pair, j), 1, {directions_.data(), j + 1, rows_.count}, nullptr, move);
}

/// The posterior standard deviation of a typical row's η along an axis.
double UnitLikelihood::spread_of(std::size_t pair, std::size_t j) {
  double* move = work_.data();
  find_move(pair, j, move);
  // Rare categories count as little as they say.
  const double* weights = density_.traits().are_shares ? rows_.y : rows_.weights;
  double squares = 0;
  double total = 1e-300;
  for (std::size_t row = 0; row < rows_.count; ++row)
    squares += weights[row] * move[row] * move[row], total += weights[row];
  return std::sqrt(squares / total);
}

void UnitLikelihood::plan_blocks(std::size_t pair) {
  const double steepness = density_.traits().steepness;
  spreads_.assign(latents_, 0);
  for (std::size_t j = 0; steepness > 0 && j < rank_; ++j) spreads_[j] = steepness * spread_of(pair, j);
  if (density_.traits().are_shares && flat_ == 0 && std::ranges::max(spreads_) < kLaplaceSpread) {
    static const Rule middle_only;
    blocks_.push_back({0, {}, &middle_only});
    return;
  }
  const auto level_of = [&](std::size_t j) -> std::size_t {
    if (j < flat_) return kWideLevel;
    if (j == 0 && rank_ == 1 && (!has_normal_effects_ || parameters_.terms().skew)) return kSkewedLevel;
    if (steepness == 0 || j == rank_)
      return is_quadratic_ && j < rank_ && (latents_ == rank_ || rank_ > 1) ? kNormalLevel : kSmoothLevel;
    return std::max<std::size_t>(
        kNormalLevel, std::ranges::lower_bound(kSpreadOfLevel, spreads_[j]) - kSpreadOfLevel.begin());
  };
  // A unit's scale widens the posterior along every other axis, so it comes first.
  const bool has_scale = latents_ > rank_;
  Block joint;
  Levels levels{};
  for (std::size_t k = 0; k < latents_; ++k) {
    const std::size_t j = has_scale ? (k + rank_) % latents_ : k;
    const std::size_t level = level_of(j);
    if ((level > kNormalLevel || has_scale) && joint.size < kJointAxes) {
      levels[joint.size] = joint.size + 1 < kJointAxes || j < flat_ ? level : std::min(level, kSmoothLevel);
      joint.axes[joint.size++] = j;
    } else {
      blocks_.push_back({1, {j}, &gauss_hermite({level})});
    }
  }
  if (joint.size > 0) blocks_.emplace_back(joint).rule = &gauss_hermite(levels);
}

std::size_t UnitLikelihood::nodes_of(std::size_t pair) const {
  std::size_t nodes = blocks_of(pair).empty() ? 0 : 1;
  for (const Block& block : blocks_of(pair)) nodes += block.rule->outer.size();
  return nodes;
}

/// The batch gets the pair's mode, and then the outer nodes of each block.
void UnitLikelihood::place_nodes(std::size_t pair, const double* mode) {
  double* latent = work_.data();
  std::size_t node = pairs_[pair].evaluation;
  const auto add_node = [&](double log_weight) {
    set_latents(pair, latent, node);
    node_weights_[node] = log_weight + log_prior(latent, node_priors_[node] = first_law_.at(latent[0]));
    ++node;
  };
  copy_row(latent, mode, latents_);
  add_node(0);
  for (const Block& block : blocks_of(pair)) {
    for (const Node& point : block.rule->outer) {
      for (std::size_t l = 0; l < latents_; ++l) {
        double value = mode[l];
        for (std::size_t k = 0; k < block.size; ++k) value += point.place[k] * axis(pair, block.axes[k])[l];
        latent[l] = value;
      }
      add_node(point.log_weight);
    }
  }
  place(pair, pairs_[pair].evaluation, node - pairs_[pair].evaluation);
}

/// Sets the pairs' `log_joint`, and turns `node_weights_` into the nodes' posterior weights within their
/// blocks.
void UnitLikelihood::weigh_nodes() {
  for (std::size_t k = 0; k < active_.size(); ++k) {
    Pair& pair = pairs_[active_[k]];
    const std::size_t end = k + 1 < active_.size() ? pairs_[active_[k + 1]].evaluation : batch_.size;
    const double peak = node_weights_[pair.evaluation] + batch_.scalars[pair.evaluation].log_density;
    for (std::size_t node = pair.evaluation; node < end; ++node)
      node_weights_[node] += batch_.scalars[node].log_density - peak;
    pair.log_joint = log_priors_[pair.component] + peak + log_volumes_[active_[k]];
  }
  exponentiate(node_weights_.data(), batch_.size);
  for (const std::size_t pair : active_) {
    double* weights = node_weights_.data() + pairs_[pair].evaluation + 1;
    double correction = 1;
    for (const Block& block : blocks_of(pair)) {
      const double sum =
          std::accumulate(weights, weights + block.rule->outer.size(), block.rule->middle_weight);
      for (std::size_t k = 0; k < block.rule->outer.size(); ++k) *weights++ *= 1 / sum;
      correction *= sum;
    }
    pairs_[pair].log_joint += std::log(correction);
  }
}

/// Replaces Laplace's approximations by quadrature.
void UnitLikelihood::integrate(const double* modes) {
  const double least = pairs_[likeliest()].log_joint - kFar;
  active_.clear();
  blocks_.clear();
  block_starts_.assign(1, 0);
  std::size_t nodes = 0;
  for (std::size_t pair = 0; pair < pairs_.size(); ++pair) {
    if (pairs_[pair].log_joint >= least) plan_blocks(active_.emplace_back(pair));
    block_starts_.push_back(blocks_.size());
    if (!blocks_of(pair).empty()) pairs_[pair].evaluation = nodes;
    nodes += nodes_of(pair);
  }
  resize_batch(nodes);
  grow(node_weights_, nodes);
  if (node_priors_.size() < nodes) node_priors_.resize(nodes);
  for (const std::size_t pair : active_) place_nodes(pair, modes + pair * latents_);
  density_.evaluate(rows_, batch_);
  weigh_nodes();
  // The correction must not make a pair that has no nodes count.
  const double best = pairs_[likeliest()].log_joint;
  for (std::size_t pair = 0; pair < pairs_.size(); ++pair) {
    if (blocks_of(pair).empty()) pairs_[pair].log_joint = std::min(pairs_[pair].log_joint, best - kFar);
  }
}

}  // namespace pairfuse::mixture
