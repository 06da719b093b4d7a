#include "model/penalty.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/names.hpp"

namespace pairfuse {
namespace {

double soft_threshold(double t, double by) { return std::max(t - by, 0.0); }

double mcp_slope(double t, double c, double a) { return soft_threshold(c, t * (1 / a)); }
double scad_slope(double t, double c, double a) {
  return std::min(c, soft_threshold(a * c, t) * (1 / (a - 1)));
}
double truncated_slope(double t, double c, double a) { return t < a ? c : 0; }

template <auto kSlope>
void slopes(std::span<double> lengths, const double* weights, double lambda, double a) {
  for (std::size_t edge = 0; edge < lengths.size(); ++edge)
    lengths[edge] = kSlope(lengths[edge], lambda * weights[edge], a);
}

constexpr PenaltyType kMcp{
    .name = "mcp",
    .concave = true,
    .value = [](double t, double c, double a) { return t < a * c ? c * t - t * t / (2 * a) : a * c * c / 2; },
    .slope = mcp_slope,
    .slopes = slopes<mcp_slope>,
    .shrink = [](double t, double c, double a,
                 double rho) { return t < a * c ? soft_threshold(t, c / rho) / (1 - 1 / (a * rho)) : t; },
    .least_rho = [](double a) { return 1 / a; },
    .default_concavity = 3,
};

constexpr PenaltyType kScad{
    .name = "scad",
    .concave = true,
    .value =
        [](double t, double c, double a) {
          const double bent = std::clamp(t, c, a * c) - c;
          return c * std::min(t, a * c) - bent * bent / (2 * (a - 1));
        },
    .slope = scad_slope,
    .slopes = slopes<scad_slope>,
    .shrink =
        [](double t, double c, double a, double rho) {
          if (t <= c + c / rho) return soft_threshold(t, c / rho);
          const double bend = 1 / ((a - 1) * rho);
          return t < a * c ? (t - a * c * bend) / (1 - bend) : t;
        },
    .least_rho = [](double a) { return 1 / (a - 1); },
    .least_concavity = 1,
    .default_concavity = 3.7,
};

constexpr PenaltyType kTruncated{
    .name = "tlp",
    .concave = true,
    .value = [](double t, double c, double a) { return c * std::min(t, a); },
    .slope = truncated_slope,
    .slopes = slopes<truncated_slope>,
    .shrink =
        [](double t, double c, double a, double rho) {
          const double shrunk = soft_threshold(t, c / rho);
          return c * shrunk + rho * (t - shrunk) * (t - shrunk) / 2 <= c * a ? shrunk : t;
        },
    .least_rho = [](double /*a*/) { return 0.0; },
};

}  // namespace

double Penalty::length(const double* difference, std::size_t size) const {
  double sum = 0;
  for (std::size_t k = 0; k < size; ++k)
    sum += type->separable ? std::abs(difference[k]) : difference[k] * difference[k];
  return type->separable ? sum : std::sqrt(sum);
}

const PenaltyType& find_penalty(std::string_view name) {
  static constexpr std::array kPenalties{
      PenaltyType{.name = "l2"}, PenaltyType{.name = "l1", .separable = true}, kMcp, kScad, kTruncated};
  return find_named(kPenalties, "--penalty", name);
}

}  // namespace pairfuse
