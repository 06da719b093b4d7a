#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/report/markup.hpp"
#include "io/report/parts.hpp"

namespace pairfuse::report {
namespace {

constexpr std::size_t kMostDescribed = 5;

std::string warning(const Result& result) {
  const Global short_fits =
      std::ssize(result.fits) - std::ranges::count(result.fits, Status::converged, &Fit::status);
  const std::string cause =
      short_fits == 0
          ? "The refit of the clusters did not settle."
          : fmt::format("{} of {} stopped short of the tolerance. Raise <code>{}</code> and run it again.",
                        grouped(short_fits), counted(std::ssize(result.fits), "fit"),
                        result.status == Status::time_limit ? "--max-seconds" : "--max-iterations");
  return fmt::format(
      "<p class=\"alert\"><strong>This run did not converge, so all that follows may be wrong.</strong> "
      "{}</p>\n",
      cause);
}

std::string assurance(const Digest& digest) {
  const std::vector<Fit>& fits = digest.result.fits;
  if (digest.result.status != Status::converged) return "";
  if (fits.empty()) return "The refit converged.";
  const bool proven = std::ranges::count(fits, GapKind::kkt, &Fit::gap_kind) == 0;
  const double gap = std::max(std::ranges::max_element(fits, {}, &Fit::gap)->gap, 0.0);
  return fmt::format("The run converged: the relative error of {} is {} to be at most {}.",
                     fits.size() == 1 ? "its fit" : fmt::format("each of its {} fits", fits.size()),
                     proven ? "proven" : "estimated",
                     // Rounded up, as a bound must be.
                     fmt::format("{:.2g}", gap * 1.05));
}

std::string sizes_in_words(const Digest& digest) {
  const Clusters& clusters = digest.clusters;
  const Selection& selected = digest.result.selected;
  const std::string origin = !selected.fit             ? "The groups were given, and only refitted. "
                             : digest.options.clusters ? "The number of clusters was given. "
                                                       : "";
  if (clusters.count == 1)
    return origin.empty() ? "No split into groups scored better than one model for all. " : origin;
  if (clusters.smallest == clusters.sizes[0])
    return fmt::format("{}Each has {}. ", origin, counted(clusters.smallest, "unit"));
  return fmt::format("{}The largest has {} and {}. ", origin, counted(clusters.sizes[0], "unit"),
                     clusters.singletons > 1 ? grouped(clusters.singletons) + " are single units"
                                             : "the smallest " + grouped(clusters.smallest));
}

/// The features in which a cluster stands out most, or the leading ones of a lone cluster.
std::string traits(const Digest& digest, std::size_t cluster) {
  constexpr double kLeastContrast = 0.1;
  const Profiles& profiles = digest.profiles;
  const bool is_alone = digest.clusters.count == 1;
  std::vector<std::size_t> features = profiles.ranking();
  if (!is_alone) {
    std::erase_if(features, [&](std::size_t feature) {
      return std::abs(profiles.contrast(cluster, feature)) < kLeastContrast;
    });
    std::ranges::stable_sort(features, {}, [&](std::size_t feature) {
      return -static_cast<float>(profiles.salience(cluster, feature));
    });
  }
  features.resize(std::min<std::size_t>(features.size(), is_alone ? 4 : 2));
  const bool are_slopes = digest.options.model != "means" && !profiles.are_shares();
  std::vector<std::string> phrases;
  for (const std::size_t feature : features) {
    const std::string& name = profiles.name(feature);
    const std::string what = are_slopes && name == "intercept"
                                 ? name
                                 : fmt::format("{}<q>{}</q>",
                                               profiles.are_shares() ? "share of "
                                               : are_slopes          ? "slope on "
                                                                     : "",
                                               label(name));
    phrases.push_back(is_alone
                          ? fmt::format("the {} is {}", what, profiles.value(cluster, feature))
                          : fmt::format("a {} {} ({} against {})",
                                        profiles.contrast(cluster, feature) > 0 ? "higher" : "lower", what,
                                        profiles.value(cluster, feature), profiles.average(feature)));
  }
  return phrases.empty() ? "no value that stands out" : listed(phrases);
}

std::string differences(const Digest& digest) {
  const Clusters& clusters = digest.clusters;
  if (clusters.count == 1) return paragraph(fmt::format("In that model, {}.", traits(digest, 0)));
  const std::size_t described = std::min(clusters.shown(), kMostDescribed);
  std::string html = paragraph(fmt::format("{} with the average unit{}:",
                                           clusters.count > static_cast<Global>(described)
                                               ? fmt::format("The {} largest, compared", described)
                                               : "Compared",
                                           clusters.count > static_cast<Global>(clusters.shown())
                                               ? fmt::format(" of the {} largest", clusters.shown())
                                               : ""));
  html += "<ul>\n";
  for (std::size_t k = 0; k < described; ++k) {
    html += fmt::format(
        "<li>{} ({}, {}) has {}.</li>\n",
        swatch(colour(k), fmt::format("<b>Cluster {}</b>", clusters.numbers[k])),
        counted(clusters.sizes[k], "unit"),
        percent(static_cast<double>(clusters.sizes[k]) / static_cast<double>(digest.result.units)),
        traits(digest, k));
  }
  return html + "</ul>\n";
}

}  // namespace

std::string headline(const Digest& digest) {
  return fmt::format("{} in {}{}", counted(digest.result.units, "unit"),
                     digest.clusters.count == 1 ? "one cluster" : counted(digest.clusters.count, "cluster"),
                     digest.result.status == Status::converged ? "" : " (not converged)");
}

std::string finding(const Digest& digest) {
  const Result& result = digest.result;
  std::string html = result.status == Status::converged ? "" : warning(result);
  html += fmt::format("<h1>{}</h1>\n", headline(digest));
  html += paragraph(sizes_in_words(digest) + assurance(digest)) + differences(digest);
  std::string remarks;
  if (result.agreement) {
    remarks += fmt::format("Against the true groups, the adjusted Rand index is {:.3f}. ",
                           result.agreement->adjusted_rand_index);
  }
  if (digest.flagged.units > 0) {
    remarks += fmt::format("{} {} <a href=\"#flagged\">flagged</a>. ", counted(digest.flagged.units, "unit"),
                           digest.flagged.units == 1 ? "is" : "are");
  }
  return html + paragraph(remarks + "Each unit's cluster is in <code>units.csv</code>.");
}

}  // namespace pairfuse::report
