#include <algorithm>

#include "base/rows.hpp"
#include "model/responses.hpp"
#include "select/mixture/density.hpp"

namespace pairfuse::mixture {
namespace {

/// What a loss reads of the rows that have weight, which are those that a batch holds.
Rows outcomes_with_weight(const Rows& rows) {
  Rows kept;
  kept.y = rows.y;
  kept.trials = rows.trials, kept.weights = rows.weights, kept.status = rows.status;
  kept.starts = {0};
  std::vector<Local> order;
  for (std::size_t unit = 0; unit < rows.units(); ++unit) {
    for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row) {
      if (has_weight(rows, row)) order.push_back(static_cast<Local>(row));
    }
    kept.starts.push_back(order.size());
  }
  reorder_rows(kept, order);
  return kept;
}

/// Any family's loss, read as −log f.
class LossDensity : public RegressionDensity, Batch::Coupling {
 public:
  LossDensity(const Rows& rows, const Density::Scales& scales, const std::shared_ptr<const Family>& family)
      : RegressionDensity(rows, scales),
        outcomes_(outcomes_with_weight(rows)),
        responses_(outcomes_, family),
        scale_(1 / scales.mean_weight) {
    traits_.steepness = family->traits().steepness;
    if (family->traits().couples_rows) ignore_levels();
  }

  void evaluate(const UnitRows& rows, Batch& batch) override {
    const std::size_t count = rows.count;
    unit_ = rows.unit;
    batch.coupling = traits_.ignores_level ? this : nullptr;
    if (work_.size() < count) work_.resize(count);
    for (std::size_t j = 0; j < batch.size; ++j) {
      batch.scalars[j] = {};
      if (count == 0) continue;
      const FamilyRows unit = responses_.of_units(unit_, unit_ + 1, &batch.eta[j * count]);
      double* slopes = &batch.slopes[j * count];
      double* weights = traits_.ignores_level ? nullptr : &batch.weights[j * count];
      responses_.family().evaluate(unit, {work_.data(), slopes, weights});
      batch.scalars[j].log_density = -scale_ * long_dot(unit.weights, work_.data(), count);
      for (std::size_t row = 0; row < count; ++row) slopes[row] *= scale_ * unit.weights[row];
      for (std::size_t row = 0; weights != nullptr && row < count; ++row)
        weights[row] *= scale_ * unit.weights[row];
    }
  }

 private:
  void multiply(const double* eta, const double* in, double* out) override {
    const FamilyRows unit = responses_.of_units(unit_, unit_ + 1, eta);
    if (unit.count == 0) return;
    responses_.family().evaluate(unit,
                                 {.residual = work_.data(), .directions = {in, unit.count}, .products = out});
    for (std::size_t row = 0; row < unit.count; ++row) out[row] *= scale_;
  }

  Rows outcomes_;
  Responses responses_;
  double scale_;
  std::size_t unit_ = 0;
  std::vector<double> work_;
};

}  // namespace

std::unique_ptr<Density> loss_density(const Rows& rows, const Density::Scales& scales,
                                      const std::shared_ptr<const Family>& family) {
  return std::make_unique<LossDensity>(rows, scales, family);
}

}  // namespace pairfuse::mixture
