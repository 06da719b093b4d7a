#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/bitmap.hpp"
#include "report/parts.hpp"

namespace pairfuse::report {
namespace {

template <class ColourOf>
std::string tile(const PlacedUnits& places, std::string_view title, std::string_view legend,
                 ColourOf colour_of) {
  std::vector<Rgb> pixels(places.labels.size());
  for (std::size_t unit = 0; unit < pixels.size(); ++unit) pixels[unit] = colour_of(unit);
  return fmt::format("<div>{0}<img alt=\"{0}\" src=\"{1}\"/>{2}</div>", title,
                     bitmap_address(pixels, places.width), legend);
}

/// The data, if the model is of values, and the fit on the same scale.
std::string tiles_of_one_feature(const Digest& digest) {
  const PlacedUnits& places = digest.places;
  const Profiles& profiles = digest.profiles;
  const bool has_data = places.observed.rows() > 0;
  const auto column = static_cast<std::size_t>(std::ranges::find(places.features, profiles.ranking()[0]) -
                                               places.features.begin());
  const ColourScale scale(profiles, places.features[column],
                          column_values(has_data ? places.observed : places.fitted, column),
                          profiles.are_ratios() ? ColourScale::Style::ratio : ColourScale::Style::grey);
  const auto shaded = [&](std::string_view title, const Matrix& values) {
    return tile(places, fmt::format("{}: {}", title, profiles.title(places.features[column])), scale.legend(),
                [&](std::size_t unit) {
                  return std::isnan(values[unit][column]) ? rgb_of(colour(1))
                                                          : scale.at(scale.share(values[unit][column]));
                });
  };
  return (has_data ? shaded("Data", places.observed) : "") + shaded("Fitted", places.fitted);
}

/// Three columns of values as red, green and blue, on one scale.
std::string tiles_in_colour(const Digest& digest) {
  const PlacedUnits& places = digest.places;
  const ColourScale scale(digest.profiles, 0, places.observed.values(), ColourScale::Style::grey);
  const auto coloured = [&](std::string_view title, const Matrix& values) {
    return tile(places, title, "", [&](std::size_t unit) {
      Rgb pixel{};
      for (std::size_t k = 0; k < pixel.size(); ++k) pixel[k] = scale.at(scale.share(values[unit][k]))[k];
      return pixel;
    });
  };
  return coloured("Data", places.observed) + coloured("Fitted", places.fitted);
}

}  // namespace

std::string images(const Digest& digest) {
  const PlacedUnits& places = digest.places;
  const bool is_in_colour = places.observed.rows() > 0 && digest.result.terms.size() == 3;
  std::string tiles = is_in_colour ? tiles_in_colour(digest) : tiles_of_one_feature(digest);
  std::string caption =
      places.stride == 1
          ? "A pixel is a unit."
          : fmt::format("A pixel is one unit of a block of {0} by {0}; the others are not drawn.",
                        places.stride);
  if (is_in_colour) caption += " The three columns are drawn as red, green and blue.";
  if (std::ranges::any_of(places.fitted.values(), [](double value) { return std::isnan(value); }))
    caption.append(" ").append(swatch(colour(1), "undetermined or unbounded"));
  if (!is_smooth(digest.options) && digest.clusters.count > 1) {
    caption = digest.clusters.region_legend() + caption;
    tiles += tile(places, "Clusters", "", [&](std::size_t unit) {
      return rgb_of(region_colour(digest.clusters.position(places.labels[unit]), places.labels[unit]));
    });
  }
  return figure(
      "pixels",
      fmt::format("{} rows of {} units", grouped(digest.result.grid[0]), grouped(digest.result.grid[1])),
      "<div class=\"tiles\">" + tiles + "</div>", caption, true);
}

}  // namespace pairfuse::report
