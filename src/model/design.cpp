#include "model/design.hpp"

#include "base/vectors.hpp"

namespace pairfuse {

std::vector<double> Design::combination(std::size_t term) const {
  std::vector<double> weights(factors.size());
  for (std::size_t k = 0; term == intercept && k < weights.size(); ++k) weights[k] = -centres[k] * factors[k];
  weights[term] = factors[term];
  return weights;
}

void Design::to_data_units(double* beta, const double* shared) const {
  const std::size_t p = terms.size();
  for (std::size_t k = 0; k < p; ++k) beta[k] *= factors[k];
  if (intercept != 0) return;
  beta[0] -= dot(centres.data(), beta, p);
  for (std::size_t k = p; shared != nullptr && k < factors.size(); ++k)
    beta[0] -= centres[k] * factors[k] * shared[k - p];
}

void Design::shared_to_data_units(double* shared) const {
  const std::size_t p = terms.size();
  const std::size_t q = shared_terms.size();
  for (std::size_t j = 0; j < q; ++j) shared[j] *= factors[p + j];
  if (intercept == p) shared[0] -= dot(&centres[p], shared, q);
}

std::vector<double> Design::shared_in_data_units(std::vector<double> shared) const {
  shared_to_data_units(shared.data());
  return shared;
}

}  // namespace pairfuse
