#include <algorithm>
#include <numeric>

#include "select/mixture/unit_likelihood.hpp"

// The part of UnitLikelihood that follows the quadrature. A pair's score is the posterior mean of the
// density's gradient g, and for the loadings that of g times the effects. Each block of nodes adds its
// difference from the mode.
namespace pairfuse::mixture {

void UnitLikelihood::add_node_to_means(std::size_t node, std::size_t middle) {
  const double weight = node_weights_[node];
  for (const auto part :
       {&SkewedStudent::Value::pull, &SkewedStudent::Value::by_tails, &SkewedStudent::Value::by_skew})
    means_.prior.*part += weight * (node_priors_[node].*part - node_priors_[middle].*part);
  const Batch::Scalars& own = batch_.scalars[node];
  const Batch::Scalars& at_mode = batch_.scalars[middle];
  means_.scalars.dispersion_slope += weight * (own.dispersion_slope - at_mode.dispersion_slope);
  means_.scalars.shift_slope += weight * (own.shift_slope - at_mode.shift_slope);
  for (std::size_t k = 0; k < kShift; ++k)
    means_.scalars.scalar_slopes[k] += weight * (own.scalar_slopes[k] - at_mode.scalar_slopes[k]);
  for (std::size_t j = 0; j < flat_; ++j) {
    const double slope = weight * long_dot(direction(j), &batch_.slopes[node * rows_.count], rows_.count);
    means_.imbalance[j] += slope * (flat_at(node, j).slope - flat_at(middle, j).slope);
    means_.by_flatness += slope * (flat_at(node, j).by_parameter - flat_at(middle, j).by_parameter);
  }
}

void UnitLikelihood::find_means(std::size_t pair, const double* mode) {
  const std::size_t middle = pairs_[pair].evaluation;
  const std::size_t nodes = nodes_of(pair);
  const double* at_mode = node_effects_.data() + middle * rank_;
  means_.scalars = batch_.scalars[middle];
  means_.prior = node_priors_[middle];
  means_.shift_covariance = means_.by_flatness = 0;
  copy_row(means_.latent.data(), mode, latents_);
  copy_row(means_.effects.data(), at_mode, rank_);
  std::ranges::fill(means_.imbalance, 0);
  // What each node's slopes count for in their mean, and then in their covariance with each effect.
  grow(node_factors_, (1 + rank_) * nodes);
  node_factors_[0] = 1;
  for (std::size_t j = 0; j < rank_; ++j) node_factors_[(1 + j) * nodes] = 0;
  std::size_t first = middle + 1;
  for (const Block& block : blocks_of(pair)) {
    const std::vector<Node>& outer = block.rule->outer;
    const double* weights = node_weights_.data() + first;
    std::array<double, kJointAxes> places{};
    for (std::size_t k = 0; k < outer.size(); ++k) {
      add_scaled(places.data(), weights[k], outer[k].place.data(), kJointAxes);
      node_factors_[0] -= node_factors_[first + k - middle] = weights[k];
      add_node_to_means(first + k, middle);
    }
    for (std::size_t k = 0; k < block.size; ++k)
      add_scaled(means_.latent.data(), places[k], axis(pair, block.axes[k]), latents_);
    // The shift is the first axis of its block.
    for (std::size_t k = 0; block.size > 0 && block.axes[0] == rank_ && k < outer.size(); ++k)
      means_.shift_covariance += weights[k] * (outer[k].place[0] - places[0]) * axis(pair, rank_)[rank_] *
                                 (batch_.scalars[first + k].shift_slope - batch_.scalars[middle].shift_slope);
    for (std::size_t j = 0; j < rank_; ++j) {
      const double* effects = node_effects_.data() + first * rank_ + j;
      double* factors = &node_factors_[(1 + j) * nodes];
      double change = 0;
      for (std::size_t k = 0; k < outer.size(); ++k) change += weights[k] * (effects[k * rank_] - at_mode[j]);
      double sum = 0;
      for (std::size_t k = 0; k < outer.size(); ++k)
        sum += factors[first + k - middle] = weights[k] * (effects[k * rank_] - at_mode[j] - change);
      factors[0] -= sum;
      means_.effects[j] += change;
    }
    first += outer.size();
  }
  grow(means_.slopes, (1 + rank_) * rows_.count);
  combine_rows(node_factors_.data(), 1 + rank_, {&batch_.slopes[middle * rows_.count], nodes, rows_.count},
               nullptr, means_.slopes.data());
}

/// For counts: the derivatives of −½ log det, where the information is a multiple of diag(π) − ππ'.
void UnitLikelihood::add_laplace_terms(std::size_t pair) {
  const std::size_t count = rows_.count;
  const std::size_t middle = pairs_[pair].evaluation;
  const double* weights = &batch_.weights[middle * count];
  const double total = std::reduce(weights, weights + count) + 1e-300;
  double* squares = work_.data();
  double* moves = squares + count;
  std::fill_n(squares, count, 0);
  for (std::size_t j = 0; j < rank_; ++j) {
    double* move = moves + j * count;
    find_move(pair, j, move);
    const double mean = long_dot(weights, move, count) / total;
    for (std::size_t a = 0; a < count; ++a) {
      squares[a] += (move[a] - mean) * (move[a] - mean);
      move[a] = -weights[a] * (move[a] - mean);
    }
  }
  for (std::size_t l = 0; l < rank_; ++l) {
    for (std::size_t j = l; j < rank_; ++j) node_factors_[j - l] = axis(pair, j)[l];
    combine_rows(node_factors_.data(), 1, {moves + l * count, rank_ - l, count}, nullptr,
                 &means_.slopes[(1 + l) * count]);
  }
  batch_.weigh(middle, squares, moves);
  add_scaled(means_.slopes.data(), -0.5, moves, count);
  means_.scalars.dispersion_slope += means_.scalars.information_fall * long_dot(weights, squares, count) / 2;
}

/// The posterior mean of the slope in u must be zero. Separate rules miss how the spread along one shifts the
/// mean along another, and one Newton step puts that right.
void UnitLikelihood::balance_means(std::size_t pair) {
  const std::size_t count = rows_.count;
  const std::size_t middle = pairs_[pair].evaluation;
  const auto gain = [&](std::size_t j) { return j < flat_ ? flat_at(middle, j).slope : 1; };
  double* slopes = means_.slopes.data();
  double* step = work_.data();
  double* move = step + latents_;
  double* weighted = move + count;
  for (std::size_t j = 0; j < latents_; ++j) {
    means_.imbalance[j] += (j < rank_ ? gain(j) * long_dot(direction(j), slopes, count)
                                      : shift_deviation_ * means_.scalars.shift_slope) -
                           (j == 0 ? means_.prior.pull : means_.latent[j]);
  }
  solve_for_latents(pair, means_.imbalance.data(), step);
  add_scaled(means_.latent.data(), 1, step, latents_);
  for (std::size_t j = 0; j < rank_; ++j) means_.effects[j] += step[j] *= gain(j);
  if (latents_ > rank_) {
    const double change = step[rank_] * shift_deviation_;
    means_.scalars.shift_slope -= change * batch_.scalars[middle].shift_information;
    if (parameters_.terms().scale_per_unit) {
      means_.scalars.dispersion_slope = means_.scalars.shift_slope;
      add_scaled(slopes, -2 * change, &batch_.slopes[middle * count], count);
    }
  }
  if (rank_ == 0) return;
  combine_rows(step, 1, {directions_.data(), rank_, count}, nullptr, move);
  batch_.weigh(middle, move, weighted);
  add_scaled(slopes, -1, weighted, count);
}

void UnitLikelihood::set_integrated_score(std::size_t pair, const double* mode) {
  const std::size_t count = rows_.count;
  const std::size_t middle = pairs_[pair].evaluation;
  find_means(pair, mode);
  if (blocks_of(pair).front().size == 0) add_laplace_terms(pair);
  balance_means(pair);

  set_score(pair, means_.slopes.data(), means_.scalars);
  double* own = &scores_[pair * score_size_];
  double* loadings = own + score_size_ - rank_ * width_;
  double* scalars = loadings - kScalars;
  scalars[kEffectTails] = means_.prior.by_tails;
  scalars[kEffectSkew] = means_.prior.by_skew;
  scalars[kFlatness] = means_.by_flatness;
  if (latents_ > rank_)
    scalars[kShift] = means_.shift_covariance + means_.scalars.shift_slope * means_.latent[rank_];
  for (std::size_t j = 0; j < rank_; ++j) {
    rows_.project(&means_.slopes[(1 + j) * count], width_, loadings + j * width_);
    add_scaled(loadings + j * width_, means_.effects[j], own, width_);
  }
  for (std::size_t j = 0; j < flat_; ++j) {
    scalars[kFlatness] +=
        flat_at(middle, j).by_parameter * long_dot(direction(j), means_.slopes.data(), count);
    // From here on, the axes are those of the effects.
    for (std::size_t l = j; l < rank_; ++l)
      axes_[(pair * latents_ + l) * latents_ + j] *= flat_at(middle, j).slope;
  }
}

}  // namespace pairfuse::mixture
