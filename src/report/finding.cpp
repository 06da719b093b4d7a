#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/markup.hpp"
#include "report/parts.hpp"

namespace pairfuse::report {
namespace {

constexpr std::size_t kMostDescribed = 6;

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
  return fmt::format("The run converged: in {}, the objective's relative error is {} to be at most {}.",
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
  if (clusters.count == 1) return origin.empty() ? "No distinct groups were found. " : origin;
  if (clusters.smallest == clusters.sizes[0])
    return fmt::format("{}Each has {}. ", origin, counted(clusters.smallest, "unit"));
  return fmt::format("{}The largest has {} and {}. ", origin, counted(clusters.sizes[0], "unit"),
                     clusters.singletons > 1 ? grouped(clusters.singletons) + " are single units"
                                             : "the smallest " + grouped(clusters.smallest));
}

std::string feature_in_words(const Digest& digest, std::size_t feature) {
  const std::string name = label(digest.profiles.name(feature));
  if (digest.profiles.are_shares()) return fmt::format("share of <q>{}</q>", name);
  if (digest.options.model == "means") return fmt::format("mean of <q>{}</q>", name);
  return name == "intercept" ? name : fmt::format("slope on <q>{}</q>", name);
}

std::string common_traits(const Digest& digest) {
  constexpr std::size_t kMostTraits = 4;
  std::vector<std::string> phrases;
  for (const std::size_t feature : digest.profiles.ranking()) {
    if (phrases.size() == kMostTraits) break;
    phrases.push_back(
        fmt::format("the {} is {}", feature_in_words(digest, feature), digest.profiles.value(0, feature)));
  }
  return listed(phrases);
}

/// The features in which a cluster stands out most. One without a finite estimate stands out most of all.
std::string traits(const Digest& digest, std::size_t cluster) {
  constexpr std::size_t kMostTraits = 2;
  constexpr double kLeastContrast = 0.1;
  const Profiles& profiles = digest.profiles;
  std::vector<std::size_t> features = profiles.ranking();
  std::ranges::stable_sort(features, {}, [&](std::size_t feature) {
    return std::pair(profiles.has_value(cluster, feature),
                     -static_cast<float>(profiles.salience(cluster, feature)));
  });
  std::vector<std::string> phrases;
  for (std::size_t k = 0; k < features.size() && phrases.size() < kMostTraits; ++k) {
    const std::size_t feature = features[k];
    const double contrast = profiles.contrast(cluster, feature);
    if (!profiles.has_value(cluster, feature)) {
      phrases.push_back(fmt::format("no finite or unique {}", feature_in_words(digest, feature)));
    } else if (std::abs(contrast) >= kLeastContrast) {
      phrases.push_back(fmt::format("a {} {} ({} against {})", contrast > 0 ? "higher" : "lower",
                                    feature_in_words(digest, feature), profiles.value(cluster, feature),
                                    profiles.average(feature)));
    }
  }
  return phrases.empty() ? "no value that stands out" : listed(phrases);
}

std::string differences(const Digest& digest) {
  const Clusters& clusters = digest.clusters;
  if (clusters.count == 1)
    return paragraph(fmt::format("For all of them together, {}.", common_traits(digest)));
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
  const auto [isolated, unbounded, in_unbounded] = digest.flagged.counts;
  std::vector<std::string> flags;
  if (isolated > 0) flags.push_back(counted(isolated, "unit") + " with no edge");
  if (unbounded > 0)
    flags.push_back(counted(unbounded, "unit") + " whose own data would make a coefficient infinite");
  if (!flags.empty()) remarks += fmt::format("<a href=\"#flagged\">Flagged</a>: {}. ", listed(flags));
  html += paragraph(remarks + "Each unit's cluster is in <code>units.csv</code>.");
  for (const std::string& note : digest.facts.notes)
    html += fmt::format("<p class=\"source\">{}</p>\n", label(note, 500));
  return html;
}

}  // namespace pairfuse::report
