#include <algorithm>
#include <cmath>

#include "model/exponential.hpp"
#include "model/regression.hpp"

namespace pairfuse {
namespace {

/// e^η − y η.
class Poisson : public Family {
 public:
  void losses(const FamilyRows& rows, const double* saturated, double* loss) const override {
    rates(rows, loss);
    for (std::size_t row = 0; row < rows.count; ++row)
      loss[row] -= rows.y[row] * rows.eta[row] + saturated[row];
  }
  void moments(const FamilyRows& rows, double* residual, double* variance) const override {
    rates(rows, variance);
    for (std::size_t row = 0; row < rows.count; ++row) residual[row] = rows.y[row] - variance[row];
  }
  [[nodiscard]] double saturated(double y) const override { return y - x_log_share(y, 1); }
  [[nodiscard]] double likelihood_constant(double y, double /*trials*/) const override {
    return log_factorial(y);
  }
  [[nodiscard]] bool has_rates() const override { return true; }
  [[nodiscard]] bool raises_variance(double /*eta*/, double move) const override { return move > 0; }
  [[nodiscard]] double depth(double eta) const override { return -eta; }
  [[nodiscard]] std::optional<double> divergence(double /*eta*/, double variance,
                                                 double move) const override {
    return count_divergence(variance, variance * move);
  }

 private:
  static void rates(const FamilyRows& rows, double* rate) {
    std::copy_n(rows.eta, rows.count, rate);
    exponentiate(rate, rows.count);
  }
};

}  // namespace

ModelType poisson_model() {
  return {{"poisson", Outcome::response, count_objection}, make_regression<Poisson>, [](double eta) {
            return std::exp(eta);
          }};
}

}  // namespace pairfuse
