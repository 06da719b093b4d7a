#include "select/shapes/covariances.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "base/vectors.hpp"
#include "model/dense.hpp"

namespace pairfuse {
namespace {

using Structure = CovarianceForm::Structure;
using Sharing = CovarianceForm::Sharing;

/// Gives a covariance the structure, keeps it positive definite, and returns its whitener.
std::vector<double> whitener_of(std::vector<double>& covariance, Structure structure,
                                const std::vector<double>& floors) {
  constexpr double kRidge = 1e-11;
  const std::size_t p = floors.size();
  double mean = 0;
  for (std::size_t k = 0; k < p; ++k) mean += covariance[k * p + k] / static_cast<double>(p);
  std::vector<double> whitener(p * p);
  for (std::size_t k = 0; k < p; ++k) {
    if (structure != Structure::full) std::fill_n(&covariance[k * p], k, 0);
    double& variance = covariance[k * p + k];
    variance = std::max(structure == Structure::round ? mean : variance, floors[k]) * (1 + kRidge);
    whitener[k * p + k] = 1 / std::sqrt(variance);
  }
  return structure == Structure::full ? inverse_cholesky(covariance, p) : whitener;
}

/// tr W S W', from the lower half of S.
double whitened_trace(const double* whitener, const double* products, std::size_t p, Structure structure) {
  double trace = 0;
  for (std::size_t row = 0; row < p; ++row) {
    const double* w = whitener + row * p;
    for (std::size_t k = structure == Structure::full ? 0 : row; k <= row; ++k) {
      const double off_diagonal = structure == Structure::full ? 2 * dot(products + k * p, w, k) : 0;
      trace += w[k] * (w[k] * products[k * p + k] + off_diagonal);
    }
  }
  return trace;
}

}  // namespace

Covariances estimate_covariances(const Scatters& scatters, CovarianceForm form) {
  const auto& [counts, products, floors] = scatters;
  const std::size_t p = floors.size();
  const auto dimensions = static_cast<double>(p);
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  std::vector<double> sizes(counts.size(), 1);
  std::vector<double> common;
  std::vector<double> whitener;
  for (int pass = 0; pass < (form.sharing == Sharing::common ? 1 : 2); ++pass) {
    common.assign(p * p, 0);
    for (std::size_t k = 0; k < counts.size(); ++k)
      add_scaled(common.data(), 1 / (sizes[k] * total), products[k], p * p);
    whitener = whitener_of(common, form.structure, floors);
    for (std::size_t k = 0; k < counts.size() && form.sharing != Sharing::common; ++k)
      sizes[k] = (whitened_trace(whitener.data(), products[k], p, form.structure) / dimensions + 1) /
                 (counts[k] + 1);
  }

  Covariances found{form, Matrix(counts.size(), p * p), 0};
  // A cluster's own covariance is drawn toward the common one by this many points, which keeps it regular.
  const double prior = form.structure == Structure::full ? dimensions + 2 : 3;
  for (std::size_t k = 0; k < counts.size(); ++k) {
    if (form.sharing == Sharing::own) {
      std::vector<double> own(p * p);
      add_scaled(own.data(), 1 / (counts[k] + prior), products[k], p * p);
      add_scaled(own.data(), prior * sizes[k] / (counts[k] + prior), common.data(), p * p);
      std::ranges::copy(whitener_of(own, form.structure, floors), found.whiteners[k]);
    } else {
      add_scaled(found.whiteners[k], 1 / std::sqrt(sizes[k]), whitener.data(), p * p);
    }
    found.deviance += whitened_trace(found.whiteners[k], products[k], p, form.structure);
    for (std::size_t a = 0; a < p; ++a)
      found.deviance -= 2 * counts[k] * std::log(found.whiteners[k][a * p + a]);
  }
  return found;
}

Covariances best_covariances(const Scatters& scatters, double parameter_cost) {
  const std::size_t p = scatters.floors.size();
  const std::size_t count = scatters.counts.size();
  std::optional<Covariances> best;
  double least = std::numeric_limits<double>::infinity();
  for (const Structure structure : {Structure::round, Structure::diagonal, Structure::full}) {
    for (const Sharing sharing : {Sharing::common, Sharing::own_size, Sharing::own}) {
      if ((structure != Structure::round && p == 1) || (sharing != Sharing::common && count == 1) ||
          (structure == Structure::round && sharing == Sharing::own))
        continue;
      Covariances tried = estimate_covariances(scatters, {structure, sharing});
      const double score = tried.deviance + parameter_cost * tried.form.parameters(count, p);
      if (best && !(score < least)) continue;
      least = score;
      best = std::move(tried);
    }
  }
  return std::move(best).value();
}

}  // namespace pairfuse
