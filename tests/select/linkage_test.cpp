#include "select/tree/linkage.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "support/problems.hpp"

namespace pairfuse::test {
namespace {

constexpr Global kUnits = 500;

/// A random tree, and as many links again that close cycles.
std::vector<Link> random_links() {
  Random random(5, 0);
  std::vector<Link> links;
  for (Global k = 1; k < 2 * kUnits - 1; ++k) {
    const Global unit = (k - 1) % (kUnits - 1) + 1;
    links.push_back({static_cast<std::uint32_t>(random.below(3)), static_cast<float>(random.uniform()),
                     static_cast<Global>(random.below(unit)), unit});
  }
  return links;
}

Matrix tree_of(const Communicator& comm, const std::vector<Link>& links) {
  const Ownership shares = uneven_shares(comm, links.size());
  const auto first = links.begin() + shares.first();
  return make_linkage(comm, kUnits, {first, first + static_cast<std::ptrdiff_t>(shares.owned())},
                      {0, 1, 2, 3});
}

/// Each unit's branch once these many merges are made, with their rows appended: Kruskal's algorithm,
/// plainly.
std::vector<Global> plain_branches(std::vector<Link> links, Global merges, std::vector<double>& rows) {
  std::ranges::sort(links);
  std::vector<Global> branch = Ownership(Communicator::alone(), kUnits).ids();
  Global next = kUnits;
  for (const Link& link : links) {
    const auto [first, second] = std::minmax({branch[link.from], branch[link.to]});
    if (first == second || next == kUnits + merges) continue;
    std::ranges::replace(branch, first, next);
    std::ranges::replace(branch, second, next);
    rows.insert(rows.end(),
                {static_cast<double>(first), static_cast<double>(second), static_cast<double>(link.stage),
                 static_cast<double>(std::ranges::count(branch, next++))});
  }
  return branch;
}

TEST(Linkage, EqualsPlainKruskalAndIsSharedOut) {
  const Communicator comm = world();
  const Matrix mine = tree_of(comm, random_links());
  const std::vector<double> rows = comm.gather_all(mine.values());
  std::vector<double> expected;
  plain_branches(random_links(), kUnits - 1, expected);
  ASSERT_EQ(rows.size(), expected.size());
  for (std::size_t k = 0; k < rows.size(); ++k)
    EXPECT_EQ(k % 4 == 2 ? std::ceil(rows[k]) - 1 : rows[k], expected[k]);
  for (std::size_t k = 6; k < rows.size(); k += 4) EXPECT_GT(rows[k], rows[k - 4]);
  EXPECT_LE(mine.rows(), 2 * kUnits * 11 / 10 / comm.size());
}

TEST(Linkage, ACutUndoesTheLastMerges) {
  const Communicator comm = world();
  const Matrix tree = tree_of(comm, random_links());
  for (const Global clusters : {Global{1}, Global{7}, Global{300}, kUnits}) {
    const std::vector<Global> labels =
        comm.gather_all(cut_linkage(comm, uneven_shares(comm, kUnits), tree, clusters, 1, 99));
    std::vector<double> rows;
    const std::vector<Global> expected = plain_branches(random_links(), kUnits - clusters, rows);
    std::set<std::pair<Global, Global>> pairs;
    for (Global unit = 0; unit < kUnits; ++unit) pairs.emplace(labels[unit], expected[unit]);
    EXPECT_EQ(std::ssize(pairs), clusters);
    EXPECT_EQ(std::ssize(std::set(labels.begin(), labels.end())), clusters);
  }
}

}  // namespace
}  // namespace pairfuse::test
