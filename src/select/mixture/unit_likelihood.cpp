#include "select/mixture/unit_likelihood.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/exponential.hpp"
#include "select/mixture/gauss_hermite.hpp"
#include "solver/newton.hpp"

namespace pairfuse::mixture {
namespace {

/// A Newton step whose squared length in posterior standard deviations is below this ends the search for a
/// mode.
constexpr double kAtMode = 0.02;
constexpr int kMostModeSteps = 40;
/// Laplace's method alone will do for a pair this far, in log probability, below the unit's best.
constexpr double kFar = 12;

/// The nodes that keep the error of log f under about 1e-3, if η has this posterior standard deviation times
/// the steepness.
std::size_t order_for(double spread) {
  return spread < 0.45 ? 3 : spread < 0.9 ? 5 : spread < 1.6 ? 9 : kMostNodes;
}

void grow(std::vector<double>& values, std::size_t size) {
  if (values.size() <= size) values.resize(size + 1);
}

/// Replaces a positive definite matrix, of which the lower half is read, by the inverse of its Cholesky
/// factor.
void invert_factor(double* matrix, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) {
    double* row = matrix + i * size;
    for (std::size_t j = i; j-- > 0;) row[j] = dot(matrix + j * size, row, j + 1);
    const double scale = 1 / std::sqrt(std::max(row[i] - dot(row, row, i), 1.0));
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
      latents_(parameters.latents()),
      score_size_(width_ + 1 + parameters.common_size()),
      is_quadratic_(density.traits().has_variance && !parameters.terms().heavy_tails),
      unit_scale_(parameters[parameters.unit_scale()]),
      all_(parameters.components()),
      log_priors_(parameters.components()) {
  density.prepare(parameters);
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
  copy_row(common_.data(), rows_.offset, count);
  for (std::size_t j = 0; j < parameters_.dimensions().shared; ++j)
    add_scaled(common_.data(), parameters_[parameters_.shared() + j], rows_.column(width_ + j), count);
  pairs_.resize(components.size());
  grow(centres_, pairs_.size() * count);
  grow(scores_, pairs_.size() * score_size_);
  for (std::size_t pair = 0; pair < pairs_.size(); ++pair) {
    pairs_[pair] = {components[pair], 0, 0, pair};
    rows_.predict(&parameters_[parameters_.centre(components[pair])], width_, &centres_[pair * count]);
    add_scaled(&centres_[pair * count], 1, common_.data(), count);
  }
  if (latents_ > 0) {
    find_modes(modes);
    integrate(modes);
  } else {
    batch_.resize(pairs_.size(), count);
    for (std::size_t pair = 0; pair < pairs_.size(); ++pair) place(pair, modes, pair);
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

void UnitLikelihood::place(std::size_t pair, const double* latent, std::size_t evaluation) {
  double* eta = &batch_.eta[evaluation * rows_.count];
  copy_row(eta, &centres_[pair * rows_.count], rows_.count);
  for (std::size_t j = 0; j < rank_; ++j) add_scaled(eta, latent[j], direction(j), rows_.count);
  batch_.scalars[evaluation].dispersion = parameters_[parameters_.dispersion(pairs_[pair].component)] +
                                          (latents_ > rank_ ? unit_scale_ * latent[rank_] : 0);
}

void UnitLikelihood::find_modes(double* modes) {
  grow(directions_, rank_ * rows_.count);
  for (std::size_t j = 0; j < rank_; ++j)
    rows_.predict(&parameters_[parameters_.loading(j)], width_, &directions_[j * rows_.count]);
  grow(axes_, pairs_.size() * latents_ * latents_);
  grow(log_volumes_, pairs_.size());
  grow(work_, (latents_ + 3) * rows_.count + 2 * latents_ + width_);
  active_.resize(pairs_.size());
  std::iota(active_.begin(), active_.end(), 0);
  for (int step = 0; step < kMostModeSteps && !active_.empty(); ++step) {
    batch_.resize(active_.size(), rows_.count);
    for (std::size_t k = 0; k < active_.size(); ++k) place(active_[k], modes + active_[k] * latents_, k);
    density_.evaluate(rows_, batch_);
    std::size_t left = 0;
    for (std::size_t k = 0; k < active_.size(); ++k) {
      if (!step_to_mode(active_[k], k, modes + active_[k] * latents_)) active_[left++] = active_[k];
    }
    active_.resize(left);
  }
}

/// Takes a Newton step, and sets the pair's axes and Laplace's approximation. True if that reached the mode.
bool UnitLikelihood::step_to_mode(std::size_t pair, std::size_t evaluation, double* mode) {
  const std::size_t count = rows_.count;
  const Batch::Scalars& scalars = batch_.scalars[evaluation];
  double* slope = work_.data();
  double* step = slope + latents_;
  double* move = step + latents_;
  double* factor = &axes_[pair * latents_ * latents_];
  for (std::size_t j = 0; j < rank_; ++j) {
    slope[j] = dot(direction(j), &batch_.slopes[evaluation * count], count) - mode[j];
    batch_.weigh(evaluation, direction(j), move);
    for (std::size_t l = 0; l <= j; ++l)
      factor[j * latents_ + l] = dot(direction(l), move, count) + (l == j ? 1 : 0);
  }
  if (latents_ > rank_) {
    slope[rank_] = unit_scale_ * scalars.dispersion_slope - mode[rank_];
    std::fill_n(factor + rank_ * latents_, rank_, 0);
    factor[rank_ * latents_ + rank_] = 1 + unit_scale_ * unit_scale_ * scalars.dispersion_information;
  }
  invert_factor(factor, latents_);
  double decrement = 0;
  double volume = 1;
  std::fill_n(step, latents_, 0);
  for (std::size_t j = 0; j < latents_; ++j) {
    const double along = dot(axis(pair, j), slope, j + 1);
    add_scaled(step, along, axis(pair, j), j + 1);
    decrement += along * along;
    volume *= axis(pair, j)[j];
  }
  const bool is_done = !(decrement > kAtMode) || (is_quadratic_ && latents_ == rank_);
  double share = 1;
  if (const double steepness = density_.traits().steepness; !is_done && steepness > 0) {
    std::fill_n(move, count, 0);
    for (std::size_t j = 0; j < rank_; ++j) add_scaled(move, step[j], direction(j), count);
    double reach = 0;
    for (std::size_t row = 0; row < count; ++row) reach = std::max(reach, std::abs(move[row]));
    share = safe_share(steepness * reach);
  }
  log_volumes_[pair] = std::log(volume);
  pairs_[pair].log_joint = log_priors_[pairs_[pair].component] + scalars.log_density + log_volumes_[pair] +
                           (share * decrement - dot(mode, mode, latents_)) / 2;
  add_scaled(mode, share, step, latents_);
  return is_done;
}

/// Chooses each axis's rule.
void UnitLikelihood::plan_nodes(std::size_t pair) {
  constexpr std::size_t kSmoothOrder = 5;  // For Student's rows, a scale, and a user's loss.
  const double steepness = density_.traits().steepness;
  for (std::size_t j = 0; j < latents_; ++j) {
    std::size_t& order = orders_[pair * latents_ + j];
    order = is_quadratic_ && j < rank_ ? 3 : kSmoothOrder;
    if (steepness == 0) continue;
    double* move = work_.data();
    std::fill_n(move, rows_.count, 0);
    for (std::size_t l = 0; l <= j; ++l) add_scaled(move, axis(pair, j)[l], direction(l), rows_.count);
    order = order_for(steepness * std::sqrt(dot(move, move, rows_.count) /
                                            static_cast<double>(rows_.count + (rows_.count == 0))));
  }
}

/// Replaces Laplace's approximations by quadrature. The batch gets, for each pair, its mode and then the
/// other nodes of each axis; `node_weights_` gets their posterior weights within their axes.
void UnitLikelihood::integrate(const double* modes) {
  const double least = pairs_[likeliest()].log_joint - kFar;
  orders_.resize(pairs_.size() * latents_);
  active_.clear();
  std::size_t nodes = 0;
  for (std::size_t pair = 0; pair < pairs_.size(); ++pair) {
    if (!(pairs_[pair].log_joint >= least)) continue;
    active_.push_back(pair);
    plan_nodes(pair);
    pairs_[pair].evaluation = nodes++;
    for (std::size_t j = 0; j < latents_; ++j) nodes += orders_[pair * latents_ + j] - 1;
  }
  batch_.resize(nodes, rows_.count);
  grow(node_weights_, nodes);
  double* latent = work_.data();
  for (const std::size_t pair : active_) {
    const double* mode = modes + pair * latents_;
    std::size_t node = pairs_[pair].evaluation;
    place(pair, mode, node);
    node_weights_[node++] = -dot(mode, mode, latents_) / 2;
    for (std::size_t j = 0; j < latents_; ++j) {
      for (const Node& point : gauss_hermite(orders_[pair * latents_ + j]).outer) {
        for (std::size_t l = 0; l < latents_; ++l) latent[l] = mode[l] + point.place * axis(pair, j)[l];
        place(pair, latent, node);
        node_weights_[node++] = point.log_weight - dot(latent, latent, latents_) / 2;
      }
    }
  }
  density_.evaluate(rows_, batch_);
  for (std::size_t k = 0; k < active_.size(); ++k) {
    Pair& pair = pairs_[active_[k]];
    const std::size_t end = k + 1 < active_.size() ? pairs_[active_[k + 1]].evaluation : nodes;
    const double peak = node_weights_[pair.evaluation] + batch_.scalars[pair.evaluation].log_density;
    for (std::size_t node = pair.evaluation; node < end; ++node)
      node_weights_[node] += batch_.scalars[node].log_density - peak;
    pair.log_joint = log_priors_[pair.component] + peak + log_volumes_[active_[k]];
  }
  exponentiate(node_weights_.data(), nodes);
  for (const std::size_t pair : active_) {
    double* weights = &node_weights_[pairs_[pair].evaluation + 1];
    double correction = 1;
    for (std::size_t j = 0; j < latents_; ++j) {
      const Rule& rule = gauss_hermite(orders_[pair * latents_ + j]);
      const double sum = std::accumulate(weights, weights + rule.outer.size(), rule.middle_weight);
      for (std::size_t k = 0; k < rule.outer.size(); ++k) *weights++ *= 1 / sum;
      correction *= sum;
    }
    pairs_[pair].log_joint += std::log(correction);
  }
  // The correction must not make a pair that has no nodes count.
  const double best = pairs_[likeliest()].log_joint;
  for (std::size_t pair = 0, k = 0; pair < pairs_.size(); ++pair) {
    if (k < active_.size() && active_[k] == pair) {
      ++k;
    } else {
      pairs_[pair].log_joint = std::min(pairs_[pair].log_joint, best - kFar);
    }
  }
}

void UnitLikelihood::set_score(std::size_t pair, const double* slopes, const Batch::Scalars& scalars) {
  double* out = &scores_[pair * score_size_];
  rows_.project(slopes, width_, out);
  out += width_;
  *out++ = scalars.dispersion_slope;
  for (std::size_t j = 0; j < parameters_.dimensions().shared; ++j)
    *out++ = dot(rows_.column(width_ + j), slopes, rows_.count);
  *out++ = scalars.tails_slope;
  *out++ = scalars.serial_slope;
  *out = 0;
}

/// The score is the posterior mean of the density's gradient g, and for the loadings that of g u'.
void UnitLikelihood::set_integrated_score(std::size_t pair, const double* mode) {
  const std::size_t count = rows_.count;
  const std::size_t middle = pairs_[pair].evaluation;
  const double* middle_slopes = &batch_.slopes[middle * count];
  const Batch::Scalars& at_mode = batch_.scalars[middle];
  double* slopes = work_.data();
  double* move = slopes + count;
  double* mean = move + count;
  double* error = mean + latents_;
  double* covariances = error + latents_;  // Of the slopes in η with each axis's coordinate.
  double* projected = covariances + latents_ * count;
  copy_row(slopes, middle_slopes, count);
  copy_row(mean, mode, latents_);
  std::fill_n(covariances, latents_ * count, 0);
  Batch::Scalars scalars = at_mode;
  double scale_covariance = 0;
  for (std::size_t j = 0, node = middle + 1; j < latents_; ++j) {
    const std::vector<Node>& outer = gauss_hermite(orders_[pair * latents_ + j]).outer;
    double shift = 0;
    for (std::size_t k = 0; k < outer.size(); ++k) shift += node_weights_[node + k] * outer[k].place;
    add_scaled(mean, shift, axis(pair, j), j + 1);
    for (const Node& point : outer) {
      const double weight = node_weights_[node];
      const double moment = weight * (point.place - shift);
      for (std::size_t row = 0; row < count; ++row) {
        const double change = batch_.slopes[node * count + row] - middle_slopes[row];
        slopes[row] += weight * change;
        covariances[j * count + row] += moment * change;
      }
      const Batch::Scalars& own = batch_.scalars[node++];
      scalars.dispersion_slope += weight * (own.dispersion_slope - at_mode.dispersion_slope);
      scalars.tails_slope += weight * (own.tails_slope - at_mode.tails_slope);
      scalars.serial_slope += weight * (own.serial_slope - at_mode.serial_slope);
      if (j == rank_)
        scale_covariance += moment * axis(pair, j)[j] * (own.dispersion_slope - at_mode.dispersion_slope);
    }
  }

  // The posterior mean of the slope in u must be zero. Rules along the axes miss how the spread along one
  // shifts the mean along another, and one Newton step puts that right.
  for (std::size_t j = 0; j < latents_; ++j)
    error[j] =
        (j < rank_ ? dot(direction(j), slopes, count) : unit_scale_ * scalars.dispersion_slope) - mean[j];
  std::fill_n(move, count, 0);
  for (std::size_t j = 0; j < latents_; ++j) {
    const double along = dot(axis(pair, j), error, j + 1);
    add_scaled(mean, along, axis(pair, j), j + 1);
    for (std::size_t l = 0; l <= j && j < rank_; ++l)
      add_scaled(move, along * axis(pair, j)[l], direction(l), count);
    if (j < rank_) continue;
    const double change = along * axis(pair, j)[j] * unit_scale_;
    scalars.dispersion_slope -= change * at_mode.dispersion_information;
    for (std::size_t row = 0; row < count; ++row) slopes[row] -= 2 * change * middle_slopes[row];
  }
  double* weighted = projected + width_;
  batch_.weigh(middle, move, weighted);
  add_scaled(slopes, -1, weighted, count);

  set_score(pair, slopes, scalars);
  double* own = &scores_[pair * score_size_];
  double* loadings = own + score_size_ - rank_ * width_;
  if (latents_ > rank_) loadings[-1] = scale_covariance + scalars.dispersion_slope * mean[rank_];
  for (std::size_t j = 0; j < rank_; ++j) {
    for (std::size_t a = 0; a < width_; ++a) loadings[j * width_ + a] = own[a] * mean[j];
    rows_.project(covariances + j * count, width_, projected);
    for (std::size_t l = 0; l <= j; ++l)
      add_scaled(loadings + l * width_, axis(pair, j)[l], projected, width_);
  }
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
