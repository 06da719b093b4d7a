#include "select/mixture/unit_likelihood.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/exponential.hpp"
#include "solver/newton.hpp"

namespace pairfuse::mixture {
namespace {

/// A Newton step whose squared length in posterior standard deviations is below this ends the search for a
/// mode.
constexpr double kAtMode = 0.02;
constexpr int kMostModeSteps = 40;
/// A flat effect levels off, so a longer step in its u could leap from one edge to beyond the other.
constexpr double kLongestFlatStep = 1;
/// The prior alone gives more, unless rounding has eaten it.
constexpr double kLeastPivot = 1e-3;

/// Replaces a positive definite matrix, of which the lower half is read, by the inverse of its Cholesky
/// factor. It runs at each step of each pair, where `inverse_cholesky` would allocate, and it bounds the
/// pivots.
void invert_factor(double* matrix, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) {
    double* row = matrix + i * size;
    for (std::size_t j = i; j-- > 0;) row[j] = dot(matrix + j * size, row, j + 1);
    const double scale = 1 / std::sqrt(std::max(row[i] - dot(row, row, i), kLeastPivot));
    for (std::size_t j = 0; j < i; ++j) {
      double sum = 0;
      for (std::size_t k = j; k < i; ++k) sum += row[k] * matrix[k * size + j];
      row[j] = -scale * sum;
    }
    row[i] = scale;
    std::fill(row + i + 1, row + size, 0);
  }
}

}  // namespace

UnitLikelihood::UnitLikelihood(Density& density, const Matrix& covariates, const Parameters& parameters)
    : density_(density),
      covariates_(covariates),
      parameters_(parameters),
      width_(parameters.dimensions().width),
      rank_(parameters.terms().rank),
      flat_(parameters.terms().flat),
      latents_(parameters.latents()),
      score_size_(width_ + 1 + parameters.common_size()),
      has_normal_effects_(!parameters.terms().effect_tails && !parameters.terms().effect_skew && flat_ == 0),
      is_quadratic_(density.traits().has_variance && has_normal_effects_ && !parameters.terms().heavy_tails &&
                    !parameters.terms().skew),
      is_log_concave_(is_quadratic_ ? latents_ == rank_
                                    : !density.traits().has_variance && latents_ == rank_ && flat_ == 0 &&
                                          !parameters.terms().extra_zeros),
      first_law_(parameters.value_of(kEffectTails), parameters.value_of(kEffectSkew)),
      flat_law_(parameters.value_of(kFlatness).value_or(0)),
      shift_deviation_(parameters.value_of(kShift).value_or(0)),
      all_(parameters.components()),
      log_priors_(parameters.components()),
      common_factors_(&parameters[parameters.shared()], &parameters[parameters.scalar(0)]) {
  if (parameters.terms().curve) common_factors_.push_back(parameters[parameters.scalar(kCurve)]);
  density.prepare(parameters);
  means_.latent = means_.effects = means_.imbalance = std::vector<double>(latents_);
  std::iota(all_.begin(), all_.end(), 0);
  if (const double one = 1; parameters.dimensions().logits == 1) find_priors(&one);
}

void UnitLikelihood::find_priors(const double* covariates) {
  for (std::size_t k = 0; k < log_priors_.size(); ++k)
    log_priors_[k] = dot(&parameters_[parameters_.logits(k)], covariates, parameters_.dimensions().logits);
  priors_ = log_priors_;
  const double normaliser = log_sum_exp(priors_);
  for (double& value : log_priors_) value -= normaliser;
}

double UnitLikelihood::evaluate(Local unit) {
  own_modes_.assign(all_.size() * latents_, 0);
  return evaluate(unit, all_, own_modes_.data());
}

double UnitLikelihood::evaluate(Local unit, std::span<const Local> components, double* modes) {
  rows_ = density_.rows(unit_ = unit);
  if (parameters_.dimensions().logits > 1) find_priors(covariates());
  const std::size_t count = rows_.count;
  grow(common_, count);
  const double* common = common_factors_.empty() ? rows_.offset : common_.data();
  if (!common_factors_.empty())
    combine_rows(common_factors_.data(), 1, common_columns(), rows_.offset, common_.data());
  pairs_.resize(components.size());
  // Without latent variables, the centres are all that is evaluated.
  latents_ > 0 ? grow(centres_, pairs_.size() * count) : batch_.resize(pairs_.size(), count);
  double* centres = latents_ > 0 ? centres_.data() : batch_.eta.data();
  grow(scores_, pairs_.size() * score_size_);
  for (std::size_t pair = 0; pair < pairs_.size(); ++pair) {
    pairs_[pair] = {components[pair], 0, 0, pair};
    rows_.predict(&parameters_[parameters_.centre(components[pair])], width_, centres + pair * count, common);
  }
  if (latents_ > 0) {
    find_modes(modes);
    integrate(modes);
  } else {
    for (std::size_t pair = 0; pair < pairs_.size(); ++pair) set_latents(pair, modes, pair);
    density_.evaluate(rows_, batch_);
    for (Pair& pair : pairs_)
      pair.log_joint = log_priors_[pair.component] + batch_.scalars[pair.evaluation].log_density;
  }
  const double log_likelihood = normalise();
  for (std::size_t pair = 0; pair < pairs_.size(); ++pair) {
    if (!(pairs_[pair].probability >= kNegligible)) continue;
    latents_ > 0 ? set_integrated_score(pair, modes + pair * latents_)
                 : set_score(pair, &batch_.slopes[pair * count], batch_.scalars[pair]);
  }
  return log_likelihood + rows_.constant;
}

