#include "report/colour_scale.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <span>

#include "report/markup.hpp"

namespace pairfuse::report {
namespace {

/// `share` goes from 0 at the first stop to 1 at the last.
Rgb between(std::span<const Rgb> stops, double share) {
  const double along = std::clamp(share, 0.0, 1.0) * static_cast<double>(stops.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(along), stops.size() - 2);
  Rgb colour{};
  for (std::size_t k = 0; k < colour.size(); ++k) {
    colour[k] = static_cast<unsigned char>(
        std::lround(std::lerp(stops[below][k], stops[below + 1][k], along - static_cast<double>(below))));
  }
  return colour;
}

}  // namespace

std::string code_of(Rgb colour) {
  return fmt::format("#{:02x}{:02x}{:02x}", colour[0], colour[1], colour[2]);
}

Rgb rgb_of(std::string_view code) {
  Rgb colour{};
  for (std::size_t k = 0; k < colour.size(); ++k)
    std::from_chars(&code[1 + 2 * k], &code[2 + 2 * k] + 1, colour[k], 16);
  return colour;
}

Rgb diverging(double strength) {
  constexpr std::array<Rgb, 3> kStops{{{33, 102, 172}, {228, 228, 228}, {178, 24, 43}}};
  return between(kStops, (strength + 1) / 2);
}

ColourScale::ColourScale(const Profiles& profiles, std::size_t feature, std::vector<double> values,
                         Style style)
    : profiles_(profiles),
      feature_(feature),
      style_(style == Style::ratio && profiles.average(feature) == 0 ? Style::sequential : style) {
  // A few outliers would leave one colour for all the rest.
  constexpr std::size_t kUnitsPerOutlier = 200;
  constexpr double kLargestRatio = 4;
  constexpr double kLeastRatio = 1.1;
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.empty()) return;
  std::ranges::sort(values);
  const std::size_t outliers = values.size() / kUnitsPerOutlier;
  low_ = values[outliers];
  high_ = values[values.size() - 1 - outliers];
  if (low_ == high_) std::tie(low_, high_) = std::pair(values.front(), values.back());
  if (style_ != Style::ratio) return;
  const double overall = profiles.average(feature);
  const double ratio =
      std::fmin(std::fmax(std::fmax(high_ / overall, overall / low_), kLeastRatio), kLargestRatio);
  low_ = overall / ratio;
  high_ = overall * ratio;
}

double ColourScale::share(double value) const {
  const double along = style_ == Style::ratio ? std::log(value / low_) / std::log(high_ / low_)
                                              : (value - low_) / (high_ - low_);
  return std::isnan(along) ? 0.5 : std::clamp(along, 0.0, 1.0);
}

Rgb ColourScale::at(double share) const {
  constexpr std::array<Rgb, 4> kSequential{{{240, 214, 80}, {88, 184, 130}, {40, 120, 160}, {36, 32, 100}}};
  constexpr std::array<Rgb, 2> kBlackToWhite{{{0, 0, 0}, {255, 255, 255}}};
  if (style_ == Style::ratio) return diverging(2 * share - 1);
  return style_ == Style::grey ? between(kBlackToWhite, share) : between(kSequential, share);
}

std::string ColourScale::legend() const {
  constexpr int kSteps = 6;
  std::vector<std::string> stops;
  for (int step = 0; step <= kSteps; ++step) stops.push_back(code_of(at(static_cast<double>(step) / kSteps)));
  const std::string bar = fmt::format("<i class=\"ramp\" style=\"background:linear-gradient(90deg,{})\"></i>",
                                      fmt::join(stops, ","));
  if (style_ != Style::ratio) return profiles_.text(low_, feature_) + bar + profiles_.text(high_, feature_);
  const double overall = profiles_.average(feature_);
  return fmt::format("{} {:.2g}{}{:.2g}, against {} for all units together", profiles_.ratio_name(),
                     low_ / overall, bar, high_ / overall, profiles_.text(overall, feature_));
}

}  // namespace pairfuse::report
