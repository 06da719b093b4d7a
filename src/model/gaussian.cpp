#include <cmath>

#include "model/block_family.hpp"
#include "model/regression.hpp"

namespace pairfuse {
namespace {

/// ½ (y − η)². A row's weight is its precision.
class Gaussian : public Family {
 public:
  Gaussian() : Family({.is_quadratic = true, .has_dual = true, .law = RowLaw::normal}) {}

  void losses(const FamilyRows& rows, double* loss) const override {
    for (std::size_t row = 0; row < rows.count; ++row) {
      const double residual = rows.y[row] - rows.eta[row];
      loss[row] = residual * residual / 2;
    }
  }
  void moments(const FamilyRows& rows, double* residual, double* variance) const override {
    for (std::size_t row = 0; row < rows.count; ++row) {
      residual[row] = rows.y[row] - rows.eta[row];
      variance[row] = 1;
    }
  }
  double constants(const FamilyRows& rows, double* /*saturated*/) const override {
    double sum = 0;
    for (const double weight : std::span(rows.weights, rows.count))
      sum -= weight > 0 && weight != 1 ? std::log(weight) / 2 : 0;
    return sum;
  }
};

}  // namespace

ModelType gaussian_model() {
  return regression_type(
      {"gaussian", Outcome::response, no_objection}, std::make_shared<Gaussian>(),
      [](double eta) { return eta; }, conditional_gaussian());
}

}  // namespace pairfuse
