#include "select/mixture/density.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pairfuse::mixture {
void Batch::resize(std::size_t evaluations, std::size_t rows) {
  size = evaluations;
  length = rows;
  if (scalars.size() < size) scalars.resize(size);
  if (eta.size() > size * length) return;
  for (std::vector<double>* values : {&eta, &slopes, &weights, &carries}) values->resize(size * length + 1);
}

void Batch::weigh(std::size_t evaluation, const double* in, double* out) const {
  if (coupling != nullptr) return coupling->multiply(&eta[evaluation * length], in, out);
  const double* weight = &weights[evaluation * length];
  const double* carry = &carries[evaluation * length];
  double mean = 0;
  if (ignores_level) {
    double total = 1e-300;
    for (std::size_t row = 0; row < length; ++row) {
      const double link = has_carries && row > 0 ? carry[row] : 0;
      mean += weight[row] * (1 + link) * (in[row] + (link != 0 ? link * in[row - 1] : 0));
      total += weight[row] * (1 + link) * (1 + link);
    }
    mean /= total;
  }
  for (std::size_t row = 0; row < length; ++row) out[row] = weight[row] * (in[row] - mean);
  if (!has_carries) return;
  for (std::size_t row = 1; row < length; ++row) {
    out[row] += weight[row] * carry[row] * (in[row - 1] - mean);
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
      if (has_weight(rows, row)) kept.push_back(row);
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

void RegressionDensity::ignore_levels() {
  traits_.ignores_level = true;
  for (std::size_t unit = 0; unit + 1 < starts_.size(); ++unit) {
    const std::size_t count = starts_[unit + 1] - starts_[unit];
    for (std::size_t column = 0; column < columns_ && count > 0; ++column) {
      if (column < kOffset && !(column == kY && traits_.has_variance)) continue;
      const std::span values(&values_[starts_[unit] * columns_ + column * count], count);
      // In two steps, so that a constant becomes exactly zero.
      for (const double first = values[0]; double& value : values) value -= first;
      const double mean = std::reduce(values.begin(), values.end()) / static_cast<double>(count);
      for (double& value : values) value -= mean;
    }
  }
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
  if (type.outcome == Outcome::categories) return multinomial_density(rows, scales.mean_weight);
  const bool is_conditional = type.has_free_level;
  switch (type.family->traits().law) {
    case RowLaw::normal:
      return is_conditional ? conditional_normal_density(rows, scales) : normal_density(rows, scales);
    case RowLaw::poisson:
      return is_conditional ? conditional_poisson_density(rows, scales) : poisson_density(rows, scales);
    case RowLaw::binomial:
      return binomial_density(rows, scales);
    case RowLaw::loss:
      break;
  }
  return loss_density(rows, scales, type.family);
}

}  // namespace pairfuse::mixture
