#include "select/mixture/posterior.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/dense.hpp"
#include "select/inference/interval.hpp"

namespace pairfuse::mixture {
namespace {

/// The information takes a pass over the units for each parameter, and its inverse their cube. So among more
/// than a few, only those count on which the memberships depend, and at most this many.
constexpr std::size_t kFewParameters = 100;
constexpr std::size_t kMostParameters = 250;
/// They are those of whose information the doubt about the labels takes at least this share.
constexpr double kLeastMissingShare = 1e-3;
/// This many units of a component give its information to a few percent.
constexpr double kUnitsPerComponent = 1500;
/// The step of the differences, in standard errors.
constexpr double kDifference = 0.05;
/// A share of the information with known labels. Below it lie the directions that change no likelihood, such
/// as a rotation of the loadings.
constexpr double kLeastEigenvalue = 0.003;
/// A smaller membership changes no estimate by a visible part of its error.
constexpr double kLeastMembership = 1e-4;

}  // namespace

void add_cluster_probabilities(const UnitLikelihood& unit, const std::vector<Local>& clusters,
                               double* probabilities) {
  for (const UnitLikelihood::Pair& pair : unit.pairs())
    probabilities[clusters[pair.component]] += pair.probability;
}

Matrix find_memberships(Density& density, const Matrix& covariates, const Parameters& parameters,
                        const std::vector<Local>& clusters) {
  const std::size_t count = std::ranges::max(clusters) + 1;
  if (count == 1) return {covariates.rows(), 1, std::vector<double>(covariates.rows(), 1)};
  Matrix memberships(covariates.rows(), count);
  UnitLikelihood unit(density, covariates, parameters);
  for (Local node = 0; node < memberships.rows(); ++node) {
    unit.evaluate(node);
    add_cluster_probabilities(unit, clusters, memberships[node]);
  }
  for (double& probability : memberships.values()) probability = std::min(probability, 1.0);
  return memberships;
}

Posterior::Posterior(std::shared_ptr<const Data> data, Model model, const std::vector<double>& lots)
    : data_(std::move(data)),
      model_(std::move(model)),
      likelihood_(*data_->density, data_->covariates, model_.parameters) {
  list_directions();
  std::vector<Local> nodes;
  std::vector<double> weights;
  for (Local node = 0; node < lots.size(); ++node) {
    const double weight =
        std::max(1.0, model_.assignment.sizes[model_.assignment.labels[node]] / kUnitsPerComponent);
    if (lots[node] * weight < 1) nodes.push_back(node), weights.push_back(weight);
  }
  const Units units(data_->comm, std::move(nodes), std::move(weights));
  Objective objective(*data_, units);
  const Information information = objective.assign(model_.parameters).information;
  if (directions_.size() > kFewParameters) keep_telling_directions(units, information);
  if (!directions_.empty()) invert_information(objective, information);
}

void Posterior::list_directions() {
  const Parameters& at = model_.parameters;
  const Terms& terms = at.terms();
  const auto [width, shared, logits] = at.dimensions();
  const auto add = [&](std::size_t first, std::size_t count) {
    for (std::size_t a = 0; a < count; ++a) directions_.push_back({first + a});
  };
  for (std::size_t k = 0; k < at.components(); ++k) add(at.logits(k), logits);
  std::vector<std::size_t> dispersions;
  for (std::size_t k = 0; k < at.components(); ++k) {
    add(at.centre(k), width + (terms.dispersion_per_group ? 1 : 0));
    dispersions.push_back(at.dispersion(k));
  }
  if (!terms.dispersion_per_group && data_->has_dispersion(terms))
    directions_.push_back(std::move(dispersions));
  add(at.shared(), shared);
  for (std::size_t scalar = 0; scalar < kScalars; ++scalar) add(at.scalar(scalar), terms.has(scalar) ? 1 : 0);
  for (std::size_t j = 0; j < terms.rank; ++j)
    terms.effects == Effects::factors ? add(at.loading(j), width) : add(at.loading(j) + j, 1);
}

void Posterior::project(const std::vector<double>& gradient, double* out) const {
  for (const std::vector<std::size_t>& direction : directions_) {
    *out = 0;
    for (const std::size_t position : direction) *out += gradient[position];
    ++out;
  }
}

/// A parameter's standard error if the labels were known.
double Posterior::error_of(const Information& information, std::size_t position) const {
  std::vector<double> slope(model_.parameters.values.size());
  slope[position] = 1;
  return std::sqrt(information.solve(slope)[position]);
}

/// By Louis's identity, the doubt about a unit's label takes from the information the variance of its score
/// over the components. The log odds of `--membership` stay, in the first places.
void Posterior::keep_telling_directions(const Units& units, const Information& information) {
  const std::size_t count = directions_.size();
  std::vector<double> missing(count);
  std::vector<double> mean(count);
  std::vector<double> own(count);
  for (std::size_t k = 0; k < units.nodes.size(); ++k) {
    likelihood_.evaluate(units.nodes[k]);
    if (likelihood_.pairs()[likelihood_.likeliest()].probability > 1 - kLeastMembership) continue;
    std::ranges::fill(mean, 0);
    for (std::size_t pair = 0; pair < likelihood_.pairs().size(); ++pair) {
      const double probability = likelihood_.pairs()[pair].probability;
      if (probability < kNegligible) continue;
      gradient_.assign(model_.parameters.values.size(), 0);
      likelihood_.add_joint_gradient(pair, 1, gradient_.data());
      project(gradient_, own.data());
      add_scaled(mean.data(), probability, own.data(), count);
      for (std::size_t j = 0; j < count; ++j) missing[j] += units.weights[k] * probability * own[j] * own[j];
    }
    for (std::size_t j = 0; j < count; ++j) missing[j] -= units.weights[k] * mean[j] * mean[j];
  }
  data_->comm.sum(missing);
  const std::size_t logits = model_.parameters.dimensions().logits;
  const std::size_t fixed = logits > 1 ? logits * model_.parameters.components() : 0;
  std::vector<std::size_t> order;
  for (std::size_t j = fixed; j < count; ++j) {
    if (missing[j] > 0) missing[j] *= std::pow(error_of(information, directions_[j][0]), 2);
    if (missing[j] >= kLeastMissingShare) order.push_back(j);
  }
  std::ranges::stable_sort(order, std::greater<>(), [&](std::size_t j) { return missing[j]; });
  order.resize(std::min(order.size(), kMostParameters));
  const auto all = directions_;
  directions_.resize(fixed);
  for (const std::size_t j : order) directions_.push_back(all[j]);
}

/// The observed information, by differences of the gradient.
void Posterior::invert_information(Objective& objective, const Information& information) {
  objective.update(model_.parameters);
  const Eigen::Index count = std::ssize(directions_);
  Eigen::VectorXd base(count);
  project(objective.gradient(), base.data());
  Eigen::VectorXd errors(count);
  Eigen::MatrixXd observed(count, count);
  for (Eigen::Index j = 0; j < count; ++j) {
    errors[j] = error_of(information, directions_[j][0]);
    Parameters moved = model_.parameters;
    for (const std::size_t position : directions_[j]) moved[position] += kDifference * errors[j];
    objective.update(moved);
    project(objective.gradient(), observed.col(j).data());
  }
  observed = errors.asDiagonal() * (observed.colwise() - base) / -kDifference;
  if (!observed.allFinite()) return directions_.clear();
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver((observed + observed.transpose()) / 2);
  const Eigen::MatrixXd root =
      errors.asDiagonal() * solver.eigenvectors() *
      solver.eigenvalues().cwiseAbs().cwiseMax(kLeastEigenvalue).cwiseSqrt().cwiseInverse().asDiagonal();
  inverse_information_ = Matrix(count, count);
  Eigen::Map<Eigen::MatrixXd>(inverse_information_[0], count, count) = root * root.transpose();
}

void Posterior::describe(std::size_t node, Unit& unit) const {
  data_->density->prepare(model_.parameters);
  likelihood_.evaluate(static_cast<Local>(node));
  probabilities_.assign(clusters(), 0);
  add_cluster_probabilities(likelihood_, model_.clusters, probabilities_.data());
  unit.clusters.clear();
  for (Local cluster = 0; cluster < clusters(); ++cluster) {
    if (probabilities_[cluster] >= kLeastMembership) unit.clusters.push_back(cluster);
  }
  unit.probabilities = take_rows(probabilities_, unit.clusters);
  const double total = std::reduce(unit.probabilities.begin(), unit.probabilities.end());
  for (double& probability : unit.probabilities) probability /= total;
  const std::size_t count = directions_.size();
  unit.slopes = Matrix(unit.clusters.size(), count);
  unit.score.resize(count);
  if (count == 0) return;
  gradient_.assign(model_.parameters.values.size(), 0);
  likelihood_.add_gradient(1, gradient_.data());
  project(gradient_, unit.score.data());
  if (unit.clusters.size() == 1) return;

  // With g the gradient of a component's log joint density, w' = w (g − Σ w g).
  std::vector<double> mean(count);
  for (std::size_t k = 0; k < unit.clusters.size(); ++k) {
    std::ranges::fill(gradient_, 0);
    for (std::size_t pair = 0; pair < likelihood_.pairs().size(); ++pair) {
      const UnitLikelihood::Pair& own = likelihood_.pairs()[pair];
      if (model_.clusters[own.component] == unit.clusters[k] && own.probability >= kNegligible)
        likelihood_.add_joint_gradient(pair, own.probability / total, gradient_.data());
    }
    project(gradient_, unit.slopes[k]);
    add_scaled(mean.data(), 1, unit.slopes[k], count);
  }
  for (std::size_t k = 0; k < unit.clusters.size(); ++k)
    add_scaled(unit.slopes[k], -unit.probabilities[k], mean.data(), count);
}

/// A term of a cluster's log odds in the covariates' own units, as weights on the logits. The log odds of
/// several components are taken as linear about the mean covariates.
std::vector<double> Posterior::log_odds_weights(Local cluster, std::size_t term, double& value) const {
  const Parameters& at = model_.parameters;
  const std::size_t logits = at.dimensions().logits;
  const auto odds_of = [&](std::size_t k) {
    return model_.clusters[k] == cluster ? std::exp(at[at.logits(k)]) : 0;
  };
  double odds = 0;
  for (std::size_t k = 0; k < at.components(); ++k) odds += odds_of(k);
  std::vector<double> weights(directions_.size());
  value = term == 0 ? std::log(odds) : 0;
  for (std::size_t k = 0; k < at.components(); ++k) {
    if (term == 0) weights[k * logits] = odds_of(k) / odds;
    for (std::size_t a = 1; a < logits; ++a) {
      const double factor = term == 0 ? -data_->covariate_means[a - 1] : term == a ? 1 : 0;
      weights[k * logits + a] = odds_of(k) / odds * factor / data_->covariate_deviations[a - 1];
      value += weights[k * logits + a] * at[at.logits(k) + a];
    }
  }
  return weights;
}

std::vector<MembershipEffect> Posterior::membership_effects(const std::vector<std::string>& names) const {
  const std::size_t count = directions_.size();
  std::vector<MembershipEffect> effects;
  std::vector<std::vector<double>> influences;
  std::vector<double> model_variances;
  for (Local cluster = 1; cluster < clusters() && count > 0; ++cluster) {
    for (std::size_t term = 0; term <= names.size(); ++term) {
      double own = 0;
      double first = 0;
      std::vector<double> weights = log_odds_weights(cluster, term, own);
      add_scaled(weights.data(), -1, log_odds_weights(0, term, first).data(), count);
      effects.push_back({cluster, term == 0 ? "intercept" : names[term - 1], own - first, 0, {}});
      std::vector<double>& influence = influences.emplace_back(count);
      multiply(inverse_information_[0], count, count, weights.data(), influence.data());
      model_variances.push_back(dot(weights.data(), influence.data(), count));
    }
  }
  std::vector<double> variances(effects.size());
  Unit unit;
  for (std::size_t node = 0; node < data_->covariates.rows(); ++node) {
    describe(node, unit);
    for (std::size_t k = 0; k < effects.size(); ++k)
      variances[k] += std::pow(dot(influences[k].data(), unit.score.data(), count), 2);
  }
  data_->comm.sum(variances);
  const Information& information = model_.assignment.information;
  const double freedom =
      std::max(1.0, information.size(information.all()) - static_cast<double>(effects.size()));
  for (std::size_t k = 0; k < effects.size(); ++k) {
    // Where a covariate separates the clusters, only the weak prior holds its effect, and the scores vanish.
    constexpr double kLeastSandwichShare = 0.1;
    const bool is_unbounded = variances[k] < kLeastSandwichShare * model_variances[k];
    effects[k].std_error = is_unbounded ? std::nan("") : std::sqrt(variances[k]);
    effects[k].inference = is_unbounded
                               ? Inference{.flags = kUnbounded}
                               : student_inference(effects[k].estimate, effects[k].std_error, freedom);
  }
  return effects;
}

}  // namespace pairfuse::mixture
