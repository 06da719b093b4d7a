#include <algorithm>
#include <cmath>

#include "model/block_family.hpp"
#include "model/exponential.hpp"
#include "model/regression.hpp"

namespace pairfuse {
namespace {

/// e^η − y η.
class Poisson : public Family {
 public:
  Poisson() : Family({.has_dual = true, .flat_tails = FlatTails::lower, .law = RowLaw::poisson}) {}

  void losses(const FamilyRows& rows, double* loss) const override {
    rates(rows, loss);
    for (std::size_t row = 0; row < rows.count; ++row)
      loss[row] -= rows.y[row] * rows.eta[row] + rows.saturated[row];
  }
  void moments(const FamilyRows& rows, double* residual, double* variance) const override {
    rates(rows, variance);
    for (std::size_t row = 0; row < rows.count; ++row) residual[row] = rows.y[row] - variance[row];
  }
  double constants(const FamilyRows& rows, double* saturated) const override {
    double sum = 0;
    for (std::size_t row = 0; row < rows.count; ++row) {
      saturated[row] = rows.y[row] - x_log_share(rows.y[row], 1);
      sum += rows.weights[row] * log_factorial(rows.y[row]);
    }
    return sum;
  }
  [[nodiscard]] std::optional<double> dual_gap(const FamilyRows& rows, const double* variance,
                                               const double* move) const override {
    return sum_divergences(
        rows, [&](std::size_t row) { return count_divergence(variance[row], variance[row] * move[row]); });
  }

 private:
  static void rates(const FamilyRows& rows, double* rate) {
    std::copy_n(rows.eta, rows.count, rate);
    exponentiate(rate, rows.count);
  }
};

}  // namespace

ModelType poisson_model() {
  return regression_type(
      {.name = "poisson", .outcome = Outcome::response, .objection = count_objection, .has_log_link = true},
      std::make_shared<Poisson>(), [](double eta) { return std::exp(eta); }, conditional_poisson());
}

}  // namespace pairfuse
