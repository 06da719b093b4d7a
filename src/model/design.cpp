#include "model/design.hpp"

#include <cmath>

#include "base/vectors.hpp"

namespace pairfuse {

std::vector<double> Design::combination(std::size_t term) const {
  std::vector<double> weights(factors.size());
  for (std::size_t k = 0; term == intercept && k < weights.size(); ++k) weights[k] = -centres[k] * factors[k];
  weights[term] = factors[term];
  return weights;
}

double Design::size_of(std::size_t term) const {
  if (term != intercept) return factors[term];
  const std::vector<double> weights = combination(term);
  return std::sqrt(dot(weights.data(), weights.data(), weights.size()));
}

void Design::to_data_units(double* beta, const double* shared) const {
  const std::size_t p = terms.size();
  for (std::size_t k = 0; k < p; ++k) beta[k] *= factors[k];
  if (intercept != 0) return;
  beta[0] -= dot(centres.data(), beta, p);
  for (std::size_t k = p; shared != nullptr && k < factors.size(); ++k)
    beta[0] -= centres[k] * factors[k] * shared[k - p];
}

std::vector<double> Design::shared_in_data_units(const std::vector<double>& shared) const {
  const std::size_t p = terms.size();
  std::vector<double> converted;
  for (std::size_t j = 0; j < shared.size(); ++j)
    converted.push_back(dot(&combination(p + j)[p], shared.data(), shared.size()));
  return converted;
}

}  // namespace pairfuse
