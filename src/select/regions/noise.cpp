#include "select/regions/noise.hpp"

#include <Eigen/Cholesky>
#include <cmath>
#include <limits>

#include "base/log_bins.hpp"
#include "base/rows.hpp"
#include "base/vectors.hpp"
#include "select/regions/noise_terms.hpp"
#include "select/regions/trend.hpp"

namespace pairfuse {
namespace {

enum class Tails { normal, any };

/// Takes the residuals, term by term, to innovations that are independent and alike.
class NoiseFit {
 public:
  /// `cost` is what the criterion charges for a parameter.
  NoiseFit(const NoiseProblem& problem, Residuals residuals, double cost)
      : given_(problem),
        problem_(problem.regions),
        comm_(problem_.comm()),
        values_(std::move(residuals.values)),
        information_(std::move(residuals.information)),
        weights_(problem.weights),
        nodes_(values_.rows()),
        p_(values_.columns()),
        cost_(cost),
        is_overdispersed_(residuals.is_overdispersed) {
    noise_.columns.resize(p_);
    noise_.deviance = residuals.rest;
  }

  Noise run(double most_correlation, Tails tails = Tails::any) && {
    if (!given_.local_variances.empty())
      for_each_value(
          [&](std::size_t node, auto, double& value) { value /= std::sqrt(given_.local_variances[node]); });
    if (is_overdispersed_) divide_by_variances();
    if (!problem_.model.is_quadratic()) centre();
    subtract_predictions(most_correlation);
    decorrelate_columns();
    add_tails(tails);
    return std::move(noise_);
  }

 private:
  void divide_by_variances() {
    using Bins = LogBins<1, 48>;
    std::vector<VarianceSums> bins(p_ * Bins::kCount);
    const auto bin_of = [&](std::size_t node, std::size_t k) {
      return k * Bins::kCount + Bins::of(information_[node][k]);
    };
    for_each_value([&](std::size_t node, std::size_t k, double value) {
      VarianceSums& bin = bins[bin_of(node, k)];
      bin.count += 1;
      bin.information += information_[node][k];
      bin.weight += weight(node);
      bin.squares += weight(node) * value * value;
    });
    sum_over_ranks(comm_, bins);
    std::vector<double> factors(bins.size());
    for (std::size_t k = 0; k < p_; ++k) {
      ColumnNoise& column = noise_.columns[k];
      noise_.deviance +=
          fit_variance({&bins[k * Bins::kCount], Bins::kCount}, problem_.variance, cost_, column);
      for (std::size_t bin = k * Bins::kCount; bin < (k + 1) * Bins::kCount; ++bin) {
        if (bins[bin].count == 0) continue;
        const double variance = column.variance(bins[bin].information / bins[bin].count);
        noise_.deviance += bins[bin].count * std::log(variance);
        factors[bin] = 1 / std::sqrt(variance);
      }
    }
    for_each_value(
        [&](std::size_t node, std::size_t k, double& value) { value *= factors[bin_of(node, k)]; });
  }

  /// Deviance residuals of small counts have a mean, which would pass for dependence.
  void centre() {
    const std::vector<Local>& labels = given_.labels;
    Matrix sums(given_.count, 2 * p_);
    for_each_value([&](std::size_t node, std::size_t k, double value) {
      sums[labels[node]][k] += weight(node) * value;
      sums[labels[node]][p_ + k] += weight(node);
    });
    comm_.sum(sums.values());
    double removed = 0;
    for_each_value([&](std::size_t node, std::size_t k, double& value) {
      const double mean = sums[labels[node]][k] / sums[labels[node]][p_ + k];
      value -= mean;
      removed += mean * mean;
    });
    noise_.deviance += comm_.sum(removed);
  }

