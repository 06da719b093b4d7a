#include <algorithm>
#include <cmath>

#include "base/vectors.hpp"
#include "model/registry.hpp"

namespace pairfuse {
namespace {

/// ½ Σ w ‖y − β‖², which is ½ (Σ w) ‖ȳ − β‖² and a constant. Where cells are missing, each coefficient has
/// its own Σ w.
class Means : public Model {
 public:
  Means(const Rows& rows, const ModelSettings& settings)
      : Model(rows.units(),
              {rows.y.columns(), 0, settings.has_missing ? Curvature::rank_one : Curvature::isotropic},
              settings.ridge, {.is_quadratic = true, .has_dual = true, .has_scale_per_term = true}),
        rows_(rows),
        by_cell_(settings.has_missing),
        means_(&rows.y),
        weights_(units(), by_cell_ ? shape().p : 1) {
    const double cells_per_weight = by_cell_ ? 1 : static_cast<double>(shape().p);
    for (std::size_t unit = 0; unit < units(); ++unit) {
      for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row) {
        const double weight = value_or(rows.weights, row, 1);
        if (weight == 0) continue;
        sums_.observations += 1;
        sums_.trials += weight;
        sums_.weights += weight;
        const double log_weight = weight == 1 ? 0 : std::log(weight);
        for (std::size_t k = 0; k < weights_.columns(); ++k) {
          if (std::isnan(rows.y[row][k])) continue;
          sums_.values += cells_per_weight;
          sums_.likelihood_constant -= cells_per_weight * log_weight / 2;
          sums_.spare_values += weights_[unit][k] > 0 ? cells_per_weight : 0;
          weights_[unit][k] += weight;
        }
      }
      const double rank =
          cells_per_weight * static_cast<double>(std::count_if(weights_[unit], weights_[unit + 1],
                                                               [](double weight) { return weight > 0; }));
      set_rank(unit, rank, !has_ridge() && rank < static_cast<double>(shape().p));
    }
    if (by_cell_ || !rows.starts.empty()) average();
  }

  [[nodiscard]] std::optional<Point> closed_form() const override {
    if (by_cell_) return std::nullopt;
    Point point(units(), shape());
    with_size(shape().p, [&](auto p) {
      for (std::size_t unit = 0; unit < units(); ++unit) copy_row(point.beta[unit], (*means_)[unit], p);
    });
    return point;
  }

  [[nodiscard]] Matrix loss_table(const std::vector<Local>& listed, const Matrix& centres,
                                  const std::vector<double>& /*shared*/) const override {
    Matrix table(listed.size(), centres.rows());
    // A coefficient of all centres at a time, which makes vector code.
    std::vector<double> column(centres.rows());
    for (std::size_t k = 0; k < shape().p; ++k) {
      for (std::size_t centre = 0; centre < column.size(); ++centre) column[centre] = centres[centre][k];
      for (std::size_t row = 0; row < listed.size(); ++row) {
        const double mean = (*means_)[listed[row]][k];
        const double weight = weight_of(listed[row], k) / 2;
        double* __restrict losses = table[row];
        for (std::size_t centre = 0; centre < column.size(); ++centre)
          losses[centre] += weight * (column[centre] - mean) * (column[centre] - mean);
      }
    }
    return table;
  }

  PearsonSums pearson_sums(std::size_t unit, const double* beta, const double* /*shared*/) const override {
    PearsonSums sums;
    for_each_cell(unit, [&](std::size_t k, double y, double weight) {
      sums.squares += weight * (y - beta[k]) * (y - beta[k]);
      sums.expected = ++sums.values;
    });
    return sums;
  }

 private:
  /// Calls `visit(k, y, weight)` for each of the unit's values.
  template <class Visit>
  void for_each_cell(std::size_t unit, Visit visit) const {
    for (std::size_t row = rows_.first(unit); row < rows_.first(unit + 1); ++row) {
      const double weight = value_or(rows_.weights, row, 1);
      for (std::size_t k = 0; weight > 0 && k < shape().p; ++k) {
        if (!std::isnan(rows_.y[row][k])) visit(k, rows_.y[row][k], weight);
      }
    }
  }

  [[nodiscard]] double weight_of(std::size_t unit, std::size_t k) const {
    return weights_[unit][by_cell_ ? k : 0];
  }

  void average() {
    averages_ = Matrix(units(), shape().p);
    means_ = &averages_;
    for (std::size_t unit = 0; unit < units(); ++unit) {
      double* mean = averages_[unit];
      for_each_cell(
          unit, [&](std::size_t k, double y, double weight) { mean[k] += weight / weight_of(unit, k) * y; });
      for_each_cell(unit, [&](std::size_t k, double y, double weight) {
        sums_.loss_constant += weight * (y - mean[k]) * (y - mean[k]) / 2;
      });
    }
  }

  double loss_of(std::size_t unit, const double* beta, std::size_t p) const {
    const double* mean = (*means_)[unit];
    if (!by_cell_) return weights_[unit][0] * squared_distance(beta, mean, p) / 2;
    double sum = 0;
    for (std::size_t k = 0; k < p; ++k) sum += weights_[unit][k] * (beta[k] - mean[k]) * (beta[k] - mean[k]);
    return sum / 2;
  }

  [[nodiscard]] double sum_losses(const UnitRun& run) const override {
    const std::size_t stride = shape().stride();
    return with_size(shape().p, [&](auto p) {
      double sum = 0;
      for (std::size_t unit = run.first; unit < run.end; ++unit)
        sum += loss_of(unit, run.beta + (unit - run.first) * stride, p);
      return sum;
    });
  }

  void add_expansions(const UnitRun& run, std::size_t node, Quadratic& expansion) const override {
    with_size(shape().p, [&](auto p) {
      for (std::size_t unit = run.first; unit < run.end; ++unit, ++node) {
        double* linear = expansion.linear(node);
        for (std::size_t k = 0; k < p; ++k) linear[k] += weight_of(unit, k) * (*means_)[unit][k];
        add_scaled(expansion.curvature(node), 1, weights_[unit], by_cell_ ? p : 1);
      }
    });
  }

  const Rows& rows_;
  bool by_cell_;
  const Matrix* means_;  // The rows themselves, where each is a whole unit.
  Matrix averages_;
  Matrix weights_;
};

}  // namespace

ModelType means_model() {
  return {{"means", Outcome::values, no_objection},
          [](const Rows& rows, const ModelSettings& settings) -> std::unique_ptr<Model> {
            return std::make_unique<Means>(rows, settings);
          }};
}

}  // namespace pairfuse
