#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/vectors.hpp"
#include "graph/builder.hpp"
#include "report/collect.hpp"
#include "report/parts.hpp"
#include "report/plot.hpp"

namespace pairfuse::report {
namespace {

constexpr std::size_t kBins = 50;

double largest_difference(const double* a, const double* b, std::size_t size) {
  double largest = 0;
  for (std::size_t k = 0; k < size; ++k) largest = std::max(largest, std::abs(a[k] - b[k]));
  return largest;
}

/// The lower of the two values that an interpolated quantile lies between. Reorders the values.
double quantile(std::vector<double>& values, double share) {
  const auto at =
      values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

/// Q, if the graph is threshold:Q.
std::optional<double> threshold_share(const Options& options) {
  if (options.graph.empty()) return std::nullopt;
  const GraphSpec spec = GraphSpec::parse(options.graph, options.graph_weights, false);
  return spec.kind == GraphSpec::Kind::threshold ? std::optional(spec.parameter) : std::nullopt;
}

/// The last bin also has all that lies beyond it.
std::vector<double> histogram(const std::vector<double>& distances, double width) {
  std::vector<double> counts(kBins);
  for (const double distance : distances)
    ++counts[static_cast<std::size_t>(std::min<double>(distance / width, kBins - 1))];
  return counts;
}

}  // namespace

std::string pair_distances(const Digest& digest) {
  constexpr double kMostWork = 2e7;
  constexpr double kMostUnits = 400;
  // The axis ends here, so that a few far pairs do not squeeze the rest.
  constexpr double kShareOnTheAxis = 0.995;
  const std::optional<double> share =
      digest.facts.coordinates.empty() ? threshold_share(digest.options) : std::nullopt;
  const bool on_shares = digest.profiles.are_shares();
  const Matrix& points = digest.result.sample.points;
  const std::size_t p = points.columns();
  const std::vector<std::size_t> units =
      spaced(points.rows(),
             static_cast<std::size_t>(std::min(kMostUnits, std::sqrt(kMostWork / static_cast<double>(p)))));
  if (units.size() < 3) return "";

  std::vector<double> all;
  std::vector<double> within;
  for (std::size_t a = 0; a < units.size(); ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      const double* from = points[units[a]];
      const double* to = points[units[b]];
      all.push_back(on_shares ? largest_difference(from, to, p) : std::sqrt(squared_distance(from, to, p)));
      if (digest.labels[units[a]] == digest.labels[units[b]]) within.push_back(all.back());
    }
  }
  const double far = quantile(all, kShareOnTheAxis);
  const double width = (far > 0 ? far : 1) / (kBins - 1);
  const std::vector<double> totals = histogram(all, width);
  const std::vector<double> inside = histogram(within, width);
  Plot plot(Axis::from_zero("distance", width * kBins, false),
            Axis::from_zero("pairs", std::ranges::max(totals)));
  for (std::size_t bin = 0; bin < kBins; ++bin) {
    const double left = static_cast<double>(bin) * width;
    const double right = left + 0.92 * width;
    plot.box({left, inside[bin]}, {right, totals[bin]}, kGrey);
    plot.box({left, 0}, {right, inside[bin]}, colour(0));
  }
  const bool is_whole = std::ssize(units) == digest.result.units;
  if (share) {
    const double threshold = quantile(all, *share);
    plot.mark_x(threshold, fmt::format("edges up to {}{}", is_whole ? "" : "about ", rounded(threshold)));
  }
  return figure("distances", "Distances between pairs of units", plot.svg("A histogram of pair distances"),
                fmt::format("{} {}<br/>{}, for all pairs of {} units. The last bar includes all longer ones.",
                            swatch(colour(0), "in one cluster"), swatch(kGrey, "in different clusters"),
                            on_shares ? "The largest difference in a category's share against the reference"
                                      : "Between the units' own estimates, on the penalty's scale",
                            is_whole ? "the" : fmt::format("a sample of {}", units.size())));
}

}  // namespace pairfuse::report
