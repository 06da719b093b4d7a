#include "select/inference/correlation_estimate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/random.hpp"
#include "base/vectors.hpp"
#include "pairfuse/error.hpp"
#include "select/criteria/scores.hpp"
#include "select/search.hpp"
#include "solver/estimates.hpp"
#include "solver/newton.hpp"

namespace pairfuse {
namespace {

// An estimate stays this far inside the range in which R can be inverted.
constexpr double kMargin = 0.99;

bool is_exchangeable(const Regression& model) {
  return model.correlation().kind == WorkingCorrelation::Kind::exchangeable;
}

/// How many of this rank's successive rows are each time apart.
std::map<double, double> count_gaps(const Regression& model) {
  std::map<double, double> counts;
  for (std::size_t unit = 0; unit < model.units(); ++unit) {
    const std::span<const double> times = model.times(unit);
    for (std::size_t row = 1; row < times.size(); ++row) ++counts[times[row] - times[row - 1]];
  }
  return counts;
}

/// R is positive definite for values above this, and for 0.
double lower_limit(const Communicator& comm, const Regression& model) {
  if (!is_exchangeable(model)) {
    return comm.any(std::ranges::any_of(count_gaps(model),
                                        [](const auto& gap) { return gap.first != std::floor(gap.first); }))
               ? 0
               : -1;
  }
  std::size_t longest = 2;
  for (std::size_t unit = 0; unit < model.units(); ++unit)
    longest = std::max(longest, model.times(unit).size());
  return -1 / (comm.max(static_cast<double>(longest)) - 1);
}

/// The r with Σ r^gap = `products` over successive rows, by bisection.
double match_ar1(const Communicator& comm, const Regression& model, double products) {
  const std::map<double, double> gaps = count_gaps(model);
  const double shortest =
      comm.min(gaps.empty() ? std::numeric_limits<double>::infinity() : gaps.begin()->first);
  // The unknown is the correlation across the shortest gap, whatever the unit of time.
  const bool may_be_negative = lower_limit(comm, model) < 0 && shortest == 1;
  double low = products < 0 && may_be_negative ? -kMargin : 0;
  double high = products < 0 ? 0 : kMargin;
  for (int step = 0; step < 50; ++step) {
    const double middle = (low + high) / 2;
    double expected = 0;
    for (const auto& [gap, count] : gaps) expected += count * std::pow(middle, gap / shortest);
    (comm.sum(expected) > products ? high : low) = middle;
  }
  const double per_time = std::pow(low, 1 / shortest);
  // An underflow would pass for independence, which is harmless only if the rows are next to independent.
  constexpr double kNegligible = 0.01;
  if (low > kNegligible && !std::isnormal(per_time)) {
    throw InputError(
        fmt::format("--correlation ar1: rows {:.3g} apart in time have a correlation of {:.2f}, which "
                    "underflows over a time of 1; give --time in a smaller unit",
                    shortest, low));
  }
  return per_time;
}

}  // namespace

double estimate_correlation(const Communicator& comm, const Regression& model, const Point& at) {
  struct {
    double squares = 0;
    double rows = 0;
    double products = 0;
    double pairs = 0;
  } sums;
  for (std::size_t unit = 0; unit < model.units(); ++unit) {
    const std::span<const double> residuals = model.pearson_residuals(unit, at.beta[unit], at.shared.data());
    if (residuals.empty()) continue;
    const auto rows = static_cast<double>(residuals.size());
    const double squares = dot(residuals.data(), residuals.data(), residuals.size());
    const double total = std::reduce(residuals.begin(), residuals.end());
    sums.squares += squares;
    sums.rows += rows;
    sums.products += is_exchangeable(model)
                         ? (total * total - squares) / 2
                         : dot(residuals.data(), residuals.data() + 1, residuals.size() - 1);
    sums.pairs += rows * (rows - 1) / 2;
  }
  comm.sum_fields(sums);
  if (sums.pairs == 0 || sums.squares == 0) return 0;
  const double products = sums.products / (sums.squares / sums.rows);
  if (!is_exchangeable(model)) return match_ar1(comm, model, products);
  return std::clamp(products / sums.pairs, 0.9 * lower_limit(comm, model), kMargin);
}

double pilot_correlation(const Ownership& nodes, const Communicator& comm, const Regression& model,
                         const Point& own, const std::vector<Global>& unit_of_node, const Options& options) {
  constexpr double kPilotUnits = 1000;
  Point at = pooled_fit(comm, nodes, model);
  const double variance = Scorer(comm, model, own, std::nullopt).variance();
  if (variance == 0) return estimate_correlation(comm, model, at);
  const Point estimates = shrunken_fits(comm, model, at);
  const std::unique_ptr<Likelihood> likelihood =
      loss_likelihood(comm, model, {own, variance}, options.intercept == "varying");
  std::vector<Local> sample;
  for (Local node = 0; node < model.units(); ++node) {
    if (lot_of(options.seed, unit_of_node[node]) * static_cast<double>(nodes.total()) < kPilotUnits)
      sample.push_back(node);
  }
  const MixtureFit fit(comm, *likelihood, std::move(sample),
                       {false, std::log(std::clamp(static_cast<double>(nodes.total()), 8.0, kPilotUnits))});
  Search search(fit, estimates.beta, 5);
  Mixture mixture = one_cluster(comm, nodes, model.shape(), at);
  mixture.is_loose = true;
  search.offer(std::move(mixture));
  search.explore();

  const std::vector<Local> labels = assign_all(comm, *likelihood, model.units(), search.best());
  const Partition groups = partition_by_label(comm, nodes, {labels.begin(), labels.end()});
  minimise(comm, model, &groups, at);
  return estimate_correlation(comm, model, at);
}

void require_valid_correlation(const Communicator& comm, const Regression& model, double value) {
  const double limit = lower_limit(comm, model);
  if (value < 1 && (value > limit || value == 0)) return;
  throw InputError(fmt::format(
      "--correlation-value: {} is no correlation for these rows; it must lie between {:.6g} and 1", value,
      limit));
}

}  // namespace pairfuse
