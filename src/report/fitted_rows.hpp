#pragma once

#include "report/axis.hpp"
#include "report/profiles.hpp"
#include "report/run_facts.hpp"

namespace pairfuse::report {

/// The sampled rows beside their fit, alike on all ranks. There are none unless the model is a regression or
/// the graph a chain.
struct FittedRows {
  /// Collective.
  FittedRows(const Communicator& comm, const Result& result, const ModelType& model,
             const Profiles& profiles);

  [[nodiscard]] std::size_t size() const { return labels.size(); }
  /// What a regression's `observed` is, as markup.
  [[nodiscard]] std::string response_title(const FinishedRun& run) const;

  /// The leading features of values or shares. A regression has its response as the only column.
  std::vector<std::size_t> features;
  // Per row. Outcomes are per trial, per exposure or as shares, and NaN where they are missing.
  std::vector<Global> labels;
  Matrix observed;
  Matrix fitted;
  std::vector<double> weights;
  std::vector<double> predictors;  ///< A regression's η, without an exposure.
  /// On a chain: the unit's time, or else its position.
  std::vector<double> along_chain;
  bool follows_time = false;
  /// An offset is an exposure under a log link, and otherwise a term like any other.
  bool has_exposure = false;
  /// Survival times are shown as events per expected event, and the expected events are the row's weight.
  bool are_hazards = false;
  /// `observed` and `predictors` leave out each unit's intercept.
  bool lacks_levels = false;

 private:
  void turn_into_hazards(const Rows& rows, std::size_t unit);
};

/// What a row's y is divided by: its total count, its trials, or under a log link its exposure.
double size_of_row(const ModelInfo& model, const Rows& rows, std::size_t row);

/// With the times spelt as in the data.
Axis time_axis(const RunFacts& facts, const std::vector<double>& times);

}  // namespace pairfuse::report