  void subtract_predictions(double most) {
    const LocalGraph& graph = problem_.graph;
    const std::vector<double> extended = graph.with_ghosts(values_.values(), p_);
    const std::vector<double> weights = is_weighted() ? graph.with_ghosts(weights_) : weights_;
    // The noise of a series runs on through a break. The regions of a map are populations of their own, whose
    // levels say nothing of the difference between two neighbours across a border.
    const std::vector<Local> labels =
        problem_.is_chain ? std::vector<Local>() : graph.with_ghosts(given_.labels);
    struct Predictors {
      std::size_t count;
      double sum;
      double least_weight;  // An outlier would hide the dependence as a predictor too.
    };
    const auto predictors = [&](std::size_t node, std::size_t k) {
      Predictors found{0, 0, weight(node)};
      for (const Local other : given_.predecessors[node]) {
        if (!labels.empty() && labels[other] != labels[node]) continue;
        ++found.count;
        found.sum += extended[other * p_ + k];
        if (!weights.empty()) found.least_weight = std::min(found.least_weight, weights[other]);
      }
      return found;
    };
    const std::size_t kinds = given_.predecessors.most() + 1;
    std::vector<DependenceSums> sums(p_ * kinds);
    for_each_value([&](std::size_t node, std::size_t k, double value) {
      const auto [count, before, least] = predictors(node, k);
      DependenceSums& sum = sums[k * kinds + count];
      sum.count += 1;
      sum.weight += least;
      sum.ee += least * value * value;
      sum.es += least * value * before;
      sum.ss += least * before * before;
    });
    sum_over_ranks(comm_, sums);
    std::vector<std::pair<double, double>> filters(sums.size());
    for (std::size_t k = 0; k < p_; ++k) {
      ColumnNoise& column = noise_.columns[k];
      const double factor = fit_dependence({&sums[k * kinds], kinds}, most, cost_, column);
      if (column.correlation > 0) noise_.deviance += cost_;
      for (std::size_t n = 0; n < kinds; ++n) {
        const auto [slope, variance] = Conditional(column.correlation, static_cast<double>(n));
        filters[k * kinds + n] = {slope, 1 / std::sqrt(factor * variance)};
        predicted_ -= sums[k * kinds + n].count * std::log(factor * variance);
      }
    }
    if (!noise_.is_dependent()) return;
    for_each_value([&](std::size_t node, std::size_t k, double& value) {
      const Predictors before = predictors(node, k);
      const auto [slope, scale] = filters[k * kinds + before.count];
      value = scale * (value - slope * before.sum);
    });
  }

  void decorrelate_columns() {
    // With fewer units than this per column, a correlation matrix does not repay its cost.
    constexpr double kUnitsPerColumn = 5;
    const auto p = static_cast<Eigen::Index>(p_);
    if (p_ == 1 || !is_overdispersed_ || problem_.units() < kUnitsPerColumn * static_cast<double>(p_) ||
        comm_.any(std::ranges::count(information_.values(), 0) > 0))
      return;
    Eigen::Map<Eigen::MatrixXd> values(values_[0], p, static_cast<Eigen::Index>(nodes_));
    const Eigen::Map<const Eigen::VectorXd> weights(weights_.data(), std::ssize(weights_));
    Eigen::MatrixXd products = weights_.empty() ? Eigen::MatrixXd(values * values.transpose())
                                                : values * weights.asDiagonal() * values.transpose();
    comm_.sum(std::span(products.data(), p_ * p_));
    const Eigen::VectorXd scales = products.diagonal().cwiseSqrt().cwiseInverse();
    const Eigen::LLT<Eigen::MatrixXd> factors(scales.asDiagonal() * products * scales.asDiagonal());
    const double log_determinant = 2 * problem_.units() * factors.matrixLLT().diagonal().array().log().sum();
    const double change = log_determinant + cost_ * static_cast<double>(p_ * (p_ - 1)) / 2;
    if (factors.info() != Eigen::Success || !(change < 0)) return;
    noise_.deviance += change;
    factors.matrixL().solveInPlace(values);
    noise_.whitener = Matrix(p_, p_);
    Eigen::Map<Eigen::MatrixXd>(noise_.whitener[0], p, p) =
        factors.matrixL().solve(Eigen::MatrixXd::Identity(p, p)).transpose();
  }

  void add_tails(Tails tails) {
    using Bins = LogBins<3, 64>;
    std::vector<TailSums> bins(Bins::kCount);
    std::vector<double> by_values(p_ + 1);
    const auto sums_of = [&](std::size_t node) {
      const auto missing =
          static_cast<std::size_t>(std::count(information_[node], information_[node + 1], 0));
      return std::pair(dot(values_[node], values_[node], p_), p_ - missing);
    };
    noise_.squares.resize(nodes_);
    for (std::size_t node = 0; node < nodes_; ++node) {
      const auto [squares, count] = sums_of(node);
      if (count == 0) continue;
      TailSums& bin = bins[Bins::of(squares)];
      bin.count += 1;
      bin.values += static_cast<double>(count);
      bin.squares += squares;
      by_values[count] += 1;
      noise_.squares[node] = static_cast<float>(squares / static_cast<double>(count));
    }
    sum_over_ranks(comm_, bins);
    comm_.sum(by_values);
    if (!is_overdispersed_) {
      // The deviance of discrete data cannot fall below 0, as that of normal residuals can. For yes-or-no
      // answers, this is close to the deviance of a Markov chain.
      double squares = 0;
      for (const TailSums& bin : bins) squares += bin.squares;
      if (squares > 0) noise_.deviance += squares * std::exp(-predicted_ / squares);
      return;
    }
    noise_.deviance -= predicted_;
    noise_.deviance += fit_tails(
        bins, by_values,
        problem_.variance / noise_.mean(&ColumnNoise::constant) / noise_.mean(&ColumnNoise::innovation),
        tails == Tails::any ? cost_ : std::numeric_limits<double>::infinity(), noise_);
    for (std::size_t node = 0; noise_.has_tails() && node < nodes_; ++node) {
      const auto [squares, count] = sums_of(node);
      noise_.weights.push_back((noise_.freedom + static_cast<double>(count)) /
                               (noise_.freedom + squares / noise_.scale));
    }
  }

