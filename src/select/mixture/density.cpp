#include "select/mixture/density.hpp"

#include <algorithm>
#include <numeric>

namespace pairfuse::mixture {
namespace {

/// A user's loss, read as −log f.
class LossDensity : public RegressionDensity {
 public:
  LossDensity(const Rows& rows, double mean_weight, std::shared_ptr<const Loss> loss)
      : RegressionDensity(rows, mean_weight), loss_(std::move(loss)) {
    traits_.steepness = loss_->steepness();
  }

  void evaluate(const UnitRows& rows, Batch& batch) override {
    for (std::size_t j = 0, at = 0; j < batch.size; ++j) {
      batch.scalars[j] = {};
      for (std::size_t row = 0; row < rows.count; ++row, ++at) {
        const double weight = rows.weights[row];
        batch.scalars[j].log_density -= weight * loss_->value(rows.y[row], batch.eta[at]);
        batch.slopes[at] = -weight * loss_->slope(rows.y[row], batch.eta[at]);
        batch.weights[at] = weight * loss_->step_curvature(rows.y[row], batch.eta[at]);
      }
    }
  }

 private:
  std::shared_ptr<const Loss> loss_;
};

}  // namespace

void Batch::resize(std::size_t evaluations, std::size_t rows) {
  size = evaluations;
  length = rows;
  if (scalars.size() < size) scalars.resize(size);
  if (eta.size() > size * length) return;
  for (std::vector<double>* values : {&eta, &slopes, &weights, &carries}) values->resize(size * length + 1);
}

void Batch::weigh(std::size_t evaluation, const double* in, double* out) const {
  const double* weight = &weights[evaluation * length];
  const double mean =
      are_shares ? long_dot(weight, in, length) / (std::reduce(weight, weight + length) + 1e-300) : 0;
  for (std::size_t row = 0; row < length; ++row) out[row] = weight[row] * (in[row] - mean);
  if (!has_carries) return;
  const double* carry = &carries[evaluation * length];
  for (std::size_t row = 1; row < length; ++row) {
    out[row] += weight[row] * carry[row] * in[row - 1];
    out[row - 1] += carry[row] * out[row];
  }
}

RegressionDensity::RegressionDensity(const Rows& rows, double mean_weight)
    : columns_(kCovariates + rows.x.columns() + rows.z.columns()), constants_(rows.units()) {
  values_.reserve(rows.y.rows() * columns_);
  std::vector<std::size_t> kept;
  for (std::size_t unit = 0; unit < rows.units(); ++unit) {
    kept.clear();
    for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row) {
      if (value_or(rows.weights, row, 1) * value_or(rows.trials, row, 1) > 0) kept.push_back(row);
    }
    for (const std::size_t row : kept) values_.push_back(rows.y[row][0]);
    for (const std::size_t row : kept) values_.push_back(value_or(rows.weights, row, 1) / mean_weight);
    for (const std::size_t row : kept) values_.push_back(value_or(rows.trials, row, 1));
    for (const std::size_t row : kept) values_.push_back(value_or(rows.offset, row, 0));
    for (const Matrix* covariates : {&rows.x, &rows.z}) {
      for (std::size_t a = 0; a < covariates->columns(); ++a) {
        for (const std::size_t row : kept) values_.push_back((*covariates)[row][a]);
      }
    }
    starts_.push_back(starts_.back() + kept.size());
  }
  // A unit without rows must not get a null pointer, which stands for the identity.
  values_.reserve(1);
}

UnitRows RegressionDensity::rows(std::size_t unit) const {
  const std::size_t count = starts_[unit + 1] - starts_[unit];
  const auto column = [&](Column which) { return values_.data() + starts_[unit] * columns_ + which * count; };
  return {count,           column(kY),          column(kWeights), column(kTrials),
          column(kOffset), column(kCovariates), constants_[unit]};
}

void RegressionDensity::set_constants(double (*of_row)(double y, double trials, double weight)) {
  for (std::size_t unit = 0; unit < constants_.size(); ++unit) {
    const UnitRows own = rows(unit);
    for (std::size_t row = 0; row < own.count; ++row)
      constants_[unit] += of_row(own.y[row], own.trials[row], own.weights[row]);
  }
}

std::unique_ptr<Density> make_density(const ModelType& type, const std::shared_ptr<const Loss>& loss,
                                      const Rows& rows, const Density::Scales& scales) {
  if (type.name == "gaussian") return normal_density(rows, scales);
  if (type.name == "binomial") return binomial_density(rows, scales.mean_weight);
  if (type.name == "poisson") return poisson_density(rows, scales.mean_weight);
  if (type.name == "multinomial") return multinomial_density(rows, scales.mean_weight);
  return std::make_unique<LossDensity>(rows, scales.mean_weight, loss);
}

}  // namespace pairfuse::mixture