std::size_t UnitLikelihood::likeliest() const {
  return std::ranges::max_element(pairs_, {}, &Pair::log_joint) - pairs_.begin();
}

double UnitLikelihood::normalise() {
  constexpr double kUnderflow = -30;
  const double best = pairs_[likeliest()].log_joint;
  double sum = 0;
  for (Pair& pair : pairs_) {
    const double below = pair.log_joint - best;
    sum += pair.probability = below == 0 ? 1 : below > kUnderflow ? std::exp(below) : 0;
  }
  if (sum == 1) return best;
  for (Pair& pair : pairs_) pair.probability *= 1 / sum;
  return sum > 0 ? best + std::log(sum) : std::nan("");
}

void UnitLikelihood::resize_batch(std::size_t evaluations) {
  batch_.resize(evaluations, rows_.count);
  grow(node_effects_, evaluations * rank_);
  if (flat_values_.size() < evaluations * flat_) flat_values_.resize(evaluations * flat_);
}

void UnitLikelihood::set_latents(std::size_t pair, const double* latent, std::size_t evaluation) {
  for (std::size_t j = 0; j < rank_; ++j)
    node_effects_[evaluation * rank_ + j] =
        j < flat_ ? (flat_values_[evaluation * flat_ + j] = flat_law_.at(latent[j])).effect : latent[j];
  batch_.scalars[evaluation].dispersion = parameters_[parameters_.dispersion(pairs_[pair].component)];
  batch_.scalars[evaluation].shift = latents_ > rank_ ? shift_deviation_ * latent[rank_] : 0;
}

void UnitLikelihood::place(std::size_t pair, std::size_t evaluation, std::size_t count) {
  combine_rows(node_effects_.data() + evaluation * rank_, count, {directions_.data(), rank_, rows_.count},
               &centres_[pair * rows_.count], &batch_.eta[evaluation * rows_.count]);
}

void UnitLikelihood::find_modes(double* modes) {
  grow(directions_, rank_ * rows_.count);
  for (std::size_t j = 0; j < rank_; ++j)
    rows_.predict(&parameters_[parameters_.loading(j)], width_, &directions_[j * rows_.count]);
  grow(axes_, pairs_.size() * latents_ * latents_);
  grow(log_volumes_, pairs_.size());
  grow(work_, (latents_ + 2) * rows_.count + 3 * latents_);
  active_.resize(pairs_.size());
  std::iota(active_.begin(), active_.end(), 0);
  double floor = -std::numeric_limits<double>::infinity();
  for (int step = 0; step < kMostModeSteps && !active_.empty(); ++step) {
    resize_batch(active_.size());
    for (std::size_t k = 0; k < active_.size(); ++k) {
      set_latents(active_[k], modes + active_[k] * latents_, k);
      place(active_[k], k, 1);
    }
    density_.evaluate(rows_, batch_);
    std::size_t left = 0;
    for (std::size_t k = 0; k < active_.size(); ++k) {
      if (!step_to_mode(active_[k], k, modes + active_[k] * latents_, floor)) active_[left++] = active_[k];
    }
    active_.resize(left);
  }
}

/// Sets the log posterior's slope in u, and the pair's axes from its curvature.
void UnitLikelihood::find_axes(std::size_t pair, std::size_t evaluation, const double* mode,
                               const SkewedStudent::Value& first, double* slope) {
  const std::size_t count = rows_.count;
  const auto gain = [&](std::size_t j) { return j < flat_ ? flat_at(evaluation, j).slope : 1; };
  double* weighted = work_.data() + 2 * latents_;
  double* factor = &axes_[pair * latents_ * latents_];
  for (std::size_t j = 0; j < rank_; ++j) {
    slope[j] = gain(j) * long_dot(direction(j), &batch_.slopes[evaluation * count], count) - mode[j];
    batch_.weigh(evaluation, direction(j), weighted);
    for (std::size_t l = 0; l <= j; ++l)
      factor[j * latents_ + l] = gain(j) * gain(l) * long_dot(direction(l), weighted, count);
    factor[j * latents_ + j] += 1 + (j < flat_ ? flat_at(evaluation, j).curvature : 0);
  }
  if (latents_ > rank_) {
    const Batch::Scalars& scalars = batch_.scalars[evaluation];
    slope[rank_] = shift_deviation_ * scalars.shift_slope - mode[rank_];
    std::fill_n(factor + rank_ * latents_, rank_, 0);
    factor[rank_ * latents_ + rank_] = 1 + shift_deviation_ * shift_deviation_ * scalars.shift_information;
  }
  slope[0] += mode[0] - first.pull;
  factor[0] += first.curvature - 1;
  invert_factor(factor, latents_);
  double volume = 1;
  for (std::size_t j = 0; j < latents_; ++j) volume *= axis(pair, j)[j];
  log_volumes_[pair] = std::log(volume);
}

