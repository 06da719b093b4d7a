#pragma once

#include <memory>
#include <string_view>

#include "model/correlation.hpp"
#include "model/model.hpp"
#include "pairfuse/problem.hpp"

namespace pairfuse {

/// What y holds.
enum class Outcome {
  values,      ///< A vector to be fitted directly.
  categories,  ///< Counts, the reference category last.
  response,    ///< One column to regress on x and z.
};

struct ModelSettings {
  Ridge ridge;
  WorkingCorrelation correlation;
  /// Some cell of y, on some rank, is NaN.
  bool has_missing = false;
};

struct ModelType {
  std::string_view name;
  Outcome outcome;
  /// Why a finite y with this many trials is impossible, or nothing.
  std::string_view (*objection)(double y, double trials);
  /// The rows must be valid, have their intercept column, and outlive the model.
  std::unique_ptr<Model> (*make)(const Rows& rows, const ModelSettings& settings);
  /// For a regression, the inverse of the link.
  double (*mean)(double eta) = nullptr;
};

/// Throws InputError for an unknown name.
const ModelType& find_model(std::string_view name);

ModelType means_model();
ModelType multinomial_model();
ModelType gaussian_model();
ModelType binomial_model();
ModelType poisson_model();

/// An entry of an optional column.
inline double value_or(const std::vector<double>& column, std::size_t row, double absent) {
  return column.empty() ? absent : column[row];
}

inline std::string_view no_objection(double /*y*/, double /*trials*/) { return {}; }
inline std::string_view count_objection(double y, double /*trials*/) {
  return y < 0 ? "a count cannot be negative" : "";
}

}  // namespace pairfuse
