#include "select/inference/estimate_flags.hpp"

#include <algorithm>

#include "pairfuse/result.hpp"

namespace pairfuse {
namespace {

/// A direction with less than this share of its columns' information has none, as in the test for collinear
/// covariates.
constexpr double kLeastInformation = 1e-10;
/// An estimate with the information of fewer events than this is on its way to infinity.
constexpr double kLeastEvents = 1e-4;

/// Which estimates have a part in the null space of the information. Their variance hangs on the damping.
std::vector<bool> find_singular(const Quadratic& sums, const std::vector<double>& variances,
                                const ModelVariances& find_variances) {
  // Where a diagonal entry is 0, the forms give a variance of 0 or one beyond this.
  constexpr double kInfinite = 1e100;
  const std::vector<double> damped = find_variances(sums, kLeastInformation);
  std::vector<bool> singular(variances.size());
  for (std::size_t k = 0; k < singular.size(); ++k)
    singular[k] = !(variances[k] < 2 * damped[k] && damped[k] < 2 * variances[k] && variances[k] < kInfinite);
  return singular;
}

/// Each estimate's information, counted in events: rows with a curvature of 1 and covariates of typical size.
std::vector<double> count_events(const Refit& refit, const std::vector<double>& variances) {
  const auto [p, q, form] = refit.shape();
  // Only the columns of x may have been left unscaled.
  const Matrix& x = refit.rows.x;
  std::vector<double> squares(x.columns());
  for (std::size_t unit = 0; unit < refit.rows.units() && x.columns() > 0; ++unit) {
    const std::size_t first = refit.rows.first(unit);
    // Under a free level, only differences within the unit count.
    const double level = refit.model.traits().couples_rows ? 1 : 0;
    for (std::size_t row = first; row < refit.rows.first(unit + 1); ++row) {
      for (std::size_t k = 0; k < p; ++k) squares[k] += std::pow(x[row][k] - level * x[first][k], 2);
    }
  }
  refit.comm.sum(squares);
  const auto rows = static_cast<double>(refit.comm.count(x.rows()));
  const double weight = refit.mean_weight();
  std::vector<double> of_one_event(p + q);
  for (std::size_t term = 0; term < p + q; ++term) {
    const std::vector<double> weights = refit.design.combination(term);
    for (std::size_t k = 0; k < p + q; ++k)
      of_one_event[term] += weights[k] * weights[k] * (k < squares.size() ? rows / squares[k] : 1) / weight;
  }
  std::vector<double> events(variances.size());
  for (std::size_t k = 0; k < events.size(); ++k) events[k] = of_one_event[refit.term_of(k)] / variances[k];
  return events;
}

/// Per part, and then for the shared terms: 1 if a row that bears on them may have lost its information.
std::vector<std::uint8_t> find_exposed(const Refit& refit) {
  const auto for_all = [&](bool value) {
    return std::vector<std::uint8_t>(refit.clusters().parts + 1, value);
  };
  // Without covariates, nothing else can take the information away.
  if (refit.model.regression() == nullptr) return for_all(true);
  std::vector<std::uint8_t> vanished = find_vanished(refit.model, refit.members, refit.estimate);
  return refit.shape().q > 0 ? for_all(refit.comm.any(std::ranges::count(vanished, 1) > 0)) : vanished;
}

}  // namespace

std::vector<std::uint8_t> find_vanished(const Model& model, const Members& members, const Grouped& estimate) {
  const Partition& clusters = estimate.clusters;
  std::vector<std::uint8_t> vanished(clusters.parts);
  for (std::size_t member = 0; member < clusters.part_of.size() && !model.traits().is_on_residuals();
       ++member) {
    const Local part = clusters.part_of[member];
    if (vanished[part] == 0)
      vanished[part] =
          model.is_unbounded(members.node(member), estimate.coefficients[part], estimate.shared.data());
  }
  clusters.groups.combine(vanished, 1, std::bit_or<>());
  return vanished;
}

std::vector<std::uint8_t> find_estimate_flags(const Refit& refit, const Quadratic& sums,
                                              const std::vector<double>& variances,
                                              const ModelVariances& find_variances) {
  const std::vector<bool> singular = find_singular(sums, variances, find_variances);
  std::vector<std::uint8_t> flags(singular.size());
  for (std::size_t k = 0; k < flags.size(); ++k) flags[k] = singular[k] ? kUndetermined : 0;
  if (refit.model.traits().is_on_residuals()) return flags;

  // What the design leaves open is open at any point, and at the origin no probability has vanished.
  std::vector<bool> always_singular(singular.size());
  if (refit.comm.any(std::ranges::count(flags, kUndetermined) > 0)) {
    const Quadratic at_origin = sum_expansions(refit, true);
    always_singular = find_singular(at_origin, find_variances(at_origin, 0), find_variances);
  }
  const std::vector<double> events = count_events(refit, variances);
  const std::vector<std::uint8_t> exposed = find_exposed(refit);
  for (std::size_t k = 0; k < flags.size(); ++k) {
    const bool has_lost_information = !always_singular[k] && (singular[k] || events[k] < kLeastEvents);
    if (has_lost_information && exposed[std::min(k / refit.shape().p, refit.clusters().parts)] != 0)
      flags[k] = kUnbounded;
  }
  return flags;
}

void clear_supported_flags(const Refit& weighted, const std::vector<double>& variances,
                           std::vector<std::uint8_t>& flags) {
  const std::vector<double> events = count_events(weighted, variances);
  for (std::size_t k = 0; k < flags.size(); ++k) {
    if (flags[k] == kUnbounded && events[k] >= 1) flags[k] = 0;
  }
}

}  // namespace pairfuse
