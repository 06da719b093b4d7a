#include "select/shapes/ellipses.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "base/products.hpp"
#include "base/special.hpp"
#include "base/vectors.hpp"
#include "select/shapes/embedding.hpp"

namespace pairfuse {
namespace {

/// A point is compared with so many of the nearest clusters, which keeps the work linear in their number.
constexpr std::size_t kMostNearby = 16;
/// A term whose logarithm is so far below the largest does not change their sum.
constexpr double kLogRounding = 40;

template <class Size>
double squared_mahalanobis(const double* point, const double* centre, const double* whitener, Size p) {
  // Shorter rows do not repay a call to the vector code.
  constexpr std::size_t kLongRow = 8;
  std::array<double, Embedding::kMostDimensions> away;      // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::array<double, Embedding::kMostDimensions> whitened;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (std::size_t k = 0; k < p; ++k) away[k] = point[k] - centre[k];
  if (p >= kLongRow) {
    multiply_rows({whitener, p, p}, away.data(), whitened.data());
  } else {
    for (std::size_t k = 0; k < p; ++k) whitened[k] = dot(whitener + k * p, away.data(), k + 1);
  }
  return dot(whitened.data(), whitened.data(), p);
}

}  // namespace

double CovarianceForm::parameters(std::size_t clusters, std::size_t dimensions) const {
  const auto count = static_cast<double>(clusters);
  const auto p = static_cast<double>(dimensions);
  const double each = structure == Structure::round      ? 1
                      : structure == Structure::diagonal ? p
                                                         : p * (p + 1) / 2;
  return sharing == Sharing::common ? each : sharing == Sharing::own_size ? each + count - 1 : each * count;
}

std::string CovarianceForm::name() const {
  constexpr std::array kStructures{"round", "diagonal", "full"};
  constexpr std::array kSharings{"one covariance", "proportional covariances", "own covariances"};
  return std::string(kSharings.at(static_cast<std::size_t>(sharing))) + " (" +
         kStructures.at(static_cast<std::size_t>(structure)) + ")";
}

double log_student_constant(double freedom, double dimensions) {
  if (freedom == Ellipses::kNormal) return -dimensions / 2 * std::log(2 * std::numbers::pi);
  return log_gamma((freedom + dimensions) / 2) - log_gamma(freedom / 2) -
         dimensions / 2 * std::log(freedom * std::numbers::pi);
}

double log_student_kernel(double freedom, double dimensions, double squared_distance) {
  return freedom == Ellipses::kNormal
             ? -squared_distance / 2
             : -(freedom + dimensions) / 2 * std::log(1 + squared_distance / freedom);
}

void Ellipses::prepare() {
  std::vector<Global> ids(size());
  std::iota(ids.begin(), ids.end(), 0);
  index = size() > kMostNearby ? NeighbourIndex::build(centres, ids, kMostNearby) : nullptr;
  const std::size_t p = dimensions();
  log_heights.assign(size(), log_student_constant(freedom, static_cast<double>(p)));
  for (std::size_t cluster = 0; cluster < size(); ++cluster) {
    log_heights[cluster] += std::log(shares[cluster]);
    for (std::size_t k = 0; k < p; ++k) log_heights[cluster] += std::log(whiteners[cluster][k * p + k]);
  }
}

void Ellipses::list_nearby(const double* point, std::vector<Membership>& memberships) const {
  std::array<Neighbour, kMostNearby> nearest;
  if (index) index->search(Matrix(1, dimensions(), {point, point + dimensions()}), nearest);
  for (Local k = 0; k < std::min(size(), kMostNearby); ++k)
    memberships.push_back(
        {std::cmp_less(nearest[k].id, size()) ? static_cast<Local>(nearest[k].id) : k, 0, 0});
}

Ellipses::Density Ellipses::evaluate(const double* point, double inflation,
                                     std::span<Membership> memberships) const {
  const auto count = static_cast<double>(dimensions());
  double top = -std::numeric_limits<double>::infinity();
  with_size(dimensions(), [&](auto p) {
    for (Membership& member : memberships) {
      const double squares =
          squared_mahalanobis(point, centres[member.cluster], whiteners[member.cluster], p);
      member.squared_distance = squares / inflation;
      member.probability =
          log_heights[member.cluster] + log_student_kernel(freedom, count, squares / inflation);
      top = std::max(top, member.probability);
    }
  });
  double sum = 0;
  for (Membership& member : memberships) {
    const double below = top - member.probability;
    sum += member.probability = below == 0 ? 1 : below > kLogRounding ? 0 : std::exp(-below);
  }
  for (Membership& member : memberships) member.probability /= sum;
  const double log_density =
      top + (sum == 1 ? 0 : std::log(sum)) - (inflation == 1 ? 0 : count / 2 * std::log(inflation));
  if (background_density == 0) return {log_density, 0};
  const double density = std::exp(log_density) + background_density;
  return {std::log(density), background_density / density};
}

}  // namespace pairfuse
