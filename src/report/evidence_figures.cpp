#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/collect.hpp"
#include "report/parts.hpp"
#include "report/plot.hpp"

namespace pairfuse::report {
namespace {

constexpr std::size_t kMostRows = 30;

std::string criterion(const Digest& digest) {
  constexpr std::size_t kMostDots = 200;
  constexpr double kMostOnLinearAxis = 40;
  const Evidence& evidence = digest.result.selected.evidence;
  std::vector<ScoredModel> best = best_by_clusters(evidence);
  std::erase_if(best, [](const ScoredModel& model) { return !std::isfinite(model.criterion); });
  if (best.size() < 2) return "";
  const auto spot_of = [](const ScoredModel& model) {
    return Spot{static_cast<double>(model.clusters), model.criterion};
  };
  std::vector<Spot> spots;
  std::vector<double> counts;
  std::vector<double> scores;
  const std::vector<std::size_t> drawn = spaced(best.size(), kMostDots);
  for (std::size_t k = 0; k < best.size(); ++k) {
    if (!best[k].chosen && !std::ranges::binary_search(drawn, k)) continue;
    spots.push_back(spot_of(best[k]));
    counts.push_back(spots.back().x);
    scores.push_back(spots.back().y);
  }
  const std::string name = label(evidence.criterion);
  Plot plot(counts.back() > kMostOnLinearAxis ? Axis::logarithmic("clusters", counts)
                                              : Axis::from_zero("clusters", counts.back()),
            Axis::linear(name, scores));
  plot.line(spots, colour(0));
  plot.dots(spots, colour(0), spots.size() > kMostRows ? 3 : 6);
  if (const auto chosen = std::ranges::find(best, true, &ScoredModel::chosen); chosen != best.end()) {
    plot.mark_x(spot_of(*chosen).x,
                is_smooth(digest.options)
                    ? label(chosen->model)
                    : (digest.options.clusters ? "given: " : "chosen: ") + grouped(chosen->clusters));
    plot.dots({spot_of(*chosen)}, colour(1), 9);
  }
  return figure(
      "criterion", digest.options.clusters ? "The criterion" : "The criterion that decided",
      plot.svg(name + " against the number of clusters"),
      fmt::format("A dot is {}, and lower is better. {} has every model.",
                  is_smooth(digest.options) ? "the fit at one λ, placed by its number of distinct estimates"
                                            : "the best model tried with that many clusters",
                  digest.table_code("candidates")));
}

std::string certainty(const Digest& digest) {
  if (!digest.certainty) return "";
  const auto& histogram = digest.certainty->histogram;
  const double width = 1 / static_cast<double>(histogram.size());
  Plot plot(Axis::from_zero("probability of the unit's cluster", 1, false),
            Axis::from_zero("units", static_cast<double>(std::ranges::max(histogram))));
  for (std::size_t bin = 0; bin < histogram.size(); ++bin) {
    const double left = static_cast<double>(bin) * width;
    if (histogram[bin] == 0) continue;
    const auto top = static_cast<double>(histogram[bin]);
    plot.box({left, 0}, {left + 0.92 * width, top}, colour(left + width / 2 < Certainty::kDoubtful ? 1 : 0),
             counted(histogram[bin], "unit"));
  }
  return figure(
      "certainty", "How sure the labels are", plot.svg("A histogram of the units' probabilities"),
      fmt::format("{}<br/>The probabilities take the chosen model and its number of clusters as right. Each "
                  "unit's is in {}.",
                  swatch(colour(1), fmt::format("{} below {}", counted(digest.certainty->doubtful, "unit"),
                                                percent(Certainty::kDoubtful))),
                  digest.table_code("units")));
}

std::string stability(const Digest& digest) {
  const TextTable rows = digest.stability_table(kMostRows);
  if (rows.empty()) return "";
  return figure("stability", "How stable the clusters are", text_table(rows),
                "The whole search was repeated on resampled units. Stability is the mean Jaccard index with "
                "the most similar cluster found: 1 if the cluster always comes back whole.");
}

}  // namespace

std::string evidence(const Digest& digest) {
  const TextTable candidates = digest.candidate_table(kMostRows);
  return criterion(digest) + certainty(digest) + stability(digest) +
         (candidates.empty()
              ? ""
              : folded_away("The best model for each number of clusters", text_table(candidates)));
}

}  // namespace pairfuse::report
