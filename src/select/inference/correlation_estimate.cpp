#include "select/inference/correlation_estimate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/vectors.hpp"
#include "pairfuse/error.hpp"
#include "solver/newton.hpp"

namespace pairfuse {
namespace {

// An estimate stays this far inside the range in which R can be inverted.
constexpr double kMargin = 0.99;
// Near the least exchangeable correlation, the longest unit would take all the weight.
constexpr double kNegativeMargin = 0.9;
// Rows come at a regular step if each gap is this near a whole number of steps, as calendar months are.
constexpr double kStepTolerance = 0.2;

bool is_exchangeable(const Regression& model) {
  return model.correlation().kind == WorkingCorrelation::Kind::exchangeable;
}

/// R is positive definite for values above this, and for 0.
double lower_limit(const Communicator& comm, const Regression& model) {
  if (!is_exchangeable(model)) return model.correlation().step > 0 ? -1 : 0;
  std::size_t longest = 2;
  for (std::size_t unit = 0; unit < model.units(); ++unit)
    longest = std::max(longest, model.times(unit).size());
  return -1 / (comm.max(static_cast<double>(longest)) - 1);
}

/// The weight of this rank's successive rows that are each time apart.
using Gaps = std::map<double, double>;

void add_gaps(std::span<const double> times, double weight, Gaps& gaps) {
  for (std::size_t row = 1; row < times.size(); ++row) gaps[times[row] - times[row - 1]] += weight;
}

double shortest_gap(const Communicator& comm, const Gaps& gaps) {
  return comm.min(gaps.empty() ? std::numeric_limits<double>::infinity() : gaps.begin()->first);
}

/// The r whose correlations of successive rows sum to `products`, by bisection.
double match_ar1(const Communicator& comm, const WorkingCorrelation& correlation, const Gaps& gaps,
                 double products) {
  // The unknown is the correlation across the shortest gap, whatever the unit of time.
  const double shortest = shortest_gap(comm, gaps);
  WorkingCorrelation trial{correlation.kind, 0, correlation.step / shortest};
  double low = products < 0 && trial.step >= 1 - kStepTolerance ? -kMargin : 0;
  double high = products < 0 ? 0 : kMargin;
  for (int digit = 0; digit < std::numeric_limits<double>::digits; ++digit) {
    trial.value = (low + high) / 2;
    double expected = 0;
    for (const auto& [gap, weight] : gaps) expected += weight * trial.across(gap / shortest);
    (comm.sum(expected) > products ? high : low) = trial.value;
  }
  const double per_time = std::copysign(std::pow(std::abs(low), 1 / shortest), low);
  // An underflow would pass for independence, which is harmless only if the rows are next to independent.
  constexpr double kNegligible = 0.01;
  if (std::abs(low) > kNegligible && !std::isnormal(per_time)) {
    throw InputError(
        fmt::format("--correlation ar1: rows {:.3g} apart in time have a correlation of {:.2f}, which "
                    "underflows over a time of 1; give --time in a smaller unit",
                    shortest, low));
  }
  return per_time;
}

}  // namespace

double find_time_step(const Communicator& comm, const Rows& rows) {
  if (!comm.any(!rows.time.empty())) return 1;
  Gaps gaps;
  for (std::size_t unit = 0; unit < rows.units(); ++unit)
    add_gaps({rows.time.data() + rows.first(unit), rows.time.data() + rows.first(unit + 1)}, 1, gaps);
  const double shortest = shortest_gap(comm, gaps);
  double total = 0;
  double count = 0;
  for (const auto& [gap, weight] : gaps) {
    if (std::round(gap / shortest) != 1) break;
    total += weight * gap;
    count += weight;
  }
  count = comm.sum(count);
  const double mean = count > 0 ? comm.sum(total) / count : 1;
  const auto divides_gaps = [&](double step, double tolerance) {
    return comm.all(std::ranges::all_of(gaps, [&](const auto& gap) {
      return std::abs(std::remainder(gap.first, step)) <= tolerance * step;
    }));
  };
  if (divides_gaps(mean, kStepTolerance)) return mean;
  return divides_gaps(1, 0) ? 1 : 0;
}

double estimate_correlation(const Communicator& comm, const Regression& model, const Point& at,
                            const Members& members) {
  struct {
    double squares = 0;
    double rows = 0;
    double products = 0;
    double pairs = 0;
  } sums;
  Gaps gaps;
  for (std::size_t member = 0; member < std::max(model.units(), members.nodes.size()); ++member) {
    const std::size_t unit = members.node(member);
    const double weight = members.weight(member);
    const std::span<const double> residuals =
        model.pearson_residuals(unit, at.beta[member], at.shared.data());
    if (residuals.empty()) continue;
    const auto rows = static_cast<double>(residuals.size());
    const double squares = dot(residuals.data(), residuals.data(), residuals.size());
    const double total = std::reduce(residuals.begin(), residuals.end());
    sums.squares += weight * squares;
    sums.rows += weight * rows;
    sums.pairs += weight * rows * (rows - 1) / 2;
    if (is_exchangeable(model)) {
      sums.products += weight * (total * total - squares) / 2;
    } else {
      sums.products += weight * dot(residuals.data(), residuals.data() + 1, residuals.size() - 1);
      add_gaps(model.times(unit), weight, gaps);
    }
  }
  comm.sum_fields(sums);
  if (sums.pairs == 0 || sums.squares == 0) return 0;
  const double products = sums.products / (sums.squares / sums.rows);
  if (!is_exchangeable(model)) return match_ar1(comm, model.correlation(), gaps, products);
  return std::clamp(products / sums.pairs, kNegativeMargin * lower_limit(comm, model), kMargin);
}

double pilot_correlation(const Ownership& nodes, const Communicator& comm, const Regression& model,
                         const std::vector<Local>& labels, Point at) {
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
