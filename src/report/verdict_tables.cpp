#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/markup.hpp"
#include "report/verdict.hpp"

namespace pairfuse::report {
namespace {

template <class RowOf>
TextTable tabulate(Cells heading, std::size_t rows, RowOf row_of) {
  if (rows == 0) return {};
  TextTable table{std::move(heading)};
  for (std::size_t row = 0; row < rows; ++row) table.push_back(row_of(row));
  return table;
}

Cells estimate_heading(Cells heading) {
  heading.insert(heading.end(), {"Estimate", "95% interval", "Standard error", "p-value"});
  return heading;
}

Cells estimate_row(Cells row, const Estimate& estimate) {
  constexpr double kLeastShown = 1e-4;
  const double p = estimate.inference.p_value;
  row.insert(row.end(),
             {estimate_in_words(estimate), interval_in_words(estimate), rounded(estimate.std_error),
              p < kLeastShown ? fmt::format("< {:g}", kLeastShown)
              : std::isnan(p) ? "–"
                              : fmt::format("{:.2g}", p)});
  return row;
}

/// The scale down to which an estimate's digits mean something.
double grain_of(const Estimate& estimate) {
  return std::isfinite(estimate.std_error) ? estimate.std_error : 0;
}

}  // namespace

std::string estimate_in_words(const Estimate& estimate) {
  if ((estimate.inference.flags & kUndetermined) != 0) return "undetermined";
  if ((estimate.inference.flags & kUnbounded) != 0) return estimate.value < 0 ? "−∞" : "+∞";
  return rounded(estimate.value, grain_of(estimate));
}

std::string interval_in_words(const Estimate& estimate) {
  const Inference& inference = estimate.inference;
  if ((inference.flags & kUnbounded) != 0) return "unbounded";
  if (inference.flags != 0 || !std::isfinite(inference.lower) || !std::isfinite(inference.upper))
    return "no interval";
  return fmt::format("{} to {}", rounded(inference.lower, grain_of(estimate)),
                     rounded(inference.upper, grain_of(estimate)));
}

std::vector<ScoredModel> best_by_clusters(const Evidence& evidence) {
  std::vector<ScoredModel> best;
  for (const ScoredModel& candidate : evidence.candidates) {
    if (best.empty() || best.back().clusters != candidate.clusters) {
      best.push_back(candidate);
    } else if (candidate.chosen) {
      best.back() = candidate;
    }
  }
  return best;
}

TextTable Verdict::estimate_table(const std::vector<std::size_t>& positions,
                                  const std::vector<std::size_t>& terms, bool with_intervals) const {
  Cells heading{"Cluster", "Units"};
  for (const std::size_t term : terms) heading.push_back(result.terms[term]);
  return tabulate(heading, positions.size(), [&](std::size_t k) {
    Cells row{clusters.name(positions[k]), grouped(clusters.sizes[positions[k]])};
    for (const std::size_t term : terms) {
      const Estimate& estimate = clusters.estimate(positions[k], term);
      row.push_back(estimate_in_words(estimate) + (with_intervals && estimate.inference.flags == 0
                                                       ? " (" + interval_in_words(estimate) + ")"
                                                       : ""));
    }
    return row;
  });
}

TextTable Verdict::candidate_table(std::size_t most) const {
  const Evidence& evidence = result.selected.evidence;
  std::vector<ScoredModel> best = best_by_clusters(evidence);
  const auto chosen =
      static_cast<std::size_t>(std::ranges::find(best, true, &ScoredModel::chosen) - best.begin());
  if (best.size() > most) {
    const std::size_t first = std::min(std::max(chosen, most / 2) - most / 2 + 1, best.size() - most + 1);
    best.erase(best.begin() + 1, best.begin() + static_cast<std::ptrdiff_t>(first));
    best.resize(most);
  }
  // Enough digits to tell the two closest apart.
  double step = 1;
  for (std::size_t k = 1; k < best.size(); ++k) {
    if (const double gap = std::abs(best[k].criterion - best[k - 1].criterion); gap > 0)
      step = std::min(step, gap);
  }
  const int decimals = std::clamp(-static_cast<int>(std::floor(std::log10(step))), 1, 6);
  return tabulate({"Clusters", evidence.criterion, "Model", ""}, best.size(), [&](std::size_t k) {
    return Cells{grouped(best[k].clusters),
                 std::isfinite(best[k].criterion) ? fmt::format("{:.{}f}", best[k].criterion, decimals) : "–",
                 best[k].model, best[k].chosen ? "← chosen" : ""};
  });
}

TextTable Verdict::break_table(std::size_t most) const {
  if (segments.size() < 2) return {};
  const bool has_times = !std::isnan(segments[0].first.time);
  const auto text = [&](const Place& place) {
    return has_times ? facts.time_in_words(place.time) : place.name;
  };
  return tabulate({has_times ? "Break at" : "Break at unit", "Probability of that place", "95% range",
                   "Cluster that starts"},
                  std::min(most, segments.size() - 1), [&](std::size_t k) {
                    const NamedSegment& segment = segments[k + 1];
                    const bool is_sharp = segment.earliest_first.position == segment.latest_first.position;
                    return Cells{
                        text(segment.first), probability_in_words(segment.probability),
                        text(segment.earliest_first) + (is_sharp ? "" : " to " + text(segment.latest_first)),
                        facts.wording.cluster(segment.cluster)};
                  });
}

TextTable Verdict::shared_table(std::size_t most) const {
  return tabulate(estimate_heading({"Shared by all units"}), std::min(most, result.shared_terms.size()),
                  [&](std::size_t term) {
                    return estimate_row({result.shared_terms[term]}, shared_estimate(result.selected, term));
                  });
}

TextTable Verdict::contrast_table(std::size_t most) const {
  const std::vector<Contrast>& contrasts = result.selected.contrasts;
  return tabulate(estimate_heading({"Clusters", "Difference in"}), std::min(most, contrasts.size()),
                  [&](std::size_t k) {
                    const Contrast& contrast = contrasts[k];
                    return estimate_row({fmt::format("{} − {}", facts.wording.cluster(contrast.first),
                                                     facts.wording.cluster(contrast.second)),
                                         result.terms[contrast.term]},
                                        {contrast.estimate, contrast.std_error, contrast.inference});
                  });
}

TextTable Verdict::membership_table(std::size_t most) const {
  const std::vector<MembershipEffect>& effects = result.selected.membership_effects;
  return tabulate(estimate_heading({"Log-odds of cluster", "Effect of"}), std::min(most, effects.size()),
                  [&](std::size_t k) {
                    const MembershipEffect& effect = effects[k];
                    return estimate_row({fmt::format("{} against {}", facts.wording.cluster(effect.cluster),
                                                     facts.wording.cluster(0)),
                                         effect.term},
                                        {effect.estimate, effect.std_error, effect.inference});
                  });
}

TextTable Verdict::stability_table(std::size_t most) const {
  const std::optional<Bootstrap>& bootstrap = result.selected.evidence.bootstrap;
  if (!bootstrap || clusters.count == 1) return {};
  return tabulate({"Cluster", "Units", "Bootstrap stability"}, std::min(most, clusters.shown()),
                  [&](std::size_t k) {
                    return Cells{clusters.name(k), grouped(clusters.sizes[k]),
                                 fmt::format("{:.2f}", bootstrap->stability[clusters.numbers[k]])};
                  });
}

}  // namespace pairfuse::report