  template <class Visit>
  void for_each_value(Visit visit) {
    with_size(p_, [&](auto p) {
      for (std::size_t node = 0; node < nodes_; ++node) {
        for (std::size_t k = 0; k < p; ++k) {
          if (information_[node][k] > 0) visit(node, k, values_[node][k]);
        }
      }
    });
  }
  [[nodiscard]] double weight(std::size_t node) const { return value_or(weights_, node, 1); }
  [[nodiscard]] bool is_weighted() const { return comm_.any(!weights_.empty()); }

  const NoiseProblem& given_;
  const RegionProblem& problem_;
  const Communicator& comm_;
  Matrix values_;
  Matrix information_;
  const std::vector<double>& weights_;
  std::size_t nodes_;
  std::size_t p_;
  double cost_;
  bool is_overdispersed_;
  double predicted_ = 0;  // What the predictions take off the deviance of normal residuals.
  Noise noise_;
};

/// A whole series as one random walk, if it can be one. Its steps are normal, or a jump would pass for an
/// outlier among them.
std::optional<Noise> fit_random_walk(const NoiseProblem& problem, const Residuals& residuals, double cost) {
  if (!problem.regions.is_chain || problem.count > 1) return std::nullopt;
  const double units = problem.regions.units();
  const std::vector<double> no_weights;
  const NoiseProblem unweighted{problem.regions, problem.predecessors, problem.labels,
                                problem.count,   no_weights,           problem.local_variances};
  Noise walk = NoiseFit(unweighted, residuals, cost).run(1 - 1 / units, Tails::normal);
  // The variance of m values of a walk is about m/6 times that of a step, and over m times in one walk of
  // 500. A series that spreads further has a trend or a break.
  if (std::ranges::min(walk.columns, {}, &ColumnNoise::innovation).innovation * units < 1)
    return std::nullopt;
  walk.is_random_walk = true;
  return walk;
}

}  // namespace

bool Noise::is_like(const Noise& other) const {
  // Weights within this factor of each other lead to the same proposals.
  constexpr double kAlike = 1.5;
  if (has_tails() || has_trend() || has_unit_effect() || other.has_unit_effect() ||
      whitener.rows() + other.whitener.rows() > 0)
    return false;
  std::vector<double> ratios;
  ratios.reserve(columns.size());
  for (std::size_t k = 0; k < columns.size(); ++k) {
    ratios.push_back(columns[k].typical * columns[k].innovation /
                     (other.columns[k].typical * other.columns[k].innovation));
  }
  return std::ranges::max(ratios) < kAlike * std::ranges::min(ratios);
}

double Noise::mean(double ColumnNoise::*field) const {
  double sum = 0;
  for (const ColumnNoise& column : columns) sum += column.*field;
  return sum / static_cast<double>(columns.size());
}

std::string Noise::describe() const {
  std::string words = is_dependent() ? "dependent neighbours" : "independent noise";
  if (is_random_walk) words = "random walk";
  if (has_trend()) words += " + trend";
  if (has_unit_effect()) words += " + unit effects";
  if (whitener.rows() > 0) words += " + correlated columns";
  if (has_tails()) words += " + heavy tails";
  return words;
}

Noise fit_noise(const NoiseProblem& problem, Residuals residuals) {
  // Slow change is a trend or a long memory, but not both, for a line would fit any stretch of a random walk.
  constexpr double kMostCorrelationAroundTrend = 0.5;
  const double units = problem.regions.units();
  const double cost = std::log(units);
  // A trend or a walk costs as much as a break, so that the likelihood alone decides between them and a step.
  const double break_cost = problem.regions.rules.per_region;
  std::optional<Trend> trend = fit_trend(problem, residuals, break_cost);
  std::optional<Noise> walk = fit_random_walk(problem, residuals, cost);
  // Noise that remembers more than about √n units cannot be told from a change of level.
  const double most_correlation = std::max(1 - 1 / std::sqrt(units), kMostCorrelationAroundTrend);
  Noise best = NoiseFit(problem, std::move(residuals), cost).run(most_correlation);
  const auto offer = [&](Noise noise) {
    noise.deviance += break_cost;
    if (noise.deviance < best.deviance) best = std::move(noise);
  };
  if (walk) offer(std::move(*walk));
  if (trend) {
    Noise sloped = NoiseFit(problem, std::move(trend->residuals), cost).run(kMostCorrelationAroundTrend);
    sloped.trend = std::move(trend->slopes);
    offer(std::move(sloped));
  }
  return best;
}

}  // namespace pairfuse
