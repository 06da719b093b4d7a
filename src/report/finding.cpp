#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/markup.hpp"
#include "report/parts.hpp"

namespace pairfuse::report {
namespace {

constexpr std::size_t kMostDescribed = 6;
constexpr std::size_t kLongestNote = 500;

std::string advice(const Digest& digest) {
  const Status status = digest.result.status;
  if (status == Status::no_progress) return "The gap had stopped falling.";
  if (status == Status::numerical_failure) return "The objective or its derivatives were not finite.";
  return fmt::format("Raise {} and run it again.",
                     digest.option_code(status == Status::time_limit ? "--max-seconds" : "--max-iterations"));
}

std::string warning(const Digest& digest) {
  const Result& result = digest.result;
  const Global short_fits =
      std::ssize(result.fits) - std::ranges::count(result.fits, Status::converged, &Fit::status);
  const std::string cause =
      short_fits == 0 ? "The refit of the clusters did not settle."
                      : fmt::format("{} of {} stopped short of the tolerance. {}", grouped(short_fits),
                                    counted(std::ssize(result.fits), "fit"), advice(digest));
  return fmt::format(
      "<p class=\"alert\"><strong>This run did not converge, so all that follows may be wrong.</strong> "
      "{}</p>\n",
      cause);
}

std::string sizes_in_words(const Digest& digest) {
  const Clusters& clusters = digest.clusters;
  if (clusters.shown() <= 1 || is_smooth(digest.options)) return "";
  if (clusters.smallest == clusters.sizes[0])
    return fmt::format("Each has {}. ", counted(clusters.smallest, "unit"));
  return fmt::format("The largest has {} and {}. ", counted(clusters.sizes[0], "unit"),
                     clusters.singletons > 1 ? grouped(clusters.singletons) + " are single units"
                                             : "the smallest " + grouped(clusters.smallest));
}

std::string feature_in_words(const Digest& digest, std::size_t feature) {
  std::string name = label(digest.profiles.name(feature));
  const Profiles::Kind kind = digest.profiles.kind();
  if (kind == Profiles::Kind::rates) return name;
  if (kind == Profiles::Kind::shares) return fmt::format("share of <q>{}</q>", name);
  if (kind == Profiles::Kind::values) return fmt::format("mean of <q>{}</q>", name);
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
      phrases.push_back(fmt::format(
          "an {} {}", estimate_flag_names(digest.clusters.estimate(cluster, feature).inference.flags),
          feature_in_words(digest, feature)));
    } else if (std::abs(contrast) >= kLeastContrast) {
      phrases.push_back(fmt::format("a {} {} ({} against {})", contrast > 0 ? "higher" : "lower",
                                    feature_in_words(digest, feature), profiles.value(cluster, feature),
                                    profiles.text(profiles.average(feature), feature)));
    }
  }
  if (!phrases.empty()) return listed(phrases);
  return features.size() > 1
             ? "no value that stands out"
             : fmt::format("about the same {} ({})", feature_in_words(digest, 0), profiles.value(cluster, 0));
}

std::string differences(const Digest& digest) {
  const Clusters& clusters = digest.clusters;
  if (is_smooth(digest.options)) return "";
  if (clusters.count == 1)
    return paragraph(fmt::format("For all of them together, {}.", common_traits(digest)));
  const std::size_t described = std::min(clusters.shown(), kMostDescribed);
  const std::string average = digest.profiles.are_ratios() ? "all units together"
                              : clusters.count > static_cast<Global>(clusters.shown())
                                  ? fmt::format("the average unit of the {} largest", clusters.shown())
                                  : "the average unit";
  std::string html = paragraph(fmt::format("{} with {}:",
                                           clusters.count > static_cast<Global>(described)
                                               ? fmt::format("The {} largest, compared", described)
                                               : "Compared",
                                           average));
  html += "<ul>\n";
  for (std::size_t k = 0; k < described; ++k) {
    html += fmt::format(
        "<li>{} ({}, {}) has {}.</li>\n",
        swatch(colour(k), fmt::format("<b>Cluster {}</b>", clusters.name(k))),
        counted(clusters.sizes[k], "unit"),
        percent(static_cast<double>(clusters.sizes[k]) / static_cast<double>(digest.result.units)),
        traits(digest, k));
  }
  const bool are_shapes = !digest.result.selected.is_round && !digest.result.is_users_graph;
  return html + "</ul>\n" +
         (are_shapes
              ? paragraph("These clusters are shapes, so their means say little about who belongs to them.")
              : "");
}

/// R counts from 1, and all else from 0.
std::string_view numbering(const Digest& digest) {
  if (digest.clusters.count == 1 || is_smooth(digest.options)) return "";
  return digest.facts.wording.first_number == 0
             ? " This page and the files number the clusters from 0, and R from 1."
             : " This page and R number the clusters from 1, and saved files from 0.";
}

}  // namespace

std::string headline(const Digest& digest) {
  const std::string found = is_smooth(digest.options)    ? ", smoothed"
                            : digest.clusters.count == 1 ? " in one cluster"
                                                         : " in " + counted(digest.clusters.count, "cluster");
  return fmt::format("{}{}{}", counted(digest.result.units, "unit"), found,
                     digest.result.status == Status::converged ? "" : " (not converged)");
}

std::string finding(const Digest& digest) {
  const Result& result = digest.result;
  std::string html = result.status == Status::converged ? "" : warning(digest);
  html += fmt::format("<h1>{}</h1>\n", headline(digest));
  std::string opening = sizes_in_words(digest);
  for (const std::string& sentence : digest.reasons()) opening += escaped(sentence) + " ";
  html += paragraph(opening) + differences(digest);
  std::string remarks = result.status == Status::converged ? "The run converged. " : "";
  if (result.agreement) {
    remarks += fmt::format("Against the true groups, the adjusted Rand index is {:.3f}. ",
                           result.agreement->adjusted_rand_index);
  }
  for (const std::string& sentence : digest.cautions()) remarks += label(sentence, kLongestNote) + " ";
  html += paragraph(fmt::format("{}Each unit's {} is in {}.{}", remarks,
                                is_smooth(digest.options) ? "estimate" : "cluster",
                                digest.table_code("units"), numbering(digest)));
  for (const std::string& note : digest.facts.notes)
    html += fmt::format("<p class=\"source\">{}</p>\n", label(note, kLongestNote));
  return html;
}

}  // namespace pairfuse::report
