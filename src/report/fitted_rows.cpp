#include "report/fitted_rows.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/buckets.hpp"
#include "base/vectors.hpp"
#include "report/collect.hpp"

namespace pairfuse::report {

double size_of_row(const ModelInfo& model, const Rows& rows, std::size_t row) {
  if (model.outcome == Outcome::categories) return std::reduce(rows.y[row], rows.y[row + 1]);
  return model.has_log_link ? std::exp(value_or(rows.offset, row, 0)) : value_or(rows.trials, row, 1);
}

FittedRows::FittedRows(const Communicator& comm, const Result& result, const ModelType& model,
                       const Profiles& profiles)
    : follows_time(comm.any(!result.times.empty())) {
  constexpr std::size_t kMostFeatures = 3;
  // A single row's hazard is too noisy to draw along a chain.
  const bool is_chain = !model.has_status && comm.any(!result.chain_positions.empty());
  const bool is_regression = model.outcome == Outcome::response;
  if (!is_chain && !is_regression) return;
  const Selection& selected = result.selected;
  const Rows& rows = result.sample.rows;
  const std::vector<Global>& units = result.sample.units_with_rows;
  const std::size_t p = result.terms.size();
  const std::vector<Global> clusters = collect(comm, selected.estimate.labels, units);
  const Matrix coefficients = collect(comm, selected.unit_coefficients, units, p);
  const std::vector<double> places =
      !is_chain
          ? std::vector<double>()
          : look_up(comm, Ownership(comm, selected.flags.size()), units, [&](std::size_t unit) {
              return follows_time ? result.times[unit] : static_cast<double>(result.chain_positions[unit]);
            });
  const std::vector<double> levels = model.has_free_level && !model.has_status
                                         ? collect(comm, selected.unit_intercepts, units)
                                         : std::vector<double>(units.size());

  are_hazards = model.has_status;
  has_exposure = model.has_log_link && !are_hazards && !rows.offset.empty();
  lacks_levels = model.has_free_level && model.family->traits().is_quadratic;
  features = is_regression ? std::vector<std::size_t>{0} : profiles.leading_features(kMostFeatures);
  observed = fitted = Matrix(rows.y.rows(), features.size());
  for (std::size_t unit = 0; unit < units.size(); ++unit) {
    const std::vector<double> profile = profiles.features_of(coefficients[unit]);
    for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row) {
      labels.push_back(clusters[unit]);
      if (is_chain) along_chain.push_back(places[unit]);
      const double size = size_of_row(model, rows, row);
      weights.push_back(value_or(rows.weights, row, 1) * size);
      for (std::size_t k = 0; k < features.size(); ++k) {
        observed[row][k] = rows.y[row][features[k]] / size;
        fitted[row][k] = profile[features[k]];
      }
      if (!is_regression) continue;
      // Only a linear model's intercepts can be taken out of its outcomes, so that the slopes show.
      if (lacks_levels) observed[row][0] -= levels[unit];
      predictors.push_back((lacks_levels ? 0 : levels[unit]) + dot(rows.x[row], coefficients[unit], p) +
                           (has_exposure ? 0 : value_or(rows.offset, row, 0)) +
                           dot(rows.z[row], selected.estimate.shared.data(), rows.z.columns()));
      fitted[row][0] = model.mean(predictors.back());
    }
    if (are_hazards) turn_into_hazards(rows, unit);
  }
}

/// With Breslow's estimate Λ of the unit's baseline, a row's expected number of events is Λ(time) exp(η).
void FittedRows::turn_into_hazards(const Rows& rows, std::size_t unit) {
  std::vector<std::size_t> order(rows.first(unit + 1) - rows.first(unit));
  std::iota(order.begin(), order.end(), rows.first(unit));
  std::ranges::sort(order, {}, [&](std::size_t row) { return rows.y[row][0]; });
  // A constant cancels within the unit, and this one keeps the exponentials finite.
  const double highest = std::ranges::max(take_rows(predictors, order));
  const auto weight = [&](std::size_t row) { return value_or(rows.weights, row, 1); };
  const auto risk = [&](std::size_t row) { return weight(row) * std::exp(predictors[row] - highest); };
  std::vector<double> at_risk(order.size() + 1);
  for (std::size_t k = order.size(); k-- > 0;) at_risk[k] = at_risk[k + 1] + risk(order[k]);
  double baseline = 0;
  for (std::size_t first = 0, end = 0; first < order.size(); first = end) {
    for (; end < order.size() && rows.y[order[end]][0] == rows.y[order[first]][0]; ++end) {
      if (at_risk[first] > 0)
        baseline += weight(order[end]) * value_or(rows.status, order[end], 1) / at_risk[first];
    }
    for (const std::size_t row : std::span(order).subspan(first, end - first)) {
      weights[row] = baseline * risk(row);
      observed[row][0] = weights[row] > 0 ? weight(row) * value_or(rows.status, row, 1) / weights[row] : 0;
    }
  }
}

std::string FittedRows::response_title(const FinishedRun& run) const {
  const Rows& rows = run.result.sample.rows;
  const std::string name = run.facts.response.empty() ? "response" : label(run.facts.response, 28);
  if (are_hazards) return "hazard ratio";
  if (lacks_levels) return name + " less the unit's intercept";
  if (!rows.trials.empty()) return name + " per trial";
  return has_exposure ? name + " per exposure" : name;
}

Axis time_axis(const RunFacts& facts, const std::vector<double>& times) {
  Axis axis = Axis::linear(facts.time.empty() ? "time" : label(facts.time), times);
  const auto [first, last] = std::ranges::minmax(times);
  // Only the data's own times have a spelling.
  if (facts.time_text) {
    std::erase_if(axis.ticks, [low = first, high = last](const auto& tick) {
      return tick.first < low || tick.first > high || tick.first != std::floor(tick.first);
    });
  }
  for (auto& [time, text] : axis.ticks) text = label(facts.time_in_words(time), 20);
  return axis;
}

}  // namespace pairfuse::report
