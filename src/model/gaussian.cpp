#include "model/regression.hpp"

namespace pairfuse {
namespace {

/// ½ (y − η)².
class Gaussian : public Family {
 public:
  void losses(const FamilyRows& rows, const double* /*saturated*/, double* loss) const override {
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
  [[nodiscard]] double saturated(double /*y*/) const override { return 0; }
  [[nodiscard]] double likelihood_constant(double /*y*/, double /*trials*/) const override { return 0; }
  [[nodiscard]] bool is_quadratic() const override { return true; }
  [[nodiscard]] bool raises_variance(double /*eta*/, double /*move*/) const override { return false; }
  [[nodiscard]] double depth(double /*eta*/) const override { return 0; }
  [[nodiscard]] std::optional<double> divergence(double /*eta*/, double /*variance*/,
                                                 double move) const override {
    return move * move / 2;
  }
};

}  // namespace

ModelType gaussian_model() {
  return {{"gaussian", Outcome::response, no_objection}, make_regression<Gaussian>, [](double eta) {
            return eta;
          }};
}

}  // namespace pairfuse
