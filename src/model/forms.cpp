#include "model/forms.hpp"

#include <cmath>

namespace pairfuse {

void RankOneForm::factor(const double* h, double shift) {
  double remainder = h[2 * p];
  for (std::size_t k = 0; k < p; ++k) {
    const double diagonal = h[k] * (1 + kDamping) + shift;
    factors_[k] = diagonal > 0 ? 1 / diagonal : 0;
    factors_[p + k] = factors_[k] * h[p + k];
    remainder -= factors_[p + k] * h[p + k];
  }
  const double scale = remainder > 0 ? 1 / std::sqrt(remainder) : 0;
  for (std::size_t k = 0; k < p; ++k) factors_[p + k] *= scale;
}

std::vector<double> mean_curvatures(const Quadratic& quadratic) {
  std::vector<double> means(quadratic.nodes());
  with_form(quadratic.shape, [&](const auto& form) {
    for (std::size_t node = 0; node < means.size(); ++node)
      means[node] = form.mean(quadratic.curvature(node));
  });
  return means;
}

void add_to_diagonal(const Shape& shape, double* h, double amount, std::size_t first) {
  const std::size_t entries = shape.curvature == Curvature::isotropic ? 1 : shape.p;
  const std::size_t spacing = shape.curvature == Curvature::dense ? shape.p + 1 : 1;
  for (std::size_t k = first; k < entries; ++k) h[k * spacing] += amount;
}

}  // namespace pairfuse