double UnitLikelihood::solve_for_latents(std::size_t pair, const double* slope, double* step) const {
  double decrement = 0;
  for (std::size_t j = 0; j < latents_; ++j) {
    const double along = dot(axis(pair, j), slope, j + 1);
    step[j] = 0;
    add_scaled(step, along, axis(pair, j), j + 1);
    decrement += along * along;
  }
  return decrement;
}

/// The share of a Newton step in u over which the curvature can be trusted.
double UnitLikelihood::safe_share_of(const double* step, std::size_t evaluation) {
  double* effects = work_.data() + 2 * latents_;
  double* move = effects + latents_;
  double share = 1;
  copy_row(effects, step, rank_);
  for (std::size_t j = 0; j < flat_; ++j) {
    share = std::min(share, kLongestFlatStep / std::abs(step[j]));
    effects[j] *= flat_at(evaluation, j).slope;
  }
  const double steepness = density_.traits().steepness;
  if (steepness == 0) return share;
  combine_rows(effects, 1, {directions_.data(), rank_, rows_.count}, nullptr, move);
  double reach = latents_ > rank_ ? std::abs(shift_deviation_ * step[rank_]) : 0;
  for (std::size_t row = 0; row < rows_.count; ++row) reach = std::max(reach, std::abs(move[row]));
  return std::min(share, safe_share(steepness * reach));
}

/// Takes a Newton step, and sets the pair's axes and Laplace's approximation. True if that reached the mode,
/// or if the pair will stay far below `floor`, the most that any has reached.
bool UnitLikelihood::step_to_mode(std::size_t pair, std::size_t evaluation, double* mode, double& floor) {
  double* slope = work_.data();
  double* step = slope + latents_;
  const SkewedStudent::Value first = first_law_.at(mode[0]);
  find_axes(pair, evaluation, mode, first, slope);
  const double decrement = solve_for_latents(pair, slope, step);
  const double here = log_priors_[pairs_[pair].component] + batch_.scalars[evaluation].log_density +
                      log_volumes_[pair] + log_prior(mode, first);
  floor = std::max(floor, here);
  // Newton's method promises half the decrement. A log-concave density gives at most about twice that.
  const bool is_far = is_log_concave_ && here + 2 * decrement < floor - 2 * kFar;
  const bool is_done = !(decrement > kAtMode) || (is_quadratic_ && latents_ == rank_);
  const double share = is_done ? 1 : safe_share_of(step, evaluation);
  pairs_[pair].log_joint = here + share * decrement / 2;
  add_scaled(mode, share, step, latents_);
  return is_done || is_far;
}

void UnitLikelihood::set_score(std::size_t pair, const double* slopes, const Batch::Scalars& scalars) {
  double* out = &scores_[pair * score_size_];
  rows_.project(slopes, width_, out);
  out += width_;
  *out++ = scalars.dispersion_slope;
  if (!common_factors_.empty()) multiply_rows(common_columns(), slopes, out);
  out += parameters_.dimensions().shared;
  const double curve_slope = parameters_.terms().curve ? *out : 0;
  std::fill_n(std::ranges::copy(scalars.scalar_slopes, out).out, kScalars - kShift, 0);
  out[kCurve] = curve_slope;
}

void UnitLikelihood::add_joint_gradient(std::size_t pair, double factor, double* gradient) const {
  const Local component = pairs_[pair].component;
  add_scaled(gradient + parameters_.centre(component), factor, score(pair), width_ + 1);
  add_scaled(gradient + parameters_.logits(component), factor, covariates(), parameters_.dimensions().logits);
  add_scaled(gradient + parameters_.shared(), factor, score(pair) + width_ + 1, parameters_.common_size());
}

void UnitLikelihood::add_gradient(double factor, double* gradient) const {
  for (std::size_t pair = 0; pair < pairs_.size(); ++pair) {
    if (pairs_[pair].probability >= kNegligible)
      add_joint_gradient(pair, factor * pairs_[pair].probability, gradient);
  }
  for (std::size_t k = 0; k < priors_.size(); ++k)
    add_scaled(gradient + parameters_.logits(k), -factor * priors_[k], covariates(),
               parameters_.dimensions().logits);
}

}  // namespace pairfuse::mixture
