#include "select/mixture/density.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/responses.hpp"

namespace pairfuse::mixture {
namespace {

/// Any family's loss, read as −log f.
class FamilyDensity : public RegressionDensity {
 public:
  FamilyDensity(const Rows& rows, const Density::Scales& scales, const std::shared_ptr<const Family>& family)
      : RegressionDensity(rows, scales),
        all_(rows),
        responses_(rows, family),
        scale_(1 / scales.mean_weight) {
    traits_.steepness = family->traits().steepness;
  }

  void evaluate(const UnitRows& rows, Batch& batch) override {
    // The family also takes the rows without weight, which a batch leaves out.
    const std::size_t first = all_.first(rows.unit);
    const std::size_t count = all_.first(rows.unit + 1) - first;
    kept_.clear();
    for (std::size_t row = 0; row < count; ++row) {
      if (responses_.weight(first + row) > 0) kept_.push_back(row);
    }
    for (std::vector<double>* values : {&eta_, &scores_, &informations_}) values->assign(count, 0);
    for (std::size_t j = 0, at = 0; j < batch.size; ++j, at += rows.count) {
      for (std::size_t k = 0; k < rows.count; ++k) eta_[kept_[k]] = batch.eta[at + k];
      batch.scalars[j] = {};
      batch.scalars[j].log_density =
          -scale_ * responses_.evaluate(rows.unit, eta_.data(), scores_.data(), informations_.data());
      for (std::size_t k = 0; k < rows.count; ++k) {
        batch.slopes[at + k] = scale_ * scores_[kept_[k]];
        batch.weights[at + k] = scale_ * informations_[kept_[k]];
      }
    }
  }

 private:
  const Rows& all_;
  Responses responses_;
  double scale_;
  std::vector<std::size_t> kept_;
  std::vector<double> eta_, scores_, informations_;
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

RegressionDensity::RegressionDensity(const Rows& rows, const Density::Scales& scales)
    : columns_(kCovariates + rows.x.columns() + rows.z.columns() + 1),
      count_once_(rows.weights.empty() && rows.trials.empty()),
      constants_(rows.units()) {
  values_.reserve(rows.y.rows() * columns_);
  std::vector<std::size_t> kept;
  for (std::size_t unit = 0; unit < rows.units(); ++unit) {
    kept.clear();
    for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row) {
      if (value_or(rows.weights, row, 1) * value_or(rows.trials, row, 1) > 0) kept.push_back(row);
    }
    for (const std::size_t row : kept) values_.push_back(rows.y[row][0]);
    for (const std::size_t row : kept) values_.push_back(value_or(rows.weights, row, 1) / scales.mean_weight);
    for (const std::size_t row : kept) values_.push_back(value_or(rows.trials, row, 1));
    for (const std::size_t row : kept) values_.push_back(value_or(rows.offset, row, 0));
    for (const Matrix* covariates : {&rows.x, &rows.z}) {
      for (std::size_t a = 0; a < covariates->columns(); ++a) {
        for (const std::size_t row : kept) values_.push_back((*covariates)[row][a]);
      }
    }
    for (const std::size_t row : kept)
      values_.push_back(std::pow(place_on(scales.curve_index, rows, row), 2));
    starts_.push_back(starts_.back() + kept.size());
  }
  // A unit without rows must not get a null pointer, which stands for the identity.
  values_.reserve(1);
}

UnitRows RegressionDensity::rows(std::size_t unit) const {
  const std::size_t count = starts_[unit + 1] - starts_[unit];
  const auto column = [&](Column which) { return values_.data() + starts_[unit] * columns_ + which * count; };
  return {count,           column(kY),          column(kWeights), column(kTrials),
          column(kOffset), column(kCovariates), constants_[unit], unit,
          count_once_};
}

void RegressionDensity::set_constants(double (*of_row)(double y, double trials, double weight)) {
  for (std::size_t unit = 0; unit < constants_.size(); ++unit) {
    const UnitRows own = rows(unit);
    for (std::size_t row = 0; row < own.count; ++row)
      constants_[unit] += of_row(own.y[row], own.trials[row], own.weights[row]);
  }
}

std::unique_ptr<Density> make_density(const ModelType& type, const Rows& rows,
                                      const Density::Scales& scales) {
  if (type.name == "gaussian") return normal_density(rows, scales);
  if (type.name == "binomial") return binomial_density(rows, scales);
  if (type.name == "poisson") return poisson_density(rows, scales);
  if (type.name == "multinomial") return multinomial_density(rows, scales.mean_weight);
  return std::make_unique<FamilyDensity>(rows, scales, type.family);
}

}  // namespace pairfuse::mixture
