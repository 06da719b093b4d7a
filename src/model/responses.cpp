#include "model/responses.hpp"

#include "base/rows.hpp"
#include "base/vectors.hpp"

namespace pairfuse {

Responses::Responses(const Rows& rows, std::shared_ptr<const Family> family)
    : rows_(rows), family_(std::move(family)), y_(rows.y.rows()), weights_(rows.y.rows()) {
  for (std::size_t row = 0; row < y_.size(); ++row) {
    const double trials = value_or(rows.trials, row, 1);
    y_[row] = trials > 0 ? rows.y[row][0] / trials : 0;
    weights_[row] = value_or(rows.weights, row, 1) * trials;
  }
  set_parameters(family_->first_parameters());
}

void Responses::set_parameters(std::vector<double> values) {
  parameters_ = std::move(values);
  saturated_.assign(y_.size(), 0);
  likelihood_constant_ = family_->constants(of_units(0, rows_.units(), nullptr), saturated_.data());
  loss_constant_ = dot(weights_.data(), saturated_.data(), y_.size());
}

double Responses::evaluate(std::size_t unit, const double* eta, double* scores, double* informations) const {
  const FamilyRows rows = of_units(unit, unit + 1, eta);
  family_->losses(rows, scores);
  const double loss = dot(rows.weights, scores, rows.count);
  family_->moments(rows, scores, informations);
  for (std::size_t row = 0; row < rows.count; ++row) {
    scores[row] *= rows.weights[row];
    informations[row] *= rows.weights[row];
  }
  return loss;
}

}  // namespace pairfuse
