#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "base/names.hpp"
#include "report/colour_scale.hpp"
#include "report/parts.hpp"
#include "report/plot.hpp"

namespace pairfuse::report {
namespace {

/// Puts the seam of the map at the date line or at Greenwich, whichever leaves the units closer together.
void join_at_the_date_line(std::vector<double>& longitudes) {
  std::vector<double> eastward = longitudes;
  for (double& longitude : eastward) longitude += longitude < 0 ? 360 : 0;
  const auto span = [](const std::vector<double>& values) {
    return std::ranges::max(values) - std::ranges::min(values);
  };
  if (span(eastward) < span(longitudes) / 2) longitudes = std::move(eastward);
}

/// The units' places, for maps that differ only in their colours.
class Map {
 public:
  explicit Map(const Digest& digest) {
    const Matrix& coordinates = digest.places.coordinates;
    const std::vector<std::string>& names = digest.facts.coordinates;
    const bool is_line = coordinates.columns() == 1;
    const std::size_t across = !is_line && folded(names[0]).starts_with("lat") ? 1 : 0;
    std::vector<double> x = column_values(coordinates, across);
    const std::vector<double> y =
        is_line ? std::vector<double>(x.size()) : column_values(coordinates, 1 - across);
    if (digest.facts.on_sphere) join_at_the_date_line(x);
    x_ = Axis::linear(label(names[across]), x);
    y_ = is_line ? Axis::slots("", {""}) : Axis::linear(label(names[1 - across]), y);
    if (digest.facts.on_sphere) x_length_ = std::cos((y_.low + y_.high) / 2 * std::numbers::pi / 180);
    shape_ = is_line ? 0 : (y_.high - y_.low) / (x_length_ * (x_.high - x_.low));
    for (std::size_t unit = 0; unit < x.size(); ++unit) spots_.push_back({x[unit], y[unit]});
  }

  /// `colour_of(unit)` gives a layer and a colour, or no colour for no dot. Higher layers are drawn over
  /// lower ones.
  template <class ColourOf>
  [[nodiscard]] std::string svg(double width, std::string_view description, ColourOf colour_of) const {
    constexpr double kMargins = 60;
    constexpr double kTallest = 0.8;
    Plot plot(x_, y_, {width, kMargins + (width - kMargins) * std::clamp(shape_, 0.1, kTallest)});
    if (shape_ > 0) plot.keep_proportions(x_length_);
    const double diameter = std::clamp(std::round(plot.spacing(spots_)), width / 160, width / 50);
    std::map<std::pair<double, std::string>, std::vector<Spot>> layers;
    for (std::size_t unit = 0; unit < spots_.size(); ++unit) layers[colour_of(unit)].push_back(spots_[unit]);
    for (const auto& [layer, spots] : layers) {
      if (!layer.second.empty()) plot.dots(spots, layer.second, diameter);
    }
    return plot.svg(description);
  }

 private:
  Axis x_;
  Axis y_;
  double x_length_ = 1;
  double shape_ = 0;  // Height over width.
  std::vector<Spot> spots_;
};

std::string what_a_dot_is(const Digest& digest) {
  const Global drawn = std::ssize(digest.places.labels);
  return fmt::format(
      "A dot marks a unit's coordinates, and its size says nothing of the unit's area or population.{}",
      drawn < digest.result.units ? fmt::format(" A random sample of {} is drawn.", grouped(drawn)) : "");
}

std::string by_cluster(const Digest& digest, const Map& map) {
  const std::string svg = map.svg(kPageWidth, "A map of the clusters", [&](std::size_t unit) {
    const Global cluster = digest.places.labels[unit];
    const std::size_t position = digest.clusters.position(cluster);
    return std::pair(static_cast<double>(position), std::string(region_colour(position, cluster)));
  });
  return figure("map", "By cluster", svg, digest.clusters.region_legend() + what_a_dot_is(digest), true);
}

/// A map of one value per unit. A unit without one takes the colour `missing`.
std::string shaded(const Map& map, double width, const std::string& name, const std::vector<double>& values,
                   const ColourScale& scale, std::string_view missing) {
  // Dots of one colour are one element of the page.
  constexpr double kShades = 32;
  return map.svg(width, "A map of " + name, [&](std::size_t unit) {
    if (std::isnan(values[unit])) return std::pair(-1.0, std::string(missing));
    const double share = std::round(kShades * scale.share(values[unit])) / kShades;
    return std::pair(std::abs(share - 0.5), code_of(scale.at(share)));
  });
}

/// The fit and, for the leading feature, the units' own values on the same scale, so that what the fit leaves
/// out is seen.
std::string by_feature(const Digest& digest, const Map& map, std::size_t column) {
  const PlacedUnits& places = digest.places;
  const Profiles& profiles = digest.profiles;
  const std::size_t feature = places.features[column];
  const bool is_wide = places.features.size() == 1;
  const double width = is_wide ? kPageWidth : kHalfPage.width;
  const bool shows_data = places.observed.rows() > 0 && feature == profiles.ranking()[0];
  const std::vector<double> fitted = column_values(places.fitted, column);
  const std::vector<double> scaled = shows_data ? column_values(places.observed, column) : fitted;
  const ColourScale scale(profiles, feature, scaled,
                          profiles.are_ratios() ? ColourScale::Style::ratio : ColourScale::Style::sequential);
  const std::string name = profiles.title(feature);
  std::string html;
  if (digest.clusters.count > 1 || is_smooth(digest.options)) {
    const bool lacks_some = std::ranges::any_of(fitted, [](double value) { return std::isnan(value); });
    html =
        figure(fmt::format("map-{}", column), "Fitted " + name, shaded(map, width, name, fitted, scale, kInk),
               fmt::format("{} {}<br/>{}", scale.legend(),
                           lacks_some ? swatch(kInk, "undetermined or unbounded") : "",
                           is_smooth(digest.options)
                               ? "A dot has the unit's smoothed estimate. " + what_a_dot_is(digest)
                               : "A dot has the estimate of the unit's cluster, not the unit's own value."),
               is_wide);
  }
  if (!shows_data) return html;
  return html + figure("map-observed", "Observed " + name, shaded(map, width, name, scaled, scale, ""),
                       fmt::format("{}<br/>A dot has the unit's own value{}. Large data are sampled.",
                                   scale.legend(),
                                   profiles.are_ratios() ? ", which is noisy where counts are small" : ""),
                       is_wide);
}

}  // namespace

std::string maps(const Digest& digest) {
  if (digest.places.coordinates.rows() == 0) return "";
  const Map map(digest);
  std::string html = is_smooth(digest.options) ? "" : by_cluster(digest, map);
  for (std::size_t column = 0; column < digest.places.features.size(); ++column)
    html += by_feature(digest, map, column);
  return html;
}

}  // namespace pairfuse::report
