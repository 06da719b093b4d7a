#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "base/rows.hpp"
#include "model/correlation.hpp"
#include "model/family.hpp"
#include "model/model.hpp"
#include "pairfuse/catalogue.hpp"
#include "pairfuse/problem.hpp"

namespace pairfuse {

struct ModelSettings {
  Ridge ridge;
  WorkingCorrelation correlation;
  /// Some cell of y, on some rank, is NaN.
  bool has_missing = false;
  /// Of the loss, such as a dispersion. Empty: where they start.
  std::vector<double> parameters = {};
};

struct ModelType : ModelInfo {
  /// A working correlation needs rows with a mean and a variance of their own, as a canonical family has.
  [[nodiscard]] bool takes_correlation() const {
    return family != nullptr && family->traits().has_dual && !family->traits().couples_rows &&
           family->traits().has_pearson_residuals;
  }

  /// The rows must be valid, have their intercept column and the reference category last, and outlive the
  /// model.
  std::function<std::unique_ptr<Model>(const Rows& rows, const ModelSettings& settings)> make;
  /// For a regression, the inverse of the link.
  std::function<double(double eta)> mean = nullptr;
  /// For a regression, its loss as a function of η.
  std::shared_ptr<const Family> family = nullptr;
  /// With `takes_unit_intercepts`, the loss from which those have dropped out.
  std::shared_ptr<const Family> conditional = nullptr;
};

/// Throws InputError for an unknown name.
const ModelType& find_model(std::string_view name);

ModelType means_model();
ModelType multinomial_model();
ModelType gaussian_model();
ModelType binomial_model();
ModelType poisson_model();
ModelType negbin_model();
ModelType huber_model();
ModelType cox_model();

inline std::string_view no_objection(double /*y*/, double /*trials*/) { return {}; }
inline std::string_view count_objection(double y, double /*trials*/) {
  return y < 0 ? "a count cannot be negative" : "";
}

}  // namespace pairfuse
