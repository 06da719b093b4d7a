#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "report/parts.hpp"
#include "report/plot.hpp"

namespace pairfuse::report {
namespace {

/// Half the width of a 95% interval, in standard errors.
constexpr double kReach = 1.959963984540054;

/// From blue through white to red, as the strength goes from −1 to 1.
std::string heat(double strength) {
  const std::array full = strength > 0 ? std::array{178, 24, 43} : std::array{33, 102, 172};
  std::string code = "#";
  for (const int channel : full)
    code += fmt::format("{:02x}", std::lround(247 + std::min(std::abs(strength), 1.0) * (channel - 247)));
  return code;
}

std::string interval(double estimate, double error) {
  if (!std::isfinite(error)) return rounded(estimate) + " (no interval)";
  return fmt::format("{} ({} to {})", rounded(estimate, error), rounded(estimate - kReach * error, error),
                     rounded(estimate + kReach * error, error));
}

std::string interval_plot(const Digest& digest, std::size_t term) {
  const Clusters& clusters = digest.clusters;
  const std::size_t rows = std::min(clusters.shown(), kColours);
  std::vector<double> ends;
  for (std::size_t k = 0; k < rows; ++k) {
    if (digest.profiles.is_open(k, term)) continue;
    for (const double side : {-kReach, kReach})
      ends.push_back(clusters.estimates[k][term] + side * clusters.errors[k][term]);
    ends.push_back(clusters.estimates[k][term]);
  }
  const std::string name = label(digest.result.terms[term], 32);
  const Axis values = Axis::linear(name, ends);
  Plot plot(values, Axis::slots("cluster", clusters.names(rows)).reversed(),
            {kThirdOfPage, 56 + std::max(15 * static_cast<double>(rows), 70.0)});
  for (std::size_t k = 0; k < rows; ++k) {
    const auto row = static_cast<double>(k);
    const double estimate = clusters.estimates[k][term];
    const double reach = kReach * clusters.errors[k][term];
    if (digest.profiles.is_open(k, term)) {
      plot.text({(values.low + values.high) / 2, row}, "open");
      continue;
    }
    if (std::isfinite(reach)) plot.line({{estimate - reach, row}, {estimate + reach, row}}, colour(k), 2);
    plot.dots({{estimate, row}}, colour(k), 7);
  }
  return plot.svg("Estimates of " + name);
}

std::string shared_estimates(const Result& result) {
  const Selection& selected = result.selected;
  std::string html;
  if (!result.shared_terms.empty()) {
    std::vector<Cells> rows{{"Shared by all units", "Estimate (95% interval)", "Standard error"}};
    for (std::size_t k = 0; k < result.shared_terms.size(); ++k) {
      rows.push_back({label(result.shared_terms[k]),
                      interval(selected.estimate.shared[k], selected.shared_std_errors[k]),
                      rounded(selected.shared_std_errors[k])});
    }
    html += table(rows);
  }
  if (selected.correlation)
    html += paragraph(
        fmt::format("The working correlation of a unit's rows is {}.", rounded(*selected.correlation)));
  return html;
}

}  // namespace

std::string cluster_sizes(const Digest& digest) {
  const Clusters& clusters = digest.clusters;
  if (clusters.count == 1) return "";
  Plot plot(Axis::slots("cluster", clusters.names(clusters.shown())),
            Axis::from_zero("units", static_cast<double>(clusters.sizes[0])));
  for (std::size_t k = 0; k < clusters.shown(); ++k) {
    const Spot top{static_cast<double>(k), static_cast<double>(clusters.sizes[k])};
    plot.box({top.x - 0.38, 0}, {top.x + 0.38, top.y}, colour(k),
             fmt::format("Cluster {}: {}", clusters.numbers[k], counted(clusters.sizes[k], "unit")));
    if (plot.fits_slot(grouped(clusters.sizes[0]))) plot.text(top, grouped(clusters.sizes[k]), -8);
  }
  const Global others = clusters.count - static_cast<Global>(clusters.shown());
  const Global left = digest.result.units - std::reduce(clusters.sizes.begin(), clusters.sizes.end());
  return figure("sizes", "Cluster sizes", plot.svg("The size of each cluster"),
                others == 0 ? "Clusters are numbered as in the result files, and ordered here by size."
                            : fmt::format("The {} largest. That leaves {} with {}.", clusters.shown(),
                                          counted(others, "cluster"), counted(left, "unit")));
}

std::string heat_map(const Digest& digest) {
  constexpr std::size_t kMostRows = 30;
  constexpr double kFullColour = 2;
  const Profiles& profiles = digest.profiles;
  const std::size_t columns = digest.clusters.shown();
  if (columns == 1) return "";
  std::vector<std::size_t> features = profiles.ranking();
  features.resize(std::min(features.size(), kMostRows));
  // The first row has the clusters' colours.
  Cells names{"cluster"};
  for (const std::size_t feature : features) names.push_back(label(profiles.name(feature), 28));
  Cells headings = digest.clusters.names(columns);
  headings.emplace_back("average");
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
      plot.box({x - 0.49, y - 0.47}, {x + 0.49, y + 0.47}, heat(strength),
               fmt::format("Cluster {}, {}: {}", headings[k], names[row + 1], value));
      if (plot.fits_slot(value)) plot.text({x, y}, value, 0, std::abs(strength) > 0.6 ? "#fff" : kInk);
    }
    plot.text({static_cast<double>(columns), y}, profiles.average(features[row]));
  }
  std::string caption =
      profiles.are_shares()
          ? "Each category's share in each cluster. Red is above the average unit's and blue below; full "
            "colour is "
            "a factor of four."
          : "Each cluster's coefficients. Red is above the average unit's and blue below; full colour is two "
            "standard deviations of the units' own estimates.";
  caption += features.size() < profiles.ranking().size()
                 ? fmt::format(" These {} of {} differ most.", features.size(),
                               grouped(std::ssize(profiles.ranking())))
                 : " The rows that differ most come first.";
  return figure("profiles", "Cluster profiles", plot.svg("A heat map of the clusters' profiles"), caption,
                true);
}

