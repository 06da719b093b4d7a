#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/vectors.hpp"
#include "model/quadratic.hpp"

namespace pairfuse {

/// The deviance of a set of units as a quadratic, δ'Hδ − 2b'δ, in their common departure δ from the pooled
/// fit. A record holds b, H, the number of units and their total, so that of a union is the sum of its
/// parts'.
class RecordForm {
 public:
  explicit RecordForm(const Shape& shape);

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] std::size_t width() const { return size_at_ + 2; }
  [[nodiscard]] std::size_t size_at() const { return size_at_; }
  [[nodiscard]] std::size_t total_at() const { return size_at_ + 1; }

  /// What the best δ takes off the deviance: b'H⁺b.
  double gain(const double* record) const {
    const std::size_t p = shape_.p;
    if (shape_.curvature == Curvature::isotropic)
      return record[p] > 0 ? dot(record, record, p) / record[p] : 0;
    if (shape_.curvature == Curvature::rank_one) return rank_one_gain(record);
    standardise(record + p, record, scores_.data(), pivots_.data());
    return dot(scores_.data(), scores_.data(), p);
  }
  /// The gain of the first record plus `sign` times the second.
  double gain(const double* first, double sign, const double* second) const {
    for (std::size_t k = 0; k < size_at_; ++k) sum_[k] = first[k] + sign * second[k];
    return gain(sum_.data());
  }
  /// How much the deviance rises if the two must share their coefficients.
  double rise(const double* first, const double* second) const {
    return std::max(gain(first) + gain(second) - gain(first, 1, second), 0.0);
  }
  double deviance(const double* record, const double* departure) const;
  /// The best δ for each row of `records`, with `ridge` added to H.
  [[nodiscard]] Matrix minimisers(const Matrix& records, double ridge = 0) const;

  /// With H = L D L', sets `scores` to D^(−1/2) L⁻¹ `vector` and `pivots` to D. Both are 0 in a direction
  /// that H leaves open.
  void standardise(const double* h, const double* vector, double* scores, double* pivots) const {
    if (shape_.curvature != Curvature::isotropic) return eliminate(h, vector, scores, pivots);
    const double pivot = std::max(*h, 0.0);
    const double scale = pivot > 0 ? 1 / std::sqrt(pivot) : 0;
    for (std::size_t k = 0; k < shape_.p; ++k) scores[k] = scale * vector[k], pivots[k] = pivot;
  }
  /// After `standardise` on a dense H: column k of L D^(1/2), from its diagonal down.
  [[nodiscard]] const double* factor(std::size_t k) const { return &factors_[k * shape_.p]; }

 private:
  double rank_one_gain(const double* record) const;
  void eliminate(const double* h, const double* vector, double* scores, double* pivots) const;

  Shape shape_;
  std::size_t size_at_;
  mutable std::vector<double> scores_, pivots_, sum_, factors_;
};

}  // namespace pairfuse
