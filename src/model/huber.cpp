#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "model/regression.hpp"

namespace pairfuse {
namespace {

/// In units of the scale. This costs 5% of the efficiency of least squares on normal residuals.
constexpr double kBend = 1.345;
/// The median of |r| for a standard normal r.
constexpr double kNormalMedian = 0.6744897501960817;

struct Weighted {
  double value;
  double weight;
};

/// The least value up to which the weights of all ranks add up to `rest`. Doubles that are not negative have
/// the order of their bits, so each pass settles a digit of those.
double quantile(const FittedResponses& rows, std::span<const Weighted> values, double rest) {
  constexpr unsigned kDigitBits = 9;
  std::vector<Weighted> left;
  std::uint64_t bits = 0;
  for (unsigned shift = 63; shift > 0;) {
    shift -= kDigitBits;
    const auto digit_of = [&](const Weighted& item) {
      return (std::bit_cast<std::uint64_t>(item.value) >> shift) % (1U << kDigitBits);
    };
    std::vector<double> weights(1U << kDigitBits);
    for (const Weighted& item : values) weights[digit_of(item)] += item.weight;
    rows.sum(weights);
    while (weights.size() > 1 && weights.back() == 0) weights.pop_back();
    std::uint64_t digit = 0;
    for (; digit + 1 < weights.size() && (weights[digit] < rest || weights[digit] == 0); ++digit)
      rest -= weights[digit];
    bits |= digit << shift;
    std::vector<Weighted> kept;
    std::ranges::copy_if(values, std::back_inserter(kept),
                         [&](const Weighted& item) { return digit_of(item) == digit; });
    values = left = std::move(kept);
  }
  return std::bit_cast<double>(bits);
}

/// The mean of the middle row's worth of weight. With equal weights that is the median, and with any it is
/// continuous in the values.
double median(const FittedResponses& rows, std::span<const Weighted> values, double total) {
  const double start = (total - rows.mean_weight) / 2;
  const double low = quantile(rows, values, start);
  const double high = quantile(rows, values, start + rows.mean_weight);
  std::array<double, 2> below{};  // The weight below `high`, and its sum of excesses over `low`.
  for (const auto [value, weight] : values) {
    if (value < high) below[0] += weight, below[1] += weight * std::max(value - low, 0.0);
  }
  rows.sum(below);
  return low + (below[1] + (start + rows.mean_weight - below[0]) * (high - low)) / rows.mean_weight;
}

/// Huber's loss of r = (y − η) / scale: ½ r² up to the bend, and linear beyond. The solver steps by the
/// parabola that touches it from above, as iteratively reweighted least squares does.
class Huber : public Family {
 public:
  Huber()
      : Family({.overstates_curvature = true,
                .steepness = 0,
                .least_curvature = 0,
                .has_pearson_residuals = false,
                .law = RowLaw::normal},
               {{"scale", 1}}) {}

  void losses(const FamilyRows& rows, double* loss) const override {
    const double precision = 1 / rows.parameters[0];
    for (std::size_t row = 0; row < rows.count; ++row) {
      const double size = std::abs(rows.y[row] - rows.eta[row]) * precision;
      const double inner = std::min(size, kBend);
      loss[row] = inner * (size - inner / 2);
    }
  }

  void moments(const FamilyRows& rows, double* residual, double* variance) const override {
    const double precision = 1 / (rows.parameters[0] * rows.parameters[0]);
    const double bend = kBend * rows.parameters[0];
    for (std::size_t row = 0; row < rows.count; ++row) {
      const double error = rows.y[row] - rows.eta[row];
      variance[row] = precision * (bend / std::max(std::abs(error), bend));
      residual[row] = variance[row] * error;
    }
    for (std::size_t row = 0; rows.wants_exact_curvature && row < rows.count; ++row)
      variance[row] = variance[row] < precision ? 0 : precision;
  }

  double constants(const FamilyRows& rows, double* /*saturated*/) const override {
    const double integral = std::sqrt(2 * std::numbers::pi) * std::erf(kBend / std::numbers::sqrt2) +
                            2 * std::exp(-kBend * kBend / 2) / kBend;
    return std::reduce(rows.weights, rows.weights + rows.count) * std::log(integral * rows.parameters[0]);
  }

  /// The median absolute residual, scaled to be a normal standard deviation.
  void estimate_parameters(const FittedResponses& rows, std::span<double> values) const override {
    // Where most rows are fitted exactly, the median is zero. The scale is at least this share of the ninth
    // decile and, where that is zero too, this share of the response, which is about its rounding.
    constexpr double kShareOfDecile = 0.01;
    constexpr double kShareOfResponse = 1e-9;
    std::vector<Weighted> sizes(rows.y.size());
    for (std::size_t row = 0; row < sizes.size(); ++row) {
      sizes[row] = {std::max(std::abs(rows.y[row] - rows.eta[row]), kShareOfResponse * std::abs(rows.y[row])),
                    rows.weights[row]};
    }
    double total = std::reduce(rows.weights.begin(), rows.weights.end());
    rows.sum({&total, 1});
    const double scale = std::max(median(rows, sizes, total) / kNormalMedian,
                                  kShareOfDecile * quantile(rows, sizes, 0.9 * total));
    constexpr double kLeastScale = 1e-100;
    if (scale > kLeastScale) values[0] = scale / std::sqrt(1 - rows.leverage);
  }
};

}  // namespace

ModelType huber_model() {
  return regression_type({"huber", Outcome::response, no_objection}, std::make_shared<Huber>(),
                         [](double eta) { return eta; });
}

}  // namespace pairfuse
