#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/collect.hpp"
#include "report/parts.hpp"
#include "report/plot.hpp"

namespace pairfuse::report {
namespace {

/// Of a table of estimates; the files have the rest.
constexpr std::size_t kMostRows = 60;

std::string interval_plot(const Digest& digest, std::size_t term) {
  const Clusters& clusters = digest.clusters;
  const std::size_t rows = std::min(clusters.shown(), kColours);
  std::vector<double> ends;
  for (std::size_t k = 0; k < rows; ++k) {
    const Estimate& estimate = clusters.estimate(k, term);
    if (estimate.inference.flags == 0)
      ends.insert(ends.end(), {estimate.inference.lower, estimate.value, estimate.inference.upper});
  }
  const std::string name = label(digest.result.terms[term], 32);
  const Axis values = Axis::linear(name, ends);
  Plot plot(values, Axis::slots("cluster", clusters.names(rows)).reversed(),
            {kThirdOfPage, 56 + std::max(15 * static_cast<double>(rows), 70.0)});
  for (std::size_t k = 0; k < rows; ++k) {
    const auto row = static_cast<double>(k);
    const Estimate& estimate = clusters.estimate(k, term);
    const Inference& inference = estimate.inference;
    if (inference.flags != 0) {
      plot.text({(values.low + values.high) / 2, row}, estimate_in_words(estimate));
      continue;
    }
    if (inference.lower <= inference.upper)
      plot.line({{inference.lower, row}, {inference.upper, row}}, colour(k), 2);
    plot.dots({{estimate.value, row}}, colour(k), 7);
  }
  return plot.svg("Estimates of " + name);
}

/// What the intervals allow for.
std::string_view about_the_labels(const Digest& digest) {
  const Selection& selected = digest.result.selected;
  if (selected.is_given || digest.clusters.count == 1) return "";
  return digest.clusters.allow_for_labels
             ? " The intervals allow for the doubt in the labels."
             : " The intervals take the clusters as known, and so are too narrow where clusters overlap.";
}

std::string rest_is_in(std::size_t rows, std::string_view table) {
  return fmt::format("{} in {}.",
                     rows > kMostRows ? fmt::format("These are the first {} of {}; all are", kMostRows,
                                                    grouped(static_cast<Global>(rows)))
                                      : "They are also",
                     table);
}

std::string contrasts(const Digest& digest) {
  const std::size_t rows = digest.result.selected.contrasts.size();
  if (rows == 0) return "";
  return folded_away("Differences between clusters",
                     text_table(digest.contrast_table(kMostRows)) +
                         paragraph((digest.result.selected.is_given
                                        ? ""
                                        : "The clusters were formed to differ, so a small p-value here is no "
                                          "evidence that there are groups. ") +
                                   rest_is_in(rows, digest.table_code("contrasts"))));
}

std::string membership(const Digest& digest) {
  const std::size_t rows = digest.result.selected.membership_effects.size();
  if (rows == 0) return "";
  return figure("membership", "What predicts a unit's cluster",
                text_table(digest.membership_table(kMostRows)),
                "An estimate is the change in the log-odds for a rise of one in the covariate. " +
                    rest_is_in(rows, digest.table_code("membership")),
                true);
}

}  // namespace

std::string shared_estimates(const Digest& digest) {
  const Result& result = digest.result;
  std::string html;
  if (!result.shared_terms.empty()) {
    html = figure("shared", "Shared estimates", text_table(digest.shared_table(kMostRows)),
                  rest_is_in(result.shared_terms.size(), digest.table_code("shared")), true);
  }
  if (result.selected.correlation)
    html += paragraph(fmt::format("The working correlation of a unit's rows is {}.",
                                  rounded(*result.selected.correlation)));
  return html;
}

std::string rate_table(const Digest& digest) {
  const Profiles& profiles = digest.profiles;
  const Clusters& clusters = digest.clusters;
  if (profiles.kind() != Profiles::Kind::rates) return "";
  // With shared terms, the intercept's interval is that of a rate at covariates of zero.
  const bool is_adjusted = !digest.result.shared_terms.empty();
  const double overall = profiles.average(0);
  std::vector<Cells> rows{
      {"Cluster", "Units", "Fitted " + profiles.name(0), std::string(profiles.ratio_name())}};
  for (std::size_t k = 0; k < std::min(clusters.shown(), kColours); ++k) {
    const Inference& inference = clusters.estimate(k, 0).inference;
    const auto rate = [&](double intercept) { return profiles.features_of(&intercept)[0]; };
    const auto with_interval = [&](const auto& text) {
      if (!profiles.has_value(k, 0)) return profiles.value(k, 0);
      const std::string value = text(rate(clusters.coefficients[k][0]));
      if (is_adjusted || inference.flags != 0 || !std::isfinite(inference.upper - inference.lower))
        return std::string(value);
      return fmt::format("{} ({} to {})", value, text(rate(inference.lower)), text(rate(inference.upper)));
    };
    rows.push_back(
        {swatch(colour(k), clusters.name(k)), grouped(clusters.sizes[k]),
         with_interval([&](double value) { return profiles.text(value, 0); }),
         with_interval([&](double value) { return rounded(std::round(100 * value / overall) / 100); })});
  }
  return figure("rates", "Rates by cluster", table(rows),
                fmt::format("{} The last column is against {}, the value for all units together.",
                            is_adjusted ? "At the mean of the shared covariates." : "With 95% intervals.",
                            profiles.text(overall, 0)));
}

std::string estimates(const Digest& digest) {
  constexpr std::size_t kMostTerms = 6;
  const Clusters& clusters = digest.clusters;
  const std::vector<std::size_t> terms = digest.profiles.leading_terms(kMostTerms);
  std::string plots;
  std::uint8_t flags = 0;
  for (const std::size_t term : terms) {
    plots += interval_plot(digest, term);
    for (std::size_t k = 0; k < clusters.shown(); ++k) flags |= clusters.estimate(k, term).inference.flags;
  }
  std::string caption = "Refitted without the penalty";
  if (const std::string scale = digest.scale(); !scale.empty()) caption += ", as " + escaped(scale);
  caption += fmt::format(".{}", about_the_labels(digest));
  if ((flags & kUnbounded) != 0)
    caption += digest.profiles.are_shares() ? " A category with a count of zero has infinite log-odds."
                                            : " ∞ marks an estimate that the data push to infinity.";
  return figure("estimates", "Estimates with 95% intervals", plots,
                fmt::format("{} All clusters and terms are in {}.", caption, digest.table_code("clusters")),
                true) +
         folded_away(
             "These estimates as a table",
             text_table(digest.estimate_table(spaced(clusters.shown(), clusters.shown()), terms, true))) +
         contrasts(digest) + shared_estimates(digest) + membership(digest);
}

}  // namespace pairfuse::report
