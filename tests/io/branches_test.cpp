#include "report/branches.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "support/problems.hpp"

namespace pairfuse::test {
namespace {

/// Four blocks of equal size grow a unit at a time, in turn. Then they join as ((0, 1), (2, 3)).
Matrix four_combs(std::size_t block) {
  const std::size_t units = 4 * block;
  std::vector<double> rows;
  std::vector<double> tops{0, 1, 2, 3};
  const auto merge = [&](double a, double b, std::size_t size) {
    const std::size_t row = rows.size() / 4;
    rows.insert(rows.end(),
                {std::min(a, b), std::max(a, b), static_cast<double>(row + 1), static_cast<double>(size)});
    return static_cast<double>(units + row);
  };
  for (std::size_t unit = 4; unit < units; ++unit)
    tops[unit % 4] = merge(tops[unit % 4], static_cast<double>(unit), unit / 4 + 1);
  const double left = merge(tops[0], tops[1], 2 * block);
  merge(left, merge(tops[2], tops[3], 2 * block), units);
  return {units - 1, 4, rows};
}

TEST(TreeOutline, KeepsTheBalancedMergesOfATreeThatIsSpreadOverTheRanks) {
  const Communicator comm = world();
  for (const Global block : {50, 5000}) {
    Result result;
    result.units = 4 * block;
    result.tree = share_of(four_combs(block), uneven_shares(comm, result.units - 1));
    Selection& selected = result.selected;
    const Ownership units = Ownership::even(comm, result.units);
    for (std::size_t unit = 0; unit < units.owned(); ++unit)
      selected.estimate.labels.push_back(units.global(unit) % 4);
    selected.sizes.assign(Ownership::even(comm, 4).owned(), block);
    selected.estimate.coefficients = selected.std_errors = Matrix(selected.sizes.size(), 1);
    const std::vector<report::Branch> branches = report::outline_tree(comm, result, {comm, selected, 1, {}});

    ASSERT_EQ(branches.size(), 47);
    std::vector<Global> merged;
    for (const report::Branch& branch : branches) {
      if (branch.sides) {
        merged.push_back(branch.size);
        const auto [left, right] = branch.sides.value_or(std::pair(0, 0));
        EXPECT_EQ(branches[left].size + branches[right].size, branch.size);
        EXPECT_GT(branch.height, std::max(branches[left].height, branches[right].height));
      } else if (block == 50) {
        EXPECT_EQ(std::ranges::count(branch.members, branch.size), 1);
        EXPECT_EQ(std::reduce(branch.members.begin(), branch.members.end()), branch.size);
      } else {
        EXPECT_TRUE(branch.members.empty());
      }
    }
    std::ranges::sort(merged, std::greater<>());
    merged.resize(4);
    EXPECT_EQ(merged, (std::vector<Global>{4 * block, 2 * block, 2 * block, block}));
  }
}

}  // namespace
}  // namespace pairfuse::test
