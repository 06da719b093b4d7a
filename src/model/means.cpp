#include "base/vectors.hpp"
#include "model/registry.hpp"

namespace pairfuse {
namespace {

/// ½ Σ w ‖y − β‖², which is ½ (Σ w) ‖ȳ − β‖² and a constant.
class Means : public Model {
 public:
  Means(const Rows& rows, const ModelSettings& settings)
      : Model(rows.units(), {rows.y.columns(), 0, Curvature::isotropic}, settings.ridge),
        means_(&rows.y),
        weights_(units()) {
    const std::size_t p = shape().p;
    for (std::size_t unit = 0; unit < units(); ++unit) {
      for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row) {
        const double weight = value_or(rows.weights, row, 1);
        weights_[unit] += weight;
        sums_.observations += weight > 0 ? 1 : 0;
      }
      sums_.trials += weights_[unit];
    }
    sums_.values = sums_.observations * static_cast<double>(p);
    if (!rows.starts.empty()) average(rows);
  }

  [[nodiscard]] double loss(const Point& at) const override {
    return with_size(shape().p, [&](auto p) {
      double sum = 0;
      for (std::size_t unit = 0; unit < units(); ++unit) sum += loss_of(unit, at.beta[unit], p);
      return sum;
    });
  }
  double unit_loss(std::size_t unit, const double* beta, const double* /*shared*/) const override {
    return loss_of(unit, beta, shape().p);
  }

  [[nodiscard]] bool is_quadratic() const override { return true; }
  [[nodiscard]] bool is_singular(std::size_t unit) const override { return weights_[unit] == 0 && !has_ridge(); }

  [[nodiscard]] std::optional<Point> closed_form() const override {
    Point point(units(), shape());
    with_size(shape().p, [&](auto p) {
      for (std::size_t unit = 0; unit < units(); ++unit) copy_row(point.beta[unit], (*means_)[unit], p);
    });
    return point;
  }

 private:
  void average(const Rows& rows) {
    const std::size_t p = shape().p;
    averages_ = Matrix(units(), p);
    means_ = &averages_;
    for (std::size_t unit = 0; unit < units(); ++unit) {
      if (weights_[unit] == 0) continue;
      for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row) {
        add_scaled(averages_[unit], value_or(rows.weights, row, 1) / weights_[unit], rows.y[row], p);
      }
      for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row) {
        sums_.loss_constant += value_or(rows.weights, row, 1) * squared_distance(rows.y[row], averages_[unit], p) / 2;
      }
    }
  }

  double loss_of(std::size_t unit, const double* beta, std::size_t p) const {
    return weights_[unit] * squared_distance(beta, (*means_)[unit], p) / 2;
  }

  void expand_loss(const Point& /*at*/, Quadratic& expansion) const override {
    with_size(shape().p, [&](auto p) {
      for (std::size_t unit = 0; unit < units(); ++unit) {
        add_scaled(expansion.linear(unit), weights_[unit], (*means_)[unit], p);
        *expansion.curvature(unit) = weights_[unit];
      }
    });
  }

  const Matrix* means_;  // The rows themselves, where each is a unit.
  Matrix averages_;
  std::vector<double> weights_;
};

}  // namespace

ModelType means_model() {
  return {"means", Outcome::values, no_objection,
          [](const Rows& rows, const ModelSettings& settings) -> std::unique_ptr<Model> {
            return std::make_unique<Means>(rows, settings);
          }};
}

}  // namespace pairfuse
