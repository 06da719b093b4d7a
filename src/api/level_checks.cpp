#include "api/level_checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/names.hpp"
#include "base/vectors.hpp"
#include "model/dense.hpp"
#include "model/responses.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

/// The conditional logit is a sum over whole numbers of successes, and has no term for each row to weigh.
void check_successes(const Rows& rows, const Ownership& units) {
  constexpr double kRounding = 1e-6;
  const auto is_whole = [](double value) { return std::abs(value - std::round(value)) <= kRounding; };
  constexpr double kMostTrials = 1e9;
  for (std::size_t unit = 0; unit < rows.units(); ++unit) {
    double common = 0;
    for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row) {
      if (!has_weight(rows, row)) continue;
      const double trials = value_or(rows.trials, row, 1);
      if (!is_whole(rows.y[row][0]) || trials != std::round(trials) || trials > kMostTrials) {
        throw UnitError(
            {units.global(unit)},
            fmt::format(
                "it has {} successes in {} trials, but --intercept unit needs whole numbers, up to {:g}",
                rows.y[row][0], trials, kMostTrials));
      }
      const double weight = value_or(rows.weights, row, 1);
      if (common > 0 && weight != common) {
        throw UnitError(
            {units.global(unit)},
            "its rows differ in weight, but the conditional logit of --intercept unit can weigh only "
            "whole units");
      }
      common = weight;
    }
  }
}

/// Over the rows that the loss depends on, the products of the covariates less those of their unit's first.
/// The last entry counts such rows.
std::vector<double> products_within(const Rows& rows, const std::vector<float>& variances) {
  const std::size_t p = rows.x.columns();
  const std::size_t width = p + rows.z.columns();
  const auto value = [&](std::size_t row, std::size_t k) {
    return k < p ? rows.x[row][k] : rows.z[row][k - p];
  };
  // A difference below this share of the values is their rounding.
  constexpr double kRounding = 1e-13;
  std::vector<double> gram(width * width + 1);
  std::vector<double> differences(width);
  for (std::size_t unit = 0; unit < rows.units(); ++unit) {
    std::optional<std::size_t> base;
    for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row) {
      if (variances[row] == 0) continue;
      base = base.value_or(row);
      for (std::size_t k = 0; k < width; ++k) {
        const double difference = value(row, k) - value(*base, k);
        differences[k] = std::abs(difference) > kRounding * std::abs(value(row, k)) ? difference : 0;
      }
      for (std::size_t k = 0; k < width; ++k)
        add_scaled(&gram[k * width], differences[k], differences.data(), width);
      ++gram.back();
    }
  }
  return gram;
}

}  // namespace

void check_free_levels(const Communicator& comm, const Ownership& units, const ModelType& model,
                       const Problem& problem) {
  const Rows& rows = problem.rows;
  const std::string_view levels = model.has_status ? "the units' baselines" : "the unit intercepts";
  if (rows.x.columns() == 0)
    throw InputError(
        fmt::format("{} take no part in the grouping, so give a covariate in --varying", levels));
  if (model.has_trials) comm.together([&] { check_successes(rows, units); });
  std::vector<double> gram = products_within(rows, Responses(rows, model.family).variances_at_origin());
  comm.sum(gram);
  if (gram.back() == 0) {
    throw InputError(fmt::format(
        "{} leave nothing to fit, since no unit has {}; --unit says which rows belong together", levels,
        model.has_status ? "an event while another of its rows is at risk"
                         : "two rows that say how its outcome varies"));
  }
  gram.pop_back();
  std::vector<std::string> names = problem.x_names;
  names.insert(names.end(), problem.z_names.begin(), problem.z_names.end());
  std::vector<double> diagonal(names.size());
  for (std::size_t k = 0; k < names.size(); ++k) diagonal[k] = gram[k * names.size() + k];
  const std::vector<std::size_t> dependent = dependent_columns(gram, diagonal);
  if (dependent.empty()) return;
  throw InputError(
      fmt::format("covariate {} {}, so {} absorb it; leave it out", in_quotes(names[dependent[0]]),
                  diagonal[dependent[0]] == 0 ? "does not change within any unit that informs the fit"
                                              : "changes within units only as the covariates before it do",
                  levels));
}

}  // namespace pairfuse
