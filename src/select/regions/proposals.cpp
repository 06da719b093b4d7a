#include "select/regions/proposals.hpp"

#include <cmath>

#include "select/regions/borders.hpp"
#include "select/regions/chain.hpp"

namespace pairfuse {

std::vector<double> levels_to_try(const Blocks& blocks, const MergeTree& tree, double least_variance) {
  // Halvings, of which more would pass the precision of a double.
  constexpr int kSteps = 60;
  // Keeps rounding from deciding whether the last merge is made at its own level.
  constexpr double kAboveLast = 1.01;
  const std::vector<MergeTree::Merge>& merges = tree.merges();
  std::vector<double> levels;
  for (int step = 0; step < kSteps && !merges.empty(); ++step) {
    const double level = std::ldexp(kAboveLast * merges.back().level, 1 - step);
    const std::size_t count = tree.count_at(level);
    if (step > 0 && (count == blocks.size() || 2 * level < least_variance)) break;
    const double freedom = blocks.values - static_cast<double>(count * blocks.form.shape().p);
    if (step == 0 || merges[blocks.size() - count - 1].deviance < 2 * level * freedom)
      levels.push_back(level);
  }
  levels.push_back(1);
  const auto cuts = [&](double level) {
    return std::pair(tree.count_at(level), blocks.is_chain ? 0 : tree.count_at(level / 2));
  };
  const auto is_same_cut = [&](double a, double b) { return cuts(a) == cuts(b); };
  levels.erase(std::unique(levels.begin(), levels.end(), is_same_cut), levels.end());
  return levels;
}

Labels propose_at(const Blocks& blocks, const MergeTree& tree, double level) {
  // Starting finer than the level asks for lets the borders settle before the last merges are decided.
  Labels labels = tree.cut(tree.count_at(blocks.is_chain ? level : level / 2));
  if (!blocks.is_chain) return redraw_borders(blocks, std::move(labels), level, level);
  labels = merged(blocks, std::move(labels), level);
  for (std::size_t count = 0; count != labels.count;) {
    count = labels.count;
    labels = merged(blocks, best_segments(blocks, tree, labels).value_or(labels), level);
  }
  return labels;
}

Labels propose_near(const Blocks& blocks, const MergeTree& tree, const Labels& near, std::size_t count,
                    double level) {
  const Labels labels = count < near.count ? MergeTree(blocks, near).cut(count) : tree.cut(count);
  if (!blocks.is_chain) return redraw_borders(blocks, labels, level, kFloorsOnly);
  return best_segments(blocks, tree, labels).value_or(near);
}

Labels first_guess(const Blocks& blocks, const MergeTree& tree, std::size_t count) {
  for (std::size_t fine = count; fine < blocks.size(); fine += 1 + fine / 4) {
    Labels labels = merged(blocks, tree.cut(fine), kFloorsOnly);
    if (labels.count >= count) return MergeTree(blocks, std::move(labels)).cut(count);
  }
  return tree.cut(count);
}

}  // namespace pairfuse
