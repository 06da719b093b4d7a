#include "frame/encoder.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "base/names.hpp"
#include "base/rows.hpp"
#include "frame/long_counts.hpp"
#include "frame/matrices.hpp"
#include "frame/offsets.hpp"
#include "frame/response.hpp"
#include "frame/times.hpp"

namespace pairfuse {
namespace {

std::vector<double> filled(const Frame& frame, ColumnPlan::Column column) {
  if (!column) return {};
  frame.require_filled(*column, "every row needs one");
  return frame.numbers(*column);
}

std::vector<double> not_negative(const Frame& frame, ColumnPlan::Column column, std::string_view cause) {
  std::vector<double> values = filled(frame, column);
  if (column)
    frame.check(*column, values, [&](double value, std::size_t /*row*/) { return value < 0 ? cause : ""; });
  return values;
}

/// A user who leaves the intercept out may have a column of ones in its place.
bool has_constant(const Frame& frame, const std::vector<WrittenTerm>& terms) {
  return std::ranges::any_of(terms, [&](const WrittenTerm& term) {
    if (term.size() > 1 || has_levels(frame, term[0])) return false;
    const auto [least, most] = extremes(frame.comm(), numbers_or_days(frame, term[0].column));
    return least == most;
  });
}

Matrix outcome_matrix(const Frame& frame, const ColumnPlan& plan, const Encoder& encoder,
                      const std::vector<double>& trials) {
  const auto check = [&](std::size_t column, const std::vector<double>& values) {
    frame.check(column, values, [&](double y, std::size_t row) {
      return std::isnan(y) ? "" : encoder.model.objection(y, value_or(trials, row, 1));
    });
  };
  if (plan.category) {
    const std::vector<double> counts =
        plan.count ? filled(frame, plan.count) : std::vector<double>(frame.rows(), 1);
    if (plan.count) check(*plan.count, counts);
    return long_counts(frame, *plan.category, encoder.outcomes, counts);
  }
  if (plan.response) {
    std::vector<double> y = read_response(frame, *plan.response, plan.status ? "" : encoder.roles.event);
    if (plan.trials) as_successes(frame, *plan.response, trials, encoder.has_shares, y);
    check(*plan.response, y);
    return {frame.rows(), 1, std::move(y)};
  }
  Matrix y = zeros_if_room(frame, frame.rows(), encoder.outcomes.size());
  if (plan.values.empty()) std::ranges::fill(y.values(), std::nan(""));
  std::vector<std::pair<std::size_t, const double*>> columns;
  for (const std::size_t column : plan.values) {
    if (encoder.model.outcome == Outcome::categories) check(column, frame.numbers(column));
    columns.emplace_back(columns.size(), frame.numbers(column).data());
  }
  set_columns(y, columns);
  return y;
}

}  // namespace

void Encoder::fit(const Frame& frame, const ColumnPlan& plan, const Options& options,
                  std::vector<std::string>& notes) {
  if (plan.category) outcomes = find_categories(frame, *plan.category);
  for (const std::size_t column : plan.values) outcomes.push_back(frame.name(column));
  if (!plan.response) return;
  outcomes = {frame.name(*plan.response)};
  check_response_labels(frame, plan.status.value_or(*plan.response), model.has_trials || plan.status,
                        roles.event);
  has_shares = plan.trials && frame.is_numeric(*plan.response) &&
               are_shares(frame.comm(), frame.numbers(*plan.response), frame.numbers(*plan.trials));
  if (has_shares) {
    notes.push_back(
        fmt::format("The response {} lies between 0 and 1, and is read as a share of the trials {}.",
                    in_quotes(outcomes[0]), in_quotes(roles.trials)));
  }
  std::vector<WrittenTerm> covariates = plan.varying_terms;
  covariates.insert(covariates.end(), plan.shared_terms.begin(), plan.shared_terms.end());
  varying = fit_terms(frame, covariates, options.intercept == "none" && !has_constant(frame, covariates));
  shared.assign(varying.begin() + std::ssize(plan.varying_terms), varying.end());
  varying.resize(plan.varying_terms.size());
}

Rows Encoder::rows(const Frame& frame, const ColumnPlan& plan) const {
  Rows rows;
  rows.weights = not_negative(frame, plan.weights, "a weight cannot be negative");
  rows.trials = not_negative(frame, plan.trials, "a number of trials cannot be negative");
  rows.offset = filled(frame, plan.offset);
  rows.y = outcome_matrix(frame, plan, *this, rows.trials);
  if (plan.status) rows.status = read_status(frame, *plan.status, roles.event);
  for (std::size_t row = 0; row < rows.status.size(); ++row) {
    // A time says nothing without its status.
    if (std::isnan(rows.status[row])) rows.y[row][0] = std::exchange(rows.status[row], 0);
  }
  if (plan.exposure) add_exposure(frame, *plan.exposure, rows);
  rows.x = design_matrix(frame, varying, plan.varying);
  rows.z = design_matrix(frame, shared, plan.shared);
  return rows;
}

std::vector<std::string> Encoder::base_levels() const {
  std::vector<std::string> names;
  for (const Terms* terms : {&varying, &shared, &membership}) {
    for (const Covariate* part : parts_of(*terms)) {
      if (part->levels.empty() || !part->has_base_level) continue;
      std::string name = fmt::format("{}={}", part->column, part->levels[0]);
      if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
    }
  }
  return names;
}

}  // namespace pairfuse
