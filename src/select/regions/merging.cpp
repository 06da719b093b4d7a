#include "select/regions/merging.hpp"

#include "select/regions/agglomeration.hpp"

namespace pairfuse {

MergeTree::MergeTree(const Blocks& blocks, Labels start, double level) : start_(std::move(start)) {
  const RecordForm& form = blocks.form;
  Matrix regions = blocks.sums(start_);
  double deviance = blocks.deviance(start_);
  Agglomeration merging(start_.count, blocks.borders_of(start_), [&](const Border& border) {
    const double* first = regions[border.first];
    const double* second = regions[border.second];
    const double own =
        form.rise(first, second) / (blocks.rules.per_region + blocks.rules.per_edge * (border.edges - 1));
    if (own <= level) return own;
    // The merges that only the floors call for come last, and keep their order.
    return blocks.shortfall(first) + blocks.shortfall(second) > 0 ? own : kEveryLevel;
  });
  double highest = 0;
  while (const auto next = merging.cheapest()) {
    const auto& [border, price] = *next;
    if (price == kEveryLevel) break;
    deviance += form.rise(regions[border.first], regions[border.second]);
    add_scaled(regions[border.first], 1, regions[border.second], form.width());
    merging.merge(border);
    highest = std::max(highest, price);
    merges_.push_back({border.first, border.second, highest, deviance});
  }
}

std::size_t MergeTree::count_at(double level) const {
  return start_.count - (std::ranges::upper_bound(merges_, level, {}, &Merge::level) - merges_.begin());
}

Labels MergeTree::cut(std::size_t count) const {
  UnionFind sets(start_.count);
  for (std::size_t k = 0; k < merges_.size() && k + count < start_.count; ++k)
    sets.unite(merges_[k].kept, merges_[k].gone);
  std::vector<Local> roots;
  std::vector<Local> labels = take_rows(std::move(sets).number(roots), start_.of_block);
  return {std::move(labels), roots.size()};
}

}  // namespace pairfuse
