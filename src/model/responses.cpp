#include "model/responses.hpp"

#include <algorithm>
#include <limits>

#include "base/rows.hpp"
#include "base/vectors.hpp"

namespace pairfuse {

Responses::Responses(const Rows& rows, std::shared_ptr<const Family> family, std::vector<double> parameters)
    : rows_(rows), family_(std::move(family)), y_(rows.y.rows()), weights_(rows.y.rows()) {
  for (std::size_t row = 0; row < y_.size(); ++row) {
    const double trials = value_or(rows.trials, row, 1);
    y_[row] = trials > 0 ? rows.y[row][0] / trials : 0;
    weights_[row] = value_or(rows.weights, row, 1) * trials;
  }
  if (std::unique_ptr<Family> own = family_->for_rows(rows)) family_ = std::move(own);
  for (std::size_t k = parameters.size(); k < family_->parameters().size(); ++k)
    parameters.push_back(family_->parameters()[k].start);
  set_parameters(std::move(parameters));
}

void Responses::set_parameters(std::vector<double> values) {
  parameters_ = std::move(values);
  saturated_.assign(y_.size(), 0);
  likelihood_constant_ = family_->constants(of_units(0, rows_.units(), nullptr), saturated_.data());
  loss_constant_ = dot(weights_.data(), saturated_.data(), y_.size());
}

std::vector<float> Responses::variances_at_origin() const {
  constexpr double kRounding = 1e-13;
  constexpr double kLargest = std::numeric_limits<float>::max();
  std::vector<float> found(y_.size());
  std::vector<double> work;
  for (std::size_t unit = 0; unit < rows_.units(); ++unit) {
    const std::size_t first = rows_.first(unit);
    const std::size_t count = rows_.first(unit + 1) - first;
    work.assign(3 * count, 0);
    family_->moments(of_units(unit, unit + 1, work.data()), work.data() + count, work.data() + 2 * count);
    std::size_t counted = 0;
    for (std::size_t row = 0; row < count; ++row) {
      const double variance = work[2 * count + row];
      if (weights_[first + row] > 0 && variance > kRounding)
        found[first + row] = static_cast<float>(std::min(variance, kLargest)), ++counted;
    }
    // The level takes up a lone row.
    if (counted == 1) std::fill_n(&found[first], count, 0);
  }
  return found;
}

}  // namespace pairfuse