std::string estimates(const Digest& digest) {
  constexpr std::size_t kMostTerms = 6;
  const Clusters& clusters = digest.clusters;
  const Result& result = digest.result;
  std::string plots;
  std::vector<Cells> rows(1 + clusters.shown(), {"Cluster", "Units"});
  for (std::size_t k = 0; k < clusters.shown(); ++k)
    rows[k + 1] = {std::to_string(clusters.numbers[k]), grouped(clusters.sizes[k])};
  bool has_open = false;
  for (const std::size_t term : digest.profiles.leading_terms(kMostTerms)) {
    plots += interval_plot(digest, term);
    rows[0].push_back(label(result.terms[term]));
    for (std::size_t k = 0; k < clusters.shown(); ++k) {
      const bool is_open = digest.profiles.is_open(k, term);
      has_open = has_open || is_open;
      rows[k + 1].push_back(is_open ? "open"
                                    : interval(clusters.estimates[k][term], clusters.errors[k][term]));
    }
  }
  std::string caption = "Refitted without the penalty";
  if (digest.profiles.are_shares())
    caption += fmt::format(", as log-odds against <q>{}</q>", label(result.reference));
  caption += result.selected.fit && clusters.count > 1
                 ? ". The intervals take the clusters as known, and so are too narrow where clusters overlap."
                 : ".";
  if (has_open) caption += " <q>Open</q> marks a value that the cluster's data do not pin down.";
  return figure("estimates", "Estimates with 95% intervals", plots,
                caption + " All clusters and terms are in <code>clusters.csv</code>.", true) +
         folded_away("These estimates as a table", table(rows)) + shared_estimates(result);
}

}  // namespace pairfuse::report
