#include "report/fitted_rows.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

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
  const bool is_chain = comm.any(!result.chain_positions.empty());
  const bool is_regression = model.outcome == Outcome::response;
  // A hazard has no counterpart among the times.
  if ((!is_chain && !is_regression) || model.has_status) return;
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
  const std::vector<double> levels = model.has_free_level ? collect(comm, selected.unit_intercepts, units)
                                                          : std::vector<double>(units.size());

  has_exposure = model.has_log_link && !rows.offset.empty();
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
  }
}

std::string FittedRows::response_title(const FinishedRun& run) const {
  const Rows& rows = run.result.sample.rows;
  const std::string name = run.facts.response.empty() ? "response" : label(run.facts.response, 28);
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
