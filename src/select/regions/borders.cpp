#include "select/regions/borders.hpp"

#include <cmath>
#include <map>

#include "select/regions/merging.hpp"
#include "select/regions/min_cut.hpp"

namespace pairfuse {
namespace {

/// Redraws the borders of a partition one after another, with the regions' coefficients held.
class BorderCutter {
 public:
  BorderCutter(const Blocks& blocks, const Labels& labels, double level)
      : blocks_(blocks),
        labels_(labels.of_block),
        departures_(blocks.form.minimisers(blocks.sums(labels))),
        per_edge_(level * blocks.rules.per_edge),
        position_(blocks.size(), kNoLocal) {}

  Labels redraw() && {
    std::map<std::pair<Local, Local>, std::vector<Local>> ends;
    for (const Border& border : blocks_.borders) {
      if (labels_[border.first] == labels_[border.second]) continue;
      std::vector<Local>& listed = ends[std::minmax(labels_[border.first], labels_[border.second])];
      listed.insert(listed.end(), {border.first, border.second});
    }
    for (const auto& [regions, listed] : ends) redraw(regions.first, regions.second, listed);
    return blocks_.pieces(labels_);
  }

 private:
  /// The blocks of the two regions that lie near the listed ones. A band keeps the work in proportion to the
  /// border's length, and the next round goes on from where this one stops.
  std::vector<Local> band(Local first, Local second, const std::vector<Local>& ends) {
    constexpr std::size_t kDepth = 4;
    std::vector<Local> found;
    const auto add = [&](Local block) {
      if (position_[block] != kNoLocal || (labels_[block] != first && labels_[block] != second)) return;
      position_[block] = static_cast<Local>(found.size());
      found.push_back(block);
    };
    std::ranges::for_each(ends, add);
    const std::size_t most = kDepth * found.size();
    for (std::size_t next = 0; next < found.size() && found.size() < most; ++next) {
      for (const Blocks::Link& link : blocks_.links(found[next])) add(link.block);
    }
    return found;
  }

  void redraw(Local first, Local second, const std::vector<Local>& ends) {
    const std::vector<Local> free = band(first, second, ends);
    std::vector<double> preferences;
    preferences.reserve(free.size());
    for (const Local block : free) {
      preferences.push_back(blocks_.form.deviance(blocks_.records[block], departures_[second]) -
                            blocks_.form.deviance(blocks_.records[block], departures_[first]));
    }
    MinCut cut(std::move(preferences));
    for (Local k = 0; k < free.size(); ++k) {
      for (const auto [other, edges] : blocks_.links(free[k])) {
        if (position_[other] != kNoLocal) {
          if (position_[other] > k) cut.link(k, position_[other], per_edge_ * edges);
        } else if (labels_[other] == first || labels_[other] == second) {
          cut.prefer_first(k, (labels_[other] == first ? per_edge_ : -per_edge_) * edges);
        }
      }
    }
    const std::vector<bool> sides = std::move(cut).solve();
    for (std::size_t k = 0; k < free.size(); ++k) {
      labels_[free[k]] = sides[k] ? second : first;
      position_[free[k]] = kNoLocal;
    }
  }

  const Blocks& blocks_;
  std::vector<Local> labels_;
  Matrix departures_;
  double per_edge_;
  std::vector<Local> position_;  // In the band.
};

}  // namespace

Labels redraw_borders(const Blocks& blocks, Labels labels, double level, double merge_level) {
  const auto objective = [&](const Labels& found) {
    return blocks.deviance(found) / level + blocks.cost(found);
  };
  Labels best = merged(blocks, labels, merge_level);
  double least = objective(best);
  // The first cuts come before any merge, since a ragged border can hide a true difference.
  for (bool is_first = true;; is_first = false) {
    labels = merged(blocks, BorderCutter(blocks, labels, level).redraw(), merge_level);
    const double gain = least - objective(labels);
    if (gain > 0) best = labels, least -= gain;
    constexpr double kWorthARound = 0.01;
    if (!is_first && !(gain > kWorthARound * static_cast<double>(best.count))) return best;
    if (is_first) labels = best;
  }
}

std::vector<double> region_probabilities(const Blocks& blocks, const Labels& labels, double level) {
  const Matrix departures = blocks.form.minimisers(blocks.sums(labels));
  std::vector<double> probabilities;
  std::map<Local, double> edges;
  for (std::size_t block = 0; block < blocks.size(); ++block) {
    const Local own = labels.of_block[block];
    edges = {{own, 0}};
    for (const Blocks::Link& link : blocks.links(block)) edges[labels.of_block[link.block]] += link.edges;
    const auto cost = [&](Local region) {
      return blocks.form.deviance(blocks.records[block], departures[region]) / level -
             blocks.rules.per_edge * edges[region];
    };
    double odds = 0;
    for (const auto& [region, count] : edges) odds += std::exp((cost(own) - cost(region)) / 2);
    probabilities.push_back(1 / odds);
  }
  // Any region is open to an island.
  std::vector<double> costs(labels.count);
  for (std::size_t island = 0; island < blocks.islands.rows(); ++island) {
    for (std::size_t region = 0; region < labels.count; ++region)
      costs[region] = blocks.form.deviance(blocks.islands[island], departures[region]) / level;
    const double least = std::ranges::min(costs);
    double odds = 0;
    for (const double cost : costs) odds += std::exp((least - cost) / 2);
    probabilities.push_back(1 / odds);
  }
  return probabilities;
}

}  // namespace pairfuse
