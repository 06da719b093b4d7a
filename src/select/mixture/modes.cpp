#include "select/mixture/modes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/dense.hpp"

namespace pairfuse::mixture {

double squared_separation(const Data& data, const Fitted& fitted, std::size_t first, std::size_t second,
                          double error_share) {
  const Parameters& at = fitted.parameters;
  const Information& information = fitted.assignment.information;
  const std::size_t width = data.dimensions.width;
  const std::size_t rank = at.terms().rank;
  const auto weigh = [&](const double* vector) {
    std::vector<double> sum = information.times_mean(first, vector);
    add_scaled(sum.data(), 1, information.times_mean(second, vector).data(), width);
    for (double& entry : sum) entry /= 2 * error_share;
    return sum;
  };
  std::vector<double> difference(&at[at.centre(first)], &at[at.dispersion(first)]);
  add_scaled(difference.data(), -1, &at[at.centre(second)], width);
  const std::vector<double> weighted = weigh(difference.data());
  const double square = dot(difference.data(), weighted.data(), width);
  if (rank == 0) return square;

  // Woodbury's identity.
  std::vector<double> inner(rank * rank);
  std::vector<double> along(rank);
  for (std::size_t j = 0; j < rank; ++j) {
    along[j] = dot(&at[at.loading(j)], weighted.data(), width);
    multiply(&at[at.loading(0)], rank, width, weigh(&at[at.loading(j)]).data(), &inner[j * rank]);
  }
  invert(inner.data(), rank, 1, inner.data());
  std::vector<double> solved(rank);
  multiply(inner.data(), rank, rank, along.data(), solved.data());
  return square - dot(along.data(), solved.data(), rank);
}

bool is_bimodal(double squared_separation, double log_ratio_of_shares) {
  if (!(squared_separation > 4)) return false;
  const double half = std::sqrt(squared_separation) / 2;
  const double root = std::sqrt(half * half - 1);
  return std::abs(log_ratio_of_shares) < 2 * (half * root - std::log(half + root));
}

std::vector<Local> find_modes(const Data& data, const Fitted& fitted, double parameter_cost) {
  const Parameters& at = fitted.parameters;
  const Information& information = fitted.assignment.information;
  std::vector<Local> by_size(at.components());
  std::iota(by_size.begin(), by_size.end(), 0);
  std::ranges::stable_sort(by_size, std::greater<>(), [&](Local k) { return information.size(k); });
  // The share of an average unit's error variance that is the Dirichlet's spread of units.
  const auto spread = [&](Local k) {
    if (!data.density->traits().are_shares || !at.terms().overdispersion) return 0.0;
    return 1 / (1 + std::exp(data.first_dispersion - at[at.dispersion(k)]));
  };

  // A component joins the nearest larger one on whose slope it lies.
  std::vector<Local> clusters(at.components());
  Local count = 0;
  for (std::size_t place = 0; place < by_size.size(); ++place) {
    const Local own = by_size[place];
    double nearest = std::numeric_limits<double>::infinity();
    clusters[own] = count;
    for (const Local larger : std::span(by_size).first(place)) {
      // The centres' own errors blur them, so that two which differ by less than a parameter's cost are one.
      const double blur = (1 / information.size(own) + 1 / information.size(larger)) * parameter_cost / 4;
      const double separation =
          squared_separation(data, fitted, own, larger, blur + (spread(own) + spread(larger)) / 2);
      if (separation >= nearest ||
          is_bimodal(separation, std::log(information.size(larger) / information.size(own))))
        continue;
      nearest = separation;
      clusters[own] = clusters[larger];
    }
    count += clusters[own] == count ? 1 : 0;
  }
  return clusters;
}

}  // namespace pairfuse::mixture
