#include "io/report/axis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/report/markup.hpp"

namespace pairfuse::report {
namespace {

std::pair<double, double> extent(std::vector<double> values, bool positive) {
  std::erase_if(values, [&](double value) { return !std::isfinite(value) || (positive && value <= 0); });
  if (values.empty()) return {1, 1};
  return {std::ranges::min(values), std::ranges::max(values)};
}

/// With the digits that tell it from a neighbour this far away.
std::string tick_text(double value, double step) {
  if (value == 0) return "0";
  if (step >= 1 && std::abs(value) < 1e9) return grouped(std::llround(value));
  const int digits = 2 + static_cast<int>(std::log10(std::abs(value) / step));
  return fmt::format("{}{:.{}g}", value < 0 ? "−" : "", std::abs(value), digits);
}

Axis with_even_ticks(Axis axis, double least_step = 0) {
  constexpr int kMostSteps = 6;
  const double rough = std::max((axis.high - axis.low) / kMostSteps, least_step);
  const double power = std::pow(10, std::floor(std::log10(rough)));
  const double ratio = rough / power;
  const double step = power * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
  for (int k = 0; k <= kMostSteps; ++k) {
    const double value = (std::ceil(axis.low / step) + k) * step;
    if (value <= axis.high) axis.ticks.emplace_back(value, tick_text(value, step));
  }
  return axis;
}

}  // namespace

Axis Axis::linear(std::string title, const std::vector<double>& values) {
  const auto [least, most] = extent(values, false);
  const bool is_flat = most - least <= 1e-12 * std::abs(most) + 1e-300;
  const double room = is_flat ? std::max(0.05 * std::abs(most), 0.5) : 0.05 * (most - least);
  return with_even_ticks({std::move(title), least - room, most + room});
}

Axis Axis::from_zero(std::string title, double most, bool is_count) {
  return with_even_ticks({std::move(title), 0, most > 0 ? 1.08 * most : 1}, is_count ? 1 : 0);
}

Axis Axis::logarithmic(std::string title, const std::vector<double>& values) {
  const auto [least, most] = extent(values, true);
  const double decades = std::log10(most) - std::log10(least);
  const double room = std::pow(10, std::max(0.04 * decades, (1 - decades) / 2));
  Axis axis{std::move(title), least / room, most * room, {}, true};
  const int stride = 1 + static_cast<int>(decades / 7);
  for (int power = static_cast<int>(std::floor(std::log10(axis.low))); power <= std::log10(axis.high);
       ++power) {
    for (const double digit : {1, 2, 5}) {
      const double value = digit * std::pow(10, power);
      if (value >= axis.low && value <= axis.high && power % stride == 0 && (digit == 1 || decades < 2.5))
        axis.ticks.emplace_back(value, tick_text(value, value));
    }
  }
  if (std::ranges::count(values, 0) > 0) {
    axis.low /= std::pow(10, 0.15 * std::max(decades, 1.0));
    axis.ticks.emplace_back(0, "0");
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

double Axis::share(double value) const {
  const double along = is_logarithmic ? (std::log(value) - std::log(low)) / (std::log(high) - std::log(low))
                                      : (value - low) / (high - low);
  return std::isnan(along) ? 0 : std::clamp(along, 0.0, 1.0);
}

}  // namespace pairfuse::report
