#pragma once

#include <string>
#include <string_view>

/// What the names in `Options` stand for, so that a reader of files can lay out and check its data.
namespace pairfuse {

/// What y holds.
enum class Outcome {
  values,      ///< A vector to be fitted directly.
  categories,  ///< Counts, a column per category.
  response,    ///< One column to regress on x and z.
};

struct ModelInfo {
  std::string_view name;
  Outcome outcome;
  /// Why a finite y with this many trials is impossible, or nothing.
  std::string_view (*objection)(double y, double trials);
  bool has_trials = false;
  /// The mean is proportional to the exponential of an offset.
  bool has_log_link = false;
  /// y is a time, and `Rows::status` says whether it is that of an event.
  bool has_status = false;
  /// Each unit has a level or a baseline of its own, which drops out of the loss. There is then no intercept.
  bool has_free_level = false;
  /// `Options::intercept` may be "unit".
  bool takes_unit_intercepts = false;
};

/// Throws InputError for an unknown name.
const ModelInfo& describe_model(std::string_view name);

/// True if the text is meant as a value of `Options::graph`, and so not as the name of a file.
bool is_built_in_graph(const std::string& graph);

}  // namespace pairfuse
