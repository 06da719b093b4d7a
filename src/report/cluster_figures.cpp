#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "report/colour_scale.hpp"
#include "report/parts.hpp"
#include "report/plot.hpp"

namespace pairfuse::report {

std::string cluster_sizes(const Digest& digest) {
  const Clusters& clusters = digest.clusters;
  if (clusters.shown() <= 1) return "";
  Plot plot(Axis::slots("cluster", clusters.names(clusters.shown())),
            Axis::from_zero("units", static_cast<double>(clusters.sizes[0])));
  for (std::size_t k = 0; k < clusters.shown(); ++k) {
    const Spot top{static_cast<double>(k), static_cast<double>(clusters.sizes[k])};
    plot.box({top.x - 0.38, 0}, {top.x + 0.38, top.y}, colour(k),
             fmt::format("Cluster {}: {}", clusters.name(k), counted(clusters.sizes[k], "unit")));
    if (plot.fits_slot(grouped(clusters.sizes[0]))) plot.text(top, grouped(clusters.sizes[k]), -8);
  }
  const Global others = clusters.count - static_cast<Global>(clusters.shown());
  const Global left = digest.result.units - std::reduce(clusters.sizes.begin(), clusters.sizes.end());
  return figure("sizes", "Cluster sizes", plot.svg("The size of each cluster"),
                others == 0 ? "The clusters are ordered here by size."
                            : fmt::format("The {} largest. That leaves {} with {}.", clusters.shown(),
                                          counted(others, "cluster"), counted(left, "unit")));
}

std::string heat_map(const Digest& digest) {
  constexpr std::size_t kMostRows = 30;
  constexpr double kFullColour = 2;
  const Profiles& profiles = digest.profiles;
  const std::size_t columns = digest.clusters.shown();
  if (columns <= 1 || profiles.ranking().size() == 1) return "";
  std::vector<std::size_t> features = profiles.ranking();
  features.resize(std::min(features.size(), kMostRows));
  // The first row has the clusters' colours.
  Cells names{"cluster"};
  for (const std::size_t feature : features) names.push_back(label(profiles.name(feature), 28));
  Cells headings = digest.clusters.names(columns);
  headings.emplace_back(profiles.are_shares() ? "all" : "average");
  const auto rows = static_cast<double>(names.size());
  Plot plot(
      Axis::slots("", Cells(headings.size())), Axis::slots("", names).reversed(),
      {std::min(kPageWidth, 280 + 80 * static_cast<double>(columns)), 32 + (rows > 8 ? 19 : 28) * rows});
  for (std::size_t k = 0; k < headings.size(); ++k) {
    const auto x = static_cast<double>(k);
    plot.text({x, 0}, headings[k], -3);
    if (k < columns) plot.box({x - 0.49, 0.25}, {x + 0.49, 0.42}, colour(k));
  }
  for (std::size_t row = 0; row < features.size(); ++row) {
    const auto y = static_cast<double>(row + 1);
    for (std::size_t k = 0; k < columns; ++k) {
      const auto x = static_cast<double>(k);
      const double strength = profiles.contrast(k, features[row]) / kFullColour;
      const std::string value = profiles.value(k, features[row]);
      plot.box({x - 0.49, y - 0.47}, {x + 0.49, y + 0.47}, code_of(diverging(strength)),
               fmt::format("Cluster {}, {}: {}", headings[k], names[row + 1], value));
      if (plot.fits_slot(value)) plot.text({x, y}, value, 0, std::abs(strength) > 0.6 ? "#fff" : kInk);
    }
    plot.text({static_cast<double>(columns), y},
              profiles.text(profiles.average(features[row]), features[row]));
  }
  std::string caption =
      profiles.are_shares()
          ? "Each category's share in each cluster. Red is above its share of all counts and blue below; "
            "full colour is a factor of four."
          : "Each cluster's coefficients. Red is above the average unit's and blue below; full colour is two "
            "standard deviations of the units' own estimates.";
  caption += features.size() < profiles.ranking().size()
                 ? fmt::format(" These {} of {} differ most.", features.size(),
                               grouped(std::ssize(profiles.ranking())))
                 : " The rows that differ most come first.";
  return figure("profiles", "Cluster profiles", plot.svg("A heat map of the clusters' profiles"), caption,
                true);
}

}  // namespace pairfuse::report
