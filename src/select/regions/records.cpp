#include "select/regions/records.hpp"

#include <cmath>

#include "model/forms.hpp"

namespace pairfuse {
namespace {

/// A pivot below this share of its diagonal entry is rounding error.
constexpr double kLeastPivot = 1e-11;

}  // namespace

RecordForm::RecordForm(const Shape& shape)
    : shape_{shape.p, 0, shape.curvature},
      size_at_(shape.p + shape.curvature_size()),
      scores_(shape.p),
      pivots_(shape.p),
      sum_(size_at_),
      factors_(shape.curvature == Curvature::dense ? shape.p * shape.p : 0) {}

void RecordForm::eliminate(const double* h, const double* vector, double* scores, double* pivots) const {
  const std::size_t p = shape_.p;
  const auto set_pivot = [&](std::size_t k, double pivot, double diagonal) {
    pivots[k] = pivot > kLeastPivot * std::abs(diagonal) ? pivot : 0;
    return pivots[k] > 0 ? 1 / std::sqrt(pivot) : 0;
  };
  if (shape_.curvature == Curvature::rank_one) {
    // Each step of the elimination leaves a matrix of the same form, with another factor on v v'.
    double factor = h[2 * p] > 0 ? 1 / h[2 * p] : 0;
    double eliminated = 0;
    for (std::size_t k = 0; k < p; ++k) {
      const double v = h[p + k];
      const double scale = set_pivot(k, h[k] - factor * v * v, h[k]);
      scores[k] = scale * (vector[k] + eliminated * v);
      eliminated += factor * v * scale * scores[k];
      if (scale > 0) factor *= h[k] / pivots[k];
    }
  } else {
    for (std::size_t k = 0; k < p; ++k) {
      double* column = &factors_[k * p];
      std::copy(h + k * p + k, h + k * p + p, column + k);
      scores[k] = vector[k];
      for (std::size_t j = 0; j < k; ++j) {
        add_scaled(column + k, -factor(j)[k], factor(j) + k, p - k);
        scores[k] -= factor(j)[k] * scores[j];
      }
      const double scale = set_pivot(k, column[k], h[k * p + k]);
      for (std::size_t j = k; j < p; ++j) column[j] *= scale;
      scores[k] *= scale;
    }
  }
}

// By Sherman and Morrison's formula. Where H is singular b lies in its range, and the correction vanishes.
double RecordForm::rank_one_gain(const double* record) const {
  const std::size_t p = shape_.p;
  const double* diagonal = record + p;
  const double* v = diagonal + p;
  double bb = 0;
  double bv = 0;
  double rest = v[p];
  for (std::size_t k = 0; k < p; ++k) {
    const double inverse = diagonal[k] > 0 ? 1 / diagonal[k] : 0;
    bb += record[k] * record[k] * inverse;
    bv += record[k] * v[k] * inverse;
    rest -= v[k] * v[k] * inverse;
  }
  return bb + (rest > kLeastPivot * v[p] ? bv * bv / rest : 0);
}

double RecordForm::deviance(const double* record, const double* departure) const {
  const std::size_t p = shape_.p;
  const double* h = record + p;
  double square = 0;
  if (shape_.curvature == Curvature::isotropic) {
    square = *h * dot(departure, departure, p);
  } else if (shape_.curvature == Curvature::rank_one) {
    for (std::size_t k = 0; k < p; ++k) square += h[k] * departure[k] * departure[k];
    if (h[2 * p] > 0) square -= std::pow(dot(h + p, departure, p), 2) / h[2 * p];
  } else {
    for (std::size_t k = 0; k < p; ++k) square += departure[k] * dot(h + k * p, departure, p);
  }
  return square - 2 * dot(record, departure, p);
}

Matrix RecordForm::minimisers(const Matrix& records, double ridge) const {
  Matrix found(records.rows(), shape_.p);
  with_form(shape_, [&](auto form) {
    for (std::size_t row = 0; row < records.rows(); ++row) {
      const double* h = records[row] + form.p;
      form.factor(h, ridge + kLeastPivot * form.mean(h));
      form.solve(records[row], found[row]);
    }
  });
  return found;
}

}  // namespace pairfuse
