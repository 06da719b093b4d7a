#include "select/mixture_fit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/vectors.hpp"
#include "model/exponential.hpp"

namespace pairfuse {

MixtureFit::MixtureFit(const Communicator& comm, const Likelihood& likelihood, std::vector<Local> units,
                       Criterion criterion)
    : comm_(comm),
      likelihood_(likelihood),
      units_(std::move(units)),
      count_(static_cast<double>(comm.count(units_.size()))),
      criterion_(criterion) {}

void MixtureFit::expect(Mixture& mixture) const {
  likelihood_.evaluate(units_, mixture);
  const std::size_t size = mixture.size();
  Matrix& memberships = mixture.memberships = Matrix(units_.size(), size);
  double sum = 0;
  double doubt = 0;
  if (criterion_.is_hard) {
    for (std::size_t k = 0; k < units_.size(); ++k) {
      const double* best = std::min_element(mixture.costs[k], mixture.costs[k + 1]);
      memberships[k][best - mixture.costs[k]] = 1;
      sum -= *best;
    }
  } else {
    std::vector<double> log_shares = mixture.shares;
    for (double& share : log_shares) share = std::log(std::max(share, 1e-300));
    for (std::size_t k = 0; k < units_.size(); ++k)
      std::transform(log_shares.begin(), log_shares.end(), mixture.costs[k], memberships[k], std::minus<>());
    sum = log_sum_exp_of_rows(memberships.values(), size);
    for (std::size_t k = 0; k < units_.size(); ++k) doubt += 1 - dot(memberships[k], memberships[k], size);
  }
  mixture.deviance = -2 * comm_.sum(sum);
  mixture.doubt = comm_.sum(doubt);
}

void MixtureFit::maximise(Mixture& mixture) const {
  mixture.shares.assign(mixture.size(), 0);
  for (std::size_t k = 0; k < units_.size(); ++k)
    add_scaled(mixture.shares.data(), 1, mixture.memberships[k], mixture.size());
  comm_.sum(mixture.shares);
  const double total = std::max(std::reduce(mixture.shares.begin(), mixture.shares.end()), 1e-300);
  for (double& share : mixture.shares) share /= total;
  likelihood_.update(units_, mixture);
}

void MixtureFit::improve(Mixture& mixture, int steps) const {
  const double settled = 0.02 + 2e-5 * count_;
  expect(mixture);
  for (int step = 0; step < steps; ++step) {
    const double before = mixture.deviance;
    maximise(mixture);
    expect(mixture);
    if (std::abs(before - mixture.deviance) < settled) return;
  }
}

void MixtureFit::fit_labels(Mixture& mixture, const std::vector<Local>& labels, int steps) const {
  for (int step = 0; step < steps; ++step) {
    likelihood_.prepare_update(units_, mixture);
    mixture.memberships = Matrix(units_.size(), mixture.size());
    for (std::size_t k = 0; k < labels.size(); ++k) {
      if (labels[k] != kNoLocal) mixture.memberships[k][labels[k]] = 1;
    }
    maximise(mixture);
  }
}

void MixtureFit::drop_small(Mixture& mixture, double least_size, int steps) const {
  while (mixture.size() > 1) {
    const std::vector<double> counts = sizes(mixture);
    const auto smallest = std::ranges::min_element(counts);
    if (*smallest >= least_size) return;
    mixture = without(mixture, smallest - counts.begin());
    improve(mixture, steps);
  }
}

double MixtureFit::score(const Mixture& mixture) const {
  const auto size = static_cast<double>(mixture.size());
  const double parameters = size * static_cast<double>(mixture.centres.columns()) +
                            (criterion_.is_hard ? 0 : size - 1) + likelihood_.scatter_parameters(mixture);
  // Overlapping clusters can make up for any small fault of the model, so overlap has a price, as in the ICL.
  constexpr double kPerDoubt = 0.6;
  const double score = mixture.deviance + kPerDoubt * mixture.doubt + criterion_.per_parameter * parameters;
  return std::isfinite(score) ? score : std::numeric_limits<double>::max();
}

std::vector<Local> MixtureFit::labels(const Mixture& mixture) {
  std::vector<Local> labels(mixture.memberships.rows());
  for (std::size_t k = 0; k < labels.size(); ++k) {
    labels[k] = static_cast<Local>(std::max_element(mixture.memberships[k], mixture.memberships[k + 1]) -
                                   mixture.memberships[k]);
  }
  return labels;
}

std::vector<double> MixtureFit::sizes(const Mixture& mixture) const {
  std::vector<double> counts(mixture.size());
  for (const Local label : labels(mixture)) ++counts[label];
  comm_.sum(counts);
  return counts;
}

Mixture one_cluster(const Communicator& comm, const Ownership& nodes, const Shape& shape,
                    const Point& pooled) {
  Mixture mixture;
  mixture.centres = Matrix(1, shape.p);
  if (nodes.owns(0)) copy_row(mixture.centres[0], pooled.beta[0], shape.p);
  comm.sum(mixture.centres.values());
  mixture.shares = {1};
  mixture.shared = pooled.shared;
  return mixture;
}

std::vector<Local> assign_all(const Communicator& comm, const Likelihood& likelihood, std::size_t units,
                              const Mixture& mixture) {
  std::vector<Local> all(units);
  std::iota(all.begin(), all.end(), 0);
  Mixture whole = parameters_of(mixture);
  MixtureFit(comm, likelihood, std::move(all), {}).expect(whole);
  return MixtureFit::labels(whole);
}

Mixture parameters_of(const Mixture& mixture) {
  return {mixture.centres,
          mixture.shares,
          mixture.shared,
          mixture.is_loose,
          mixture.dispersion,
          mixture.unit_effect,
          mixture.is_on_roots,
          mixture.whitener,
          {},
          {},
          0,
          0,
          {}};
}

Mixture without(const Mixture& mixture, std::size_t cluster) {
  Mixture rest = parameters_of(mixture);
  const std::size_t p = mixture.centres.columns();
  std::vector<double> values = mixture.centres.values();
  const auto first = values.begin() + static_cast<std::ptrdiff_t>(cluster * p);
  values.erase(first, first + static_cast<std::ptrdiff_t>(p));
  rest.centres = Matrix(mixture.size() - 1, p, std::move(values));
  rest.shares.erase(rest.shares.begin() + static_cast<std::ptrdiff_t>(cluster));
  const double total = std::reduce(rest.shares.begin(), rest.shares.end());
  for (double& share : rest.shares) share = total > 0 ? share / total : 1 / static_cast<double>(rest.size());
  return rest;
}

}  // namespace pairfuse
