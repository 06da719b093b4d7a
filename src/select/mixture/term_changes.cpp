#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>

#include "select/mixture/moves.hpp"
#include "select/mixture/scatter.hpp"

namespace pairfuse::mixture {
namespace {

/// The work on a unit grows as the square of the rank times the coefficients, which is kept within this: any
/// covariance of up to 7 coefficients, and 3 directions among 50.
constexpr double kMostWork = 500;
/// Up to this many coefficients, a full covariance costs no more than a group, and lower ranks are not tried.
constexpr std::size_t kFewCoefficients = 3;
constexpr std::size_t kMostIndependentEffects = 12;

/// The scalars' first values: 6 degrees of freedom, 5% of extra zeros, shifts with a spread of 0.3, and flat
/// effects that are 12% normal.
constexpr std::array<double, kScalars> kFirstScalars{0, 1.4, 0, 0, -3, 0.3, 1.4, 0, 0, -2};
/// A loading of zero has no slope, so a new one has at least this share of a unit's error variance.
constexpr double kLeastEffectVariance = 0.15;

/// A flat effect is tried where the predicted effects have less excess kurtosis than this; a uniform's is
/// −1.2.
constexpr double kFlatKurtosis = -0.3;
/// And where a unit's rows explain this share of its effect's variance. With less, two groups and a flat
/// spread have nearly the same likelihood, and the cheaper one would win.
constexpr double kLeastFlatReliability = 0.75;
constexpr int kRotationSteps = 6;
/// A term is fitted if its score test promises this share of its cost. The test errs on the low side.
constexpr double kLeastScoreShare = 0.1;

using Loadings = Eigen::MatrixXd;  // A column per effect.

Eigen::Map<const Loadings> loadings_of(const Parameters& parameters) {
  return {parameters.values.data() + parameters.loading(0),
          static_cast<Eigen::Index>(parameters.dimensions().width),
          static_cast<Eigen::Index>(parameters.terms().rank)};
}

Eigen::VectorXd excess(const Scatter::Direction& direction) {
  return std::sqrt(std::max(direction.variance - 1, kLeastEffectVariance)) *
         Eigen::Map<const Eigen::VectorXd>(direction.move.data(), std::ssize(direction.move));
}

/// The same covariance, with the columns that matter most to a unit first.
Loadings by_importance(const Loadings& loadings, const Information& information) {
  if (loadings.cols() == 0) return loadings;
  Loadings weighted = loadings;
  for (Eigen::Index j = 0; j < loadings.cols(); ++j)
    std::ranges::copy(information.times_mean(information.all(), loadings.col(j).data()),
                      weighted.col(j).data());
  return loadings * Eigen::SelfAdjointEigenSolver<Loadings>(-loadings.transpose() * weighted).eigenvectors();
}

Loadings first_loadings(const Data& data, const Units& units, const Fitted& fitted, const Terms& terms) {
  const Information& information = fitted.assignment.information;
  const Loadings old = loadings_of(fitted.parameters);
  Scatter scatter(data, units, fitted.assignment);
  Loadings loadings = Loadings::Zero(old.rows(), static_cast<Eigen::Index>(terms.rank));
  if (terms.effects != Effects::factors) {
    for (Eigen::Index a = 0; a < loadings.cols(); ++a) {
      const double deviation = old.cols() > 0 ? old.row(a).norm() : 0;
      loadings(a, a) = deviation > 0 ? deviation : excess(scatter.along_coefficient(a))[a];
    }
    return loadings;
  }
  const Eigen::Index kept = std::min(old.cols(), loadings.cols());
  loadings.leftCols(kept) = by_importance(old, information).leftCols(kept);
  // A new column must not lie along an old one, where it would add no direction.
  for (Eigen::Index j = 0; j < loadings.cols() && kept < loadings.cols(); ++j) {
    if (j >= kept) loadings.col(j) = excess(scatter.widest());
    scatter.remove({loadings.col(j).data(), loadings.col(j).data() + loadings.rows()});
  }
  return loadings;
}

/// The unit vector along which the units' predicted effects have the least kurtosis, by the fixed-point
/// iteration of independent component analysis. It is empty unless the spread there looks flat.
Eigen::VectorXd flattest_direction(const Scatter& scatter, const Loadings& loadings) {
  const auto moments_along = [&](const Eigen::VectorXd& direction) {
    const Eigen::VectorXd move = loadings * direction;
    return scatter.moments({move.data(), move.data() + move.size()});
  };
  Eigen::VectorXd flattest;
  double least = kFlatKurtosis;
  for (Eigen::Index start = 0; start < loadings.cols(); ++start) {
    Eigen::VectorXd direction = Eigen::VectorXd::Unit(loadings.cols(), start);
    for (int step = 0; step < (loadings.cols() > 1 ? kRotationSteps : 1); ++step) {
      const Scatter::Moments moments = moments_along(direction);
      if (!(moments.variance > kLeastFlatReliability)) break;
      if (moments.kurtosis < least - kRounding) least = moments.kurtosis, flattest = direction;
      const Eigen::Map<const Eigen::VectorXd> slope(moments.kurtosis_slope.data(), loadings.rows());
      direction = (direction - loadings.transpose() * slope / 4).normalized();
    }
  }
  return flattest;
}

}  // namespace

std::size_t greatest_rank(const Data& data) {
  const std::size_t width = data.free_width();
  return std::clamp<std::size_t>(static_cast<std::size_t>(std::sqrt(kMostWork / static_cast<double>(width))),
                                 1, width);
}

bool may_gain(const Data& data, const Units& units, const Fitted& fitted, const Terms& terms) {
  const auto is_new = [&](Scalar which) { return terms.has(which) && !fitted.parameters.terms().has(which); };
  const bool is_scale = is_new(kShift) && terms.scale_per_unit;
  if (!is_new(kTails) && !is_new(kEffectTails) && !is_scale) return true;
  // Each row holds the information 3.5 about 1 / ν, and a unit of T rows 2 T² about the variance of log
  // scales.
  double information = 0;
  for (std::size_t k = 0; k < units.nodes.size(); ++k) {
    const auto rows = static_cast<double>(data.density->rows(units.nodes[k]).count);
    information += units.weights[k] * (is_scale ? 2 * rows * rows : is_new(kTails) ? 3.5 * rows : 3.5);
  }
  const double size = std::sqrt(kLeastScoreShare * parameter_cost(units.total) / data.comm.sum(information));
  Parameters at = fitted.parameters.with_terms(terms);
  const std::size_t position = at.scalar(is_scale ? kShift : is_new(kTails) ? kTails : kEffectTails);
  at[position] = is_scale ? std::sqrt(size) : -std::log(size);
  Objective objective(data, units);
  objective.assign(at, true);
  return (is_scale ? 1 : -1) * objective.gradient()[position] > 0;
}

std::optional<Parameters> with_flat_effect(const Data& data, const Units& units, const Fitted& fitted) {
  Terms terms = fitted.parameters.terms();
  if (terms.flat == terms.rank) return std::nullopt;
  const auto normal = static_cast<Eigen::Index>(terms.rank - terms.flat);
  const bool may_rotate = terms.effects == Effects::factors;
  Loadings rest = loadings_of(fitted.parameters).rightCols(normal);
  rest = may_rotate ? by_importance(rest, fitted.assignment.information) : Loadings(rest.leftCols(1));
  Eigen::VectorXd direction = flattest_direction(Scatter(data, units, fitted.assignment), rest);
  if (direction.size() == 0) return std::nullopt;
  // Householder's reflection makes it the first.
  direction[0] += std::copysign(1, direction[0]);
  rest -= 2 / direction.squaredNorm() * (rest * direction) * direction.transpose();
  ++terms.flat;
  Parameters start = with_terms(data, units, fitted, terms);
  std::copy_n(rest.data(), rest.size(), &start[start.loading(terms.flat - 1)]);
  return start;
}

std::vector<Terms> neighbouring_terms(const Data& data, const Parameters& parameters) {
  const Terms& now = parameters.terms();
  const Density::Traits& traits = data.density->traits();
  const std::size_t width = data.free_width();
  std::vector<Terms> found;
  const auto add = [&](Terms terms) {
    terms.dispersion_per_group &= parameters.components() > 1 && data.has_dispersion(terms);
    if (terms != now) found.push_back(terms);
  };
  const auto add_effects = [&](Effects effects, std::size_t rank) { add(now.with_effects(effects, rank)); };
  const auto toggle = [&](bool Terms::*term) {
    Terms terms = now;
    terms.*term = !(now.*term);
    if (data.offered.*term) add(terms);
  };
  if (traits.are_shares) toggle(&Terms::overdispersion);
  if (data.has_intercept) add_effects(Effects::level, 1);
  if (data.has_intercept && data.offered.effects == Effects::root_level && now.rank + now.has_shift() > 0)
    add_effects(Effects::root_level, 0);
  // Of two coefficients, the full covariance has only one parameter more, and does not depend on a
  // covariate's origin.
  if (!traits.are_shares && (width > 2 || (width == 1 && !data.has_intercept)) &&
      width <= kMostIndependentEffects)
    add_effects(Effects::diagonal, width);
  if (!traits.are_shares && width <= kFewCoefficients) {
    if (width > 1) add_effects(Effects::factors, width);
  } else {
    const std::size_t most = greatest_rank(data);
    const std::size_t rank = std::min(now.rank, most);
    for (std::size_t next = std::max<std::size_t>(rank, 2) - 1; next <= std::min(most, rank + 1); ++next)
      add_effects(Effects::factors, next);
  }
  add_effects(Effects::none, 0);
  if (!traits.are_shares) toggle(&Terms::overdispersion);
  for (const auto term : {&Terms::curve, &Terms::serial, &Terms::dispersion_per_group, &Terms::variance_trend,
                          &Terms::heavy_tails, &Terms::skew, &Terms::scale_per_unit, &Terms::extra_zeros})
    toggle(term);
  if (now.flat > 0) add(now.with_effects(now.effects, now.flat - 1).with_effects(now.effects, now.rank));
  if (now.rank > 0 && now.flat == 0) toggle(&Terms::effect_skew), toggle(&Terms::effect_tails);
  return found;
}

Parameters with_terms(const Data& data, const Units& units, const Fitted& fitted, const Terms& terms) {
  const Terms& old = fitted.parameters.terms();
  const Information& information = fitted.assignment.information;
  Parameters start = fitted.parameters.with_terms(terms);
  double dispersion = 0;
  for (std::size_t k = 0; k < start.components(); ++k)
    dispersion += information.size(k) / information.size(information.all()) * start[start.dispersion(k)];
  const bool is_new = terms.overdispersion && !old.overdispersion;
  for (std::size_t k = 0; k < start.components() && (is_new || !terms.dispersion_per_group); ++k)
    start[start.dispersion(k)] = is_new ? data.first_dispersion : dispersion;
  for (std::size_t scalar = 0; scalar < kScalars; ++scalar) {
    if (!old.has(scalar)) start[start.scalar(scalar)] = kFirstScalars[scalar];
  }
  if (terms.rank > 0 && (terms.effects != old.effects || terms.rank != old.rank)) {
    const Loadings loadings = first_loadings(data, units, fitted, terms);
    std::vector<double> step(start.values.size());
    std::copy_n(loadings.data(), loadings.size(), &step[start.loading(0)]);
    if (old.rank == 0) limit_step(data, start, step);
    std::copy_n(&step[start.loading(0)], loadings.size(), &start[start.loading(0)]);
  }
  return start;
}

}  // namespace pairfuse::mixture
