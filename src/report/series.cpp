#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "report/collect.hpp"
#include "report/parts.hpp"
#include "report/plot.hpp"

namespace pairfuse::report {
namespace {

constexpr std::size_t kMostDots = 2000;
constexpr std::size_t kMostBreaks = 50;

/// Evenly spread rows, in the chain's order.
std::vector<std::size_t> rows_to_draw(const FittedRows& rows) {
  std::vector<std::size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t row) { return rows.along_chain[row]; });
  std::vector<std::size_t> drawn = spaced(order.size(), kMostDots);
  for (std::size_t& row : drawn) row = order[row];
  return drawn;
}

/// A band over the places where each break may lie, and a line at the likeliest.
void add_breaks(Plot& plot, const Digest& digest, const Axis& values) {
  if (digest.segments.size() > kMostBreaks + 1) return;
  const auto at = [&](const Place& place) {
    return digest.rows.follows_time ? place.time : static_cast<double>(place.position);
  };
  for (std::size_t k = 1; k < digest.segments.size(); ++k) {
    const NamedSegment& segment = digest.segments[k];
    // A break lies between two units.
    const double shift = (at(segment.first) - at(digest.segments[k - 1].last)) / 2;
    plot.box({at(segment.earliest_first) - shift, values.low},
             {at(segment.latest_first) - shift, values.high}, "#dfe4ea");
    plot.dashes({{at(segment.first) - shift, values.low}, {at(segment.first) - shift, values.high}},
                "#7b8794");
  }
}

/// A line for each stretch of rows in one cluster, or one for all of a smoothed series.
void add_fit(Plot& plot, const Digest& digest, const std::vector<std::size_t>& drawn, std::size_t column) {
  const FittedRows& rows = digest.rows;
  const auto cluster_at = [&](std::size_t k) {
    return is_smooth(digest.options) ? 0 : rows.labels[drawn[k]];
  };
  std::map<std::string_view, std::vector<std::vector<Spot>>> lines;
  for (std::size_t k = 0; k < drawn.size(); ++k) {
    const std::size_t position = is_smooth(digest.options) ? 0 : digest.clusters.position(cluster_at(k));
    std::vector<std::vector<Spot>>& pieces = lines[position < kColours ? colour(position) : kInk];
    if (k == 0 || cluster_at(k) != cluster_at(k - 1)) pieces.emplace_back();
    std::vector<Spot>& piece = pieces.back();
    const Spot spot{rows.along_chain[drawn[k]], rows.fitted[drawn[k]][column]};
    // A level stretch needs only its ends.
    if (piece.size() > 1 && piece.back().y == spot.y && piece[piece.size() - 2].y == spot.y) piece.pop_back();
    piece.push_back(spot);
  }
  for (const auto& [stroke, pieces] : lines) plot.lines(pieces, stroke, 3);
}

std::string series_plot(const Digest& digest, const std::vector<std::size_t>& drawn, std::size_t column) {
  const FittedRows& rows = digest.rows;
  std::vector<double> extent;
  std::vector<Spot> dots;
  for (const std::size_t row : drawn) {
    extent.insert(extent.end(), {rows.observed[row][column], rows.fitted[row][column]});
    if (std::isfinite(rows.observed[row][column]))
      dots.push_back({rows.along_chain[row], rows.observed[row][column]});
  }
  const std::string name = digest.model.outcome == Outcome::response
                               ? rows.response_title(digest)
                               : digest.profiles.title(rows.features[column]);
  const Axis values = Axis::linear(name, extent);
  Plot plot(rows.follows_time ? time_axis(digest.facts, rows.along_chain)
                              : Axis::linear("position along the chain", rows.along_chain),
            values, {kPageWidth, rows.features.size() == 1 ? 340.0 : 220.0});
  add_breaks(plot, digest, values);
  plot.dots(dots, "#7b8794", dots.size() > 500 ? 3 : 4.5, 0.8);
  add_fit(plot, digest, drawn, column);
  return plot.svg("The series of " + name);
}

}  // namespace

std::string series(const Digest& digest) {
  const FittedRows& rows = digest.rows;
  if (rows.along_chain.empty()) return "";
  const std::vector<std::size_t> drawn = rows_to_draw(rows);
  std::string plots;
  for (std::size_t column = 0; column < rows.features.size(); ++column)
    plots += series_plot(digest, drawn, column);
  std::string caption = is_smooth(digest.options)
                            ? "A dot is a row of the data, and the line is the smoothed fit."
                            : "A dot is a row of the data, and a line is a segment's fit.";
  const std::size_t breaks = std::max<std::size_t>(digest.segments.size(), 1) - 1;
  if (breaks > 0 && breaks <= kMostBreaks)
    caption += " Dashes mark a break, and a grey band the 95% range of its place.";
  if (drawn.size() < rows.size())
    caption += fmt::format(" A sample of {} rows is drawn.", grouped(std::ssize(drawn)));
  std::string html =
      figure("segments", is_smooth(digest.options) ? "Smoothed" : "Segments", plots, caption, true);
  if (breaks == 0) return html;
  return html +
         figure(
             "breaks", counted(static_cast<Global>(breaks), "break"),
             text_table(digest.break_table(kMostBreaks)),
             fmt::format("A break is named by the first unit after it. Its probability is that of this very "
                         "place, given that there is a break nearby. {} has {}.",
                         digest.table_code("segments"),
                         breaks > kMostBreaks ? "these and the later ones" : "the segments"),
             true);
}

}  // namespace pairfuse::report
