#include "report/axis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "report/markup.hpp"

namespace pairfuse::report {
namespace {

/// The finite values in rising order, or a 1 if there are none.
std::vector<double> usable(std::vector<double> values, bool positive) {
  std::erase_if(values, [&](double value) { return !std::isfinite(value) || (positive && value <= 0); });
  if (values.empty()) return {1};
  std::ranges::sort(values);
  return values;
}

/// Where a value lies on a logarithmic axis, in powers of ten.
double decades_along(const Axis& axis, double value) {
  const double power = std::log10(value);
  double along = power;
  for (const auto& [from, to] : axis.cuts) along -= std::clamp(power - from, 0.0, to - from);
  return along;
}

Axis with_even_ticks(Axis axis, double least_step = 0) {
  constexpr int kMostSteps = 6;
  const double rough = std::max((axis.high - axis.low) / kMostSteps, least_step);
  const double power = std::pow(10, std::floor(std::log10(rough)));
  const double ratio = rough / power;
  const double step = power * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
  for (int k = 0; k <= kMostSteps; ++k) {
    const double value = (std::ceil(axis.low / step) + k) * step;
    if (value <= axis.high) axis.ticks.emplace_back(value, rounded(value, step));
  }
  return axis;
}

}  // namespace

Axis Axis::linear(std::string title, const std::vector<double>& values) {
  const auto [least, most] = std::ranges::minmax(usable(values, false));
  const bool is_flat = most - least <= 1e-12 * std::abs(most) + 1e-300;
  const double room = is_flat ? std::max(0.05 * std::abs(most), 0.5) : 0.05 * (most - least);
  return with_even_ticks({std::move(title), least - room, most + room});
}

Axis Axis::from_zero(std::string title, double most, bool is_count) {
  return with_even_ticks({std::move(title), 0, most > 0 ? 1.08 * most : 1}, is_count ? 1 : 0);
}

Axis Axis::logarithmic(std::string title, const std::vector<double>& values) {
  constexpr double kLongestStretch = 5;
  const std::vector<double> sorted = usable(values, true);
  Axis axis{std::move(title), sorted.front(), sorted.back(), {}, true};
  for (std::size_t k = 1; k < sorted.size(); ++k) {
    const double from = std::log10(sorted[k - 1]);
    const double to = std::log10(sorted[k]);
    if (to - from > kLongestStretch) axis.cuts.emplace_back(from + 1.2, to - 1.2);
  }
  const double decades = axis.decades();
  const double room = std::pow(10, std::max(0.04 * decades, (1 - decades) / 2));
  axis.low /= room;
  axis.high = std::min(axis.high * room, std::numeric_limits<double>::max());
  const int stride = 1 + static_cast<int>(decades / 8);
  for (int power = static_cast<int>(std::floor(std::log10(sorted[0]))) - 1; power <= std::log10(axis.high);
       ++power) {
    const bool is_cut = std::ranges::any_of(
        axis.cuts, [&](const auto& cut) { return power > cut.first && power < cut.second; });
    for (const int digit : {1, 2, 5}) {
      const double value = digit * std::pow(10, power);
      if (is_cut || value < axis.low || value > axis.high || power % stride != 0 ||
          (digit > 1 && decades > 2.5))
        continue;
      axis.ticks.emplace_back(value,
                              std::abs(power) < 4 ? rounded(value) : fmt::format("{}e{}", digit, power));
    }
  }
  if (std::ranges::count(values, 0) > 0) {
    axis.low /= std::pow(10, 0.15 * std::max(decades, 1.0));
    axis.ticks.emplace(axis.ticks.begin(), 0, "0");
  }
  return axis;
}

Axis Axis::slots(std::string title, std::vector<std::string> labels) {
  Axis axis{std::move(title), -0.5, static_cast<double>(labels.size()) - 0.5, {}, false, false};
  for (std::size_t k = 0; k < labels.size(); ++k) axis.ticks.emplace_back(k, std::move(labels[k]));
  return axis;
}

Axis Axis::reversed() const {
  Axis axis = *this;
  std::swap(axis.low, axis.high);
  return axis;
}

double Axis::decades() const { return decades_along(*this, high) - decades_along(*this, low); }

double Axis::share(double value) const {
  const auto place = [&](double at) { return is_logarithmic ? decades_along(*this, at) : at; };
  const double along = (place(value) - place(low)) / (place(high) - place(low));
  return std::isnan(along) ? 0 : std::clamp(along, 0.0, 1.0);
}

}  // namespace pairfuse::report
