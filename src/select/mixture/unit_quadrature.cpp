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
  if (density_.traits().are_shares && std::ranges::max(spreads_) < kLaplaceSpread) {
    static const Rule middle_only;
    blocks_.push_back({0, {}, &middle_only});
    return;
  }
  const auto level_of = [&](std::size_t j) -> std::size_t {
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
      levels[joint.size] = joint.size + 1 < kJointAxes ? level : std::min(level, kSmoothLevel);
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
  // Each node's shift, if it has one, is overwritten by the next node's effects.
  grow(node_factors_, nodes_of(pair) * rank_ + 1);
  double* latent = node_factors_.data();
  std::size_t node = pairs_[pair].evaluation;
  const auto add_node = [&](double log_weight) {
    set_scalars(pair, latent, node);
    node_weights_[node] = log_weight + log_prior(latent, node_priors_[node] = first_law_.at(latent[0]));
    ++node, latent += rank_;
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
  place(pair, node_factors_.data(), pairs_[pair].evaluation, node - pairs_[pair].evaluation);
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
    double* weights = &node_weights_[pairs_[pair].evaluation + 1];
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
  batch_.resize(nodes, rows_.count);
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

/// For counts: the derivatives of −½ log det, where the information is a multiple of diag(π) − ππ'.
void UnitLikelihood::add_laplace_terms(std::size_t pair, double* slopes, Batch::Scalars& scalars,
                                       double* covariances) {
  const std::size_t count = rows_.count;
  const std::size_t middle = pairs_[pair].evaluation;
  const double* weights = &batch_.weights[middle * count];
  const double total = std::reduce(weights, weights + count) + 1e-300;
  squares_.assign(2 * count, 0);
  double* move = squares_.data() + count;
  for (std::size_t j = 0; j < rank_; ++j) {
    find_move(pair, j, move);
    const double mean = long_dot(weights, move, count) / total;
    for (std::size_t a = 0; a < count; ++a) {
      covariances[j * count + a] = -weights[a] * (move[a] - mean);
      squares_[a] += (move[a] - mean) * (move[a] - mean);
    }
  }
  batch_.weigh(middle, squares_.data(), move);
  add_scaled(slopes, -0.5, move, count);
  scalars.dispersion_slope += scalars.information_fall * long_dot(weights, squares_.data(), count) / 2;
}

/// The score is the posterior mean of the density's gradient g, and for the loadings that of g u'.
void UnitLikelihood::set_integrated_score(std::size_t pair, const double* mode) {
  const std::size_t count = rows_.count;
  const std::size_t middle = pairs_[pair].evaluation;
  const double* middle_slopes = &batch_.slopes[middle * count];
  const Batch::Scalars& at_mode = batch_.scalars[middle];
  double* slopes = work_.data();
  double* covariances = slopes + count;  // Of the slopes in η with each axis's coordinate.
  double* move = covariances + rank_ * count;
  double* mean = move + count;
  double* error = mean + latents_;
  double* projected = error + latents_;
  copy_row(mean, mode, latents_);
  // What each node's slopes count for in their mean, and then in each covariance.
  const std::size_t nodes = nodes_of(pair);
  node_factors_.assign((1 + rank_) * nodes, 0);
  node_factors_[0] = 1;
  const auto add_difference = [&](std::size_t output, std::size_t node, double factor) {
    node_factors_[output * nodes + node - middle] = factor;
    node_factors_[output * nodes] -= factor;
  };
  Batch::Scalars scalars = at_mode;
  SkewedStudent::Value prior = node_priors_[middle];
  double shift_covariance = 0;
  std::size_t first = middle + 1;
  for (const Block& block : blocks_of(pair)) {
    const std::vector<Node>& outer = block.rule->outer;
    std::array<double, kJointAxes> shifts{};
    for (std::size_t k = 0; k < outer.size(); ++k)
      add_scaled(shifts.data(), node_weights_[first + k], outer[k].place.data(), kJointAxes);
    for (std::size_t k = 0; k < block.size; ++k)
      add_scaled(mean, shifts[k], axis(pair, block.axes[k]), latents_);
    for (const Node& point : outer) {
      const double weight = node_weights_[first];

      for (const auto part :
           {&SkewedStudent::Value::pull, &SkewedStudent::Value::by_tails, &SkewedStudent::Value::by_skew})
        prior.*part += weight * (node_priors_[first].*part - node_priors_[middle].*part);
      const Batch::Scalars& own = batch_.scalars[first];
      add_difference(0, first, weight);
      scalars.dispersion_slope += weight * (own.dispersion_slope - at_mode.dispersion_slope);
      scalars.shift_slope += weight * (own.shift_slope - at_mode.shift_slope);
      for (std::size_t k = 0; k < kShift; ++k)
        scalars.scalar_slopes[k] += weight * (own.scalar_slopes[k] - at_mode.scalar_slopes[k]);
      for (std::size_t k = 0; k < block.size; ++k) {
        const double moment = weight * (point.place[k] - shifts[k]);
        if (block.axes[k] < rank_) {
          add_difference(1 + block.axes[k], first, moment);
        } else {
          shift_covariance += moment * axis(pair, rank_)[rank_] * (own.shift_slope - at_mode.shift_slope);
        }
      }
      ++first;
    }
  }
  combine_rows(node_factors_.data(), 1 + rank_, {middle_slopes, nodes, count}, nullptr, slopes);
  if (blocks_of(pair).front().size == 0) add_laplace_terms(pair, slopes, scalars, covariances);

  // The posterior mean of the slope in u must be zero. Separate rules miss how the spread along one
  // shifts the mean along another, and one Newton step puts that right.
  for (std::size_t j = 0; j < latents_; ++j)
    error[j] = (j < rank_ ? long_dot(direction(j), slopes, count) : shift_deviation_ * scalars.shift_slope) -
               (j == 0 ? prior.pull : mean[j]);
  std::fill_n(move, count, 0);
  for (std::size_t j = 0; j < latents_; ++j) {
    const double along = dot(axis(pair, j), error, j + 1);
    add_scaled(mean, along, axis(pair, j), j + 1);
    for (std::size_t l = 0; l <= j && j < rank_; ++l)
      add_scaled(move, along * axis(pair, j)[l], direction(l), count);
    if (j < rank_) continue;
    const double change = along * axis(pair, j)[j] * shift_deviation_;
    scalars.shift_slope -= change * at_mode.shift_information;
    if (!parameters_.terms().scale_per_unit) continue;
    scalars.dispersion_slope = scalars.shift_slope;
    for (std::size_t row = 0; row < count; ++row) slopes[row] -= 2 * change * middle_slopes[row];
  }
  double* weighted = projected + width_;
  batch_.weigh(middle, move, weighted);
  add_scaled(slopes, -1, weighted, count);

  set_score(pair, slopes, scalars);
  double* own = &scores_[pair * score_size_];
  double* loadings = own + score_size_ - rank_ * width_;
  double* own_scalars = loadings - kScalars;
  own_scalars[kEffectTails] = prior.by_tails;
  own_scalars[kEffectSkew] = prior.by_skew;
  if (latents_ > rank_) own_scalars[kShift] = shift_covariance + scalars.shift_slope * mean[rank_];
  for (std::size_t j = 0; j < rank_; ++j) {
    for (std::size_t a = 0; a < width_; ++a) loadings[j * width_ + a] = own[a] * mean[j];
    rows_.project(covariances + j * count, width_, projected);
    for (std::size_t l = 0; l <= j; ++l)
      add_scaled(loadings + l * width_, axis(pair, j)[l], projected, width_);
  }
}

}  // namespace pairfuse::mixture
