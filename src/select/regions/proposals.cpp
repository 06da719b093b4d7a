#include "select/regions/proposals.hpp"

#include <cmath>

#include "select/regions/borders.hpp"
#include "select/regions/chain.hpp"

namespace pairfuse {

std::vector<double> ladder(const Atoms& atoms, const MergeTree& tree, double least_variance) {
  constexpr int kSteps = 60;
  const std::vector<MergeTree::Merge>& merges = tree.merges();
  std::vector<double> levels;
  for (int step = 0; step < kSteps && !merges.empty(); ++step) {
    const double level = std::ldexp(1.01 * merges.back().level, 1 - step);
    const std::size_t count = tree.count_at(level);
    if (step > 0 && (count == atoms.size() || 2 * level < least_variance)) break;
    const double freedom = atoms.values - static_cast<double>(count * atoms.form.shape().p);
    if (step == 0 || merges[atoms.size() - count - 1].deviance < 2 * level * freedom) levels.push_back(level);
  }
  levels.push_back(1);
  return levels;
}

Labels propose_at(const Atoms& atoms, const MergeTree& tree, double level) {
  // Starting finer than the level asks for lets the borders settle before the last merges are decided.
  Labels labels = tree.cut(tree.count_at(atoms.is_chain ? level : level / 2));
  if (!atoms.is_chain) return redraw_borders(atoms, std::move(labels), level, level);
  labels = merged(atoms, std::move(labels), level);
  for (std::size_t count = 0; count != labels.count;) {
    count = labels.count;
    labels = merged(atoms, best_segments(atoms, tree, labels).value_or(labels), level);
  }
  return labels;
}

Labels propose_near(const Atoms& atoms, const MergeTree& tree, const Labels& near, std::size_t count,
                    double level) {
  const Labels labels = count < near.count ? MergeTree(atoms, near).cut(count) : tree.cut(count);
  if (!atoms.is_chain) return redraw_borders(atoms, labels, level, kFloorsOnly);
  return best_segments(atoms, tree, labels).value_or(near);
}

Labels first_guess(const Atoms& atoms, const MergeTree& tree, std::size_t count) {
  for (std::size_t fine = count; fine < atoms.size(); fine += 1 + fine / 4) {
    Labels labels = merged(atoms, tree.cut(fine), kFloorsOnly);
    if (labels.count >= count) return MergeTree(atoms, std::move(labels)).cut(count);
  }
  return tree.cut(count);
}

}  // namespace pairfuse
