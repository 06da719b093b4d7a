#include "select/regions/noise.hpp"

#include <Eigen/Cholesky>
#include <cmath>

#include "base/rows.hpp"
#include "base/vectors.hpp"
#include "select/regions/log_bins.hpp"
#include "select/regions/noise_terms.hpp"

namespace pairfuse {
namespace {

template <class Sums>
void sum_over_ranks(const Communicator& comm, std::vector<Sums>& sums) {
  comm.sum(std::span(reinterpret_cast<double*>(sums.data()), sums.size() * sizeof(Sums) / sizeof(double)));
}

/// Takes the residuals, term by term, to innovations that are independent and alike.
class NoiseFit {
 public:
  NoiseFit(const RegionProblem& problem, Residuals residuals, const std::vector<double>& weights)
      : problem_(problem),
        comm_(problem.comm()),
        values_(std::move(residuals.values)),
        information_(std::move(residuals.information)),
        weights_(weights),
        nodes_(values_.rows()),
        p_(values_.columns()),
        cost_(std::log(problem.units())),
        is_overdispersed_(residuals.is_overdispersed) {
    noise_.columns.resize(p_);
    noise_.deviance = residuals.rest;
  }

  void divide_by_variances() {
    if (!is_overdispersed_) return;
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
  void centre(const std::vector<Local>& labels, std::size_t regions) {
    Matrix sums(regions, 2 * p_);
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

  void subtract_predictions(const Predecessors& predecessors) {
    const LocalGraph& graph = problem_.graph;
    const std::vector<double> extended = graph.with_ghosts(values_.values(), p_);
    const std::vector<double> weights = is_weighted() ? graph.with_ghosts(weights_) : weights_;

    const auto sum_before = [&](std::size_t node, std::size_t k) {
      double sum = 0;
      for (const Local other : predecessors[node]) sum += extended[other * p_ + k];
      return sum;
    };
    const std::size_t kinds = predecessors.most() + 1;
    std::vector<DependenceSums> sums(p_ * kinds);
    for_each_value([&](std::size_t node, std::size_t k, double value) {
      // An outlier would hide the dependence as a predictor too.
      double least = weight(node);
      if (!weights.empty()) {
        for (const Local other : predecessors[node]) least = std::min(least, weights[other]);
      }
      const double before = sum_before(node, k);
      DependenceSums& sum = sums[k * kinds + predecessors[node].size()];
      sum.count += 1;
      sum.weight += least;
      sum.ee += least * value * value;
      sum.es += least * value * before;
      sum.ss += least * before * before;
    });
    sum_over_ranks(comm_, sums);
    // Noise that remembers more than about √n units cannot be told from a change of level.
    const double most = 1 - std::min(1 / std::sqrt(problem_.units()), 0.5);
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
    if (noise_.mean(&ColumnNoise::correlation) == 0) return;
    for_each_value([&](std::size_t node, std::size_t k, double& value) {
      const auto [slope, scale] = filters[k * kinds + predecessors[node].size()];
      value = scale * (value - slope * sum_before(node, k));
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

  Noise with_tails() && {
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
      return std::move(noise_);
    }
    noise_.deviance -= predicted_;
    noise_.deviance += fit_tails(
        bins, by_values,
        problem_.variance / noise_.mean(&ColumnNoise::constant) / noise_.mean(&ColumnNoise::innovation),
        cost_, noise_);
    for (std::size_t node = 0; noise_.has_tails() && node < nodes_; ++node) {
      const auto [squares, count] = sums_of(node);
      noise_.weights.push_back((noise_.freedom + static_cast<double>(count)) /
                               (noise_.freedom + squares / noise_.scale));
    }
    return std::move(noise_);
  }

 private:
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

}  // namespace

bool Noise::has_unit_effect() const { return mean(&ColumnNoise::slope) > 0; }

bool Noise::is_like(const Noise& other) const {
  constexpr double kAlike = 1.5;
  if (has_tails() || has_unit_effect() || other.has_unit_effect() ||
      whitener.rows() + other.whitener.rows() > 0)
    return false;
  std::vector<double> ratios;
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
  std::string words = mean(&ColumnNoise::correlation) > 0 ? "dependent neighbours" : "independent noise";
  if (has_unit_effect()) words += " + unit effects";
  if (whitener.rows() > 0) words += " + correlated columns";
  if (has_tails()) words += " + heavy tails";
  return words;
}

Predecessors::Predecessors(const RegionProblem& problem) {
  const LocalGraph& graph = problem.graph;
  const auto later_end = [&](std::size_t edge) -> std::size_t {
    const Local from = graph.from()[edge];
    const Local to = graph.to()[edge];
    const Local later = problem.places[from] > problem.places[to] ? from : to;
    return problem.weights[edge] > 0 ? std::min<std::size_t>(later, graph.owned()) : graph.owned();
  };
  const Buckets edges(graph.edges(), graph.owned() + 1, later_end);
  starts_ = edges.starts();
  std::size_t most = 0;
  for (std::size_t node = 0; node < graph.owned(); ++node) {
    most = std::max(most, edges[node].size());
    for (const Local edge : edges[node])
      nodes_.push_back(graph.from()[edge] == node ? graph.to()[edge] : graph.from()[edge]);
  }
  most_ = static_cast<std::size_t>(problem.comm().max(static_cast<double>(most)));
}

Noise fit_noise(const RegionProblem& problem, const Predecessors& predecessors, Residuals residuals,
                const std::vector<double>& weights, const std::vector<Local>& labels, std::size_t regions) {
  NoiseFit fit(problem, std::move(residuals), weights);
  fit.divide_by_variances();
  if (!problem.model.is_quadratic()) fit.centre(labels, regions);
  fit.subtract_predictions(predecessors);
  fit.decorrelate_columns();
  return std::move(fit).with_tails();
}

}  // namespace pairfuse
