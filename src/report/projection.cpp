#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/random.hpp"
#include "base/vectors.hpp"
#include "report/parts.hpp"
#include "report/plot.hpp"

namespace pairfuse::report {
namespace {

/// A value per unit of the sample.
struct Column {
  std::string title;
  std::vector<double> values;
};

double squares(const std::vector<double>& values) { return dot(values.data(), values.data(), values.size()); }

/// As an intercept and a slope are when the covariate lies far from 0.
bool are_collinear(Column a, Column b) {
  // From this correlation on, a scatter plot is a line in which no cluster shows.
  constexpr double kCollinear = 0.98;
  for (std::vector<double>* values : {&a.values, &b.values}) {
    const double mean = std::reduce(values->begin(), values->end()) / static_cast<double>(values->size());
    for (double& value : *values) value -= mean;
  }
  return std::abs(dot(a.values.data(), b.values.data(), a.values.size())) >
         kCollinear * std::sqrt(squares(a.values)) * std::sqrt(squares(b.values));
}

/// The scores along the direction of most variance, by power iteration. That direction is taken out of
/// `points`.
std::vector<double> take_component(Matrix& points) {
  constexpr int kSteps = 25;
  const std::size_t p = points.columns();
  std::vector<double> scores(points.rows());
  Random random(0, 0);
  for (double& score : scores) score = random.normal();
  std::vector<double> direction(p);
  for (int step = 0; step < kSteps; ++step) {
    std::ranges::fill(direction, 0);
    const double size = std::sqrt(squares(scores));
    if (size == 0) return scores;
    for (std::size_t row = 0; row < scores.size(); ++row)
      add_scaled(direction.data(), scores[row] / size, points[row], p);
    const double length = std::max(std::sqrt(squares(direction)), 1e-300);
    for (double& entry : direction) entry /= length;
    for (std::size_t row = 0; row < scores.size(); ++row) scores[row] = dot(points[row], direction.data(), p);
  }
  for (std::size_t row = 0; row < scores.size(); ++row)
    add_scaled(points[row], -scores[row], direction.data(), p);
  return scores;
}

std::array<Column, 2> principal_components(Matrix points) {
  std::vector<double> mean(points.columns());
  for (std::size_t row = 0; row < points.rows(); ++row)
    add_scaled(mean.data(), 1 / static_cast<double>(points.rows()), points[row], mean.size());
  for (std::size_t row = 0; row < points.rows(); ++row) add_scaled(points[row], -1, mean.data(), mean.size());
  const double total = std::max(squares(points.values()), 1e-300);
  std::array<Column, 2> components{Column{"component 1", {}}, Column{"component 2", {}}};
  for (auto& [title, values] : components) {
    values = take_component(points);
    title += fmt::format(" ({} of variance)", percent(squares(values) / total));
  }
  return components;
}

/// Small clusters are drawn over large ones, and grey ones under all.
void add_units(Plot& plot, const Digest& digest, const std::vector<double>& x, const std::vector<double>& y) {
  std::vector<std::vector<Spot>> spots(kColours + 1);
  for (std::size_t unit = 0; unit < x.size(); ++unit) {
    const bool is_background = (digest.flags[unit] & kBackground) != 0;
    spots[is_background ? kColours : std::min(digest.positions[unit], kColours)].push_back(
        {x[unit], y[unit]});
  }
  const double diameter = x.size() > 1000 ? 3.5 : 5.5;
  plot.dots(spots[kColours], kGrey, diameter);
  for (std::size_t k = 0; k < kColours; ++k) plot.dots(spots[k], colour(k), diameter, 0.85);
}

std::string scatter(const Digest& digest, const Column& x, const Column& y) {
  Plot plot(Axis::linear(x.title, x.values), Axis::linear(y.title, y.values));
  add_units(plot, digest, x.values, y.values);
  return plot.svg("The units, coloured by cluster");
}

/// A row of dots per cluster.
std::string strips(const Digest& digest, const Column& x) {
  Cells rows = digest.clusters.names(kColours);
  if (digest.clusters.shown() > kColours) rows.emplace_back("others");
  std::vector<double> y;
  Random random(0, 0);
  y.reserve(digest.positions.size());
  for (const std::size_t position : digest.positions)
    y.push_back(static_cast<double>(std::min(position, kColours)) + 0.6 * (random.uniform() - 0.5));
  Plot plot(Axis::linear(x.title, x.values), Axis::slots("cluster", rows).reversed());
  add_units(plot, digest, x.values, y);
  return plot.svg("The units of each cluster");
}

std::string caption(const Digest& digest, std::string_view meaning) {
  const bool has_background =
      std::ranges::any_of(digest.flags, [](std::uint8_t bits) { return (bits & kBackground) != 0; });
  const Global drawn = std::ssize(digest.positions);
  return fmt::format(
      "{}{}{}{}", digest.clusters.legend(), meaning,
      has_background ? " Those in the sparse background are grey." : "",
      drawn < digest.result.units ? fmt::format(" A random sample of {} is drawn.", grouped(drawn)) : "");
}

}  // namespace

std::string projection(const Digest& digest) {
  const Sample& sample = digest.result.sample;
  const std::vector<std::string>& terms = digest.result.terms;
  const auto column = [&](std::size_t k) {
    return Column{digest.profiles.are_shares() ? label(terms[k]) : digest.profiles.title(k),
                  column_values(sample.estimates, k)};
  };
  const bool is_values = digest.profiles.kind() == Profiles::Kind::values;
  const bool is_regression = !is_values && !digest.profiles.are_shares();
  std::string meaning =
      is_values       ? "A dot is a unit's values"
      : is_regression ? "A dot is the estimate from one unit's own rows, drawn toward the pooled fit where "
                        "they say little"
      : terms.size() > 2
          ? "A dot is a unit's mix of categories"
          : "A dot is a unit's own log-odds, drawn toward the pooled fit where its counts are small";
  std::string svg;
  if (terms.size() > 2 || (terms.size() == 2 && is_regression && are_collinear(column(0), column(1)))) {
    Matrix points = sample.points;
    // Roots even out the noise in shares of different sizes.
    if (digest.profiles.are_shares())
      std::ranges::transform(points.values(), points.values().begin(),
                             [](double share) { return std::sqrt(share); });
    const auto [first, second] = principal_components(std::move(points));
    svg = scatter(digest, first, second);
    meaning += ", on the first two principal components";
  } else {
    svg = terms.size() == 1 ? strips(digest, column(0)) : scatter(digest, column(0), column(1));
  }
  return figure("projection", "The units by cluster", svg, caption(digest, meaning + "."));
}

}  // namespace pairfuse::report
