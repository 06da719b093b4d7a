#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <set>

#include "base/buckets.hpp"
#include "base/vectors.hpp"
#include "graph/builder.hpp"
#include "graph/chain.hpp"
#include "graph/neighbours/cells.hpp"
#include "pairfuse/error.hpp"
#include "support/problems.hpp"

namespace pairfuse::test {
namespace {

using Pairs = std::set<std::pair<Global, Global>>;

std::vector<Edge> built(const Matrix& points, const std::string& graph, const std::string& weights = "",
                        Metric metric = Metric::euclidean) {
  const Communicator comm = world();
  const Ownership units = uneven_shares(comm, points.rows());
  const std::vector<Edge> given =
      graph == "chain" ? chain_edges(comm, units, units.ids()) : std::vector<Edge>();
  return comm.gather_all(build_graph(comm, units, GraphSpec::parse(graph, weights, false), given,
                                     share_of(points, units), metric, 1)
                             .edges);
}

Pairs pairs_of(const std::vector<Edge>& edges) {
  Pairs pairs;
  for (const Edge& edge : edges) EXPECT_TRUE(pairs.emplace(edge.from, edge.to).second);
  return pairs;
}

double squares_between(const Matrix& points, Global a, Global b) {
  return squared_distance(points[a], points[b], points.columns());
}

TEST(Graphs, AGridJoinsEachCellToTheNextInItsRowAndColumn) {
  const Matrix cells(6, 1);
  EXPECT_EQ(pairs_of(built(cells, "grid:2,3")),
            (Pairs{{0, 1}, {1, 2}, {3, 4}, {4, 5}, {0, 3}, {1, 4}, {2, 5}}));
  for (const char* wrong :
       {"grid", "grid:2", "grid:2,", "grid:2,3,1", "grid:0,3", "grid:-2,-3", "grid:2.0,3", "grid:2,4"})
    EXPECT_THROW(built(cells, wrong), InputError) << wrong;
}

TEST(Graphs, AChainFollowsTheTimesAndThenTheUnits) {
  const Communicator comm = world();
  const std::vector<double> times{3, 1, 2, 1, 0.5};
  const Ownership units = uneven_shares(comm, times.size());
  Rows rows;
  rows.y = Matrix(units.owned(), 1);
  rows.time = take_rows(times, units.ids());
  const std::vector<Global> positions = chain_positions(comm, rows, units.ids());
  EXPECT_EQ(comm.gather_all(positions), (std::vector<Global>{4, 1, 3, 2, 0}));
  EXPECT_EQ(pairs_of(comm.gather_all(chain_edges(comm, units, positions))),
            (Pairs{{4, 1}, {1, 3}, {3, 2}, {2, 0}}));
}

TEST(Graphs, KnnEqualsBruteForceByTreeAndByScan) {
  for (const std::size_t dimensions : {1, 3, 20}) {
    Random random(2, dimensions);
    const Matrix points = random_points(random, 300, dimensions, 0).y;
    Pairs expected;
    std::vector<Global> order(points.rows());
    std::iota(order.begin(), order.end(), 0);
    for (Global unit = 0; unit < 300; ++unit) {
      std::ranges::sort(order, {}, [&](Global other) { return squares_between(points, unit, other); });
      for (int k = 1; k <= 4; ++k) expected.emplace(std::min(unit, order[k]), std::max(unit, order[k]));
    }
    EXPECT_EQ(pairs_of(built(points, "knn:4")), expected);
  }
}

TEST(Graphs, ApproximateKnnFindsTheShareThatItReportsOnAnyRanks) {
  constexpr std::size_t kUnits = 3000;
  constexpr std::size_t kLength = 6;
  Random random(6, 0);
  const Matrix points = random_points(random, kUnits, 16, 0).y;
  const auto search = [&](const Communicator& comm) {
    const Ownership units = uneven_shares(comm, kUnits);
    return search_by_cells(comm, units, share_of(points, units), {kLength, false}, 0.9);
  };
  const NeighbourLists lists = search(world());
  const NeighbourLists alone = search(Communicator::alone());
  double found = 0;
  std::vector<double> squares(kUnits);
  for (std::size_t k = 0; k < lists.ids.size(); ++k) {
    for (std::size_t other = 0; other < kUnits; ++other)
      squares[other] = squared_distance(points[lists.ids[k]], points[other], 16);
    std::ranges::nth_element(squares, squares.begin() + kLength - 1);
    const std::size_t place = std::ranges::find(alone.ids, lists.ids[k]) - alone.ids.begin();
    for (std::size_t n = 1; n < kLength; ++n) {
      const Global neighbour = lists.nearest[k * kLength + n].id;
      found += squares_between(points, lists.ids[k], neighbour) <= squares[kLength - 1] ? 1 : 0;
      EXPECT_EQ(neighbour, alone.nearest[place * kLength + n].id);
    }
  }
  const double recall = world().sum(found) / (kUnits * (kLength - 1));
  EXPECT_NEAR(recall, 0.9, 0.03);
  EXPECT_NEAR(recall, lists.recall.value_or(0), 0.03);
}

TEST(Graphs, ThresholdKeepsThePairsUpToTheQuantile) {
  // Enough pairs to need the radix passes; whole numbers make many of them tie.
  for (const bool ties : {false, true}) {
    Random random(3, 0);
    Matrix points = random_points(random, 1100, 2, 0).y;
    for (double& value : points.values()) value = ties ? std::round(value / 3) : value;
    const auto distance = [&](Global a, Global b) {
      return std::max(std::abs(points[a][0] - points[b][0]), std::abs(points[a][1] - points[b][1]));
    };
    std::vector<double> all;
    for (Global a = 0; a < 1100; ++a) {
      for (Global b = 0; b < a; ++b) all.push_back(distance(a, b));
    }
    const double quantile = ties ? 0.5 : 0.03;
    const auto place =
        all.begin() + static_cast<std::ptrdiff_t>(quantile * static_cast<double>(all.size() - 1));
    std::nth_element(all.begin(), place, all.end());
    const std::vector<Edge> edges = built(points, "threshold:" + std::to_string(quantile), "", Metric::sup);
    EXPECT_EQ(std::ssize(edges), std::ranges::count_if(all, [&](double d) { return d <= *place; }));
    EXPECT_TRUE(
        std::ranges::all_of(edges, [&](const Edge& edge) { return distance(edge.from, edge.to) <= *place; }));
  }
}

TEST(Graphs, WeightsFollowTheirFormulas) {
  const Matrix points(4, 1, {0, 1, 4, 4});
  const std::vector<Edge> gaussian = built(points, "chain", "gaussian");
  const std::vector<Edge> adaptive = built(points, "chain", "adaptive");
  ASSERT_EQ(pairs_of(gaussian), (Pairs{{0, 1}, {1, 2}, {2, 3}}));
  EXPECT_DOUBLE_EQ(gaussian[1].weight, std::exp(-9 / (2 * 10.0 / 3)));
  EXPECT_DOUBLE_EQ(adaptive[1].weight, 1.0 / 3);
  EXPECT_TRUE(std::isfinite(adaptive[2].weight) && adaptive[2].weight > 100);
  EXPECT_EQ(built(points, "knn:9").size(), 6U);
}

TEST(Graphs, ComponentsOfShuffledChainsAreFound) {
  constexpr Global kUnits = 1009;
  Random random(4, 0);
  Whole whole = random_points(random, kUnits, 1, 0);
  for (Global k = 0; k + 1 < kUnits; ++k) {
    if (k % 250 != 249) whole.edges.push_back({k * 389 % kUnits, (k + 1) * 389 % kUnits, 1});
  }
  const Result result = fit_whole(world(), whole, solve_only({1e4}, 1e-6));
  EXPECT_EQ(result.components, 5);
  const std::vector<Global> labels = world().gather_all(result.fits[0].estimate.labels);
  for (Global k = 0; k + 1 < kUnits; ++k)
    EXPECT_EQ(labels[k * 389 % kUnits] == labels[(k + 1) * 389 % kUnits], k % 250 != 249);
}

TEST(Graphs, RepeatedEdgesCountOnceAndLoopsNotAtAll) {
  Whole whole{Matrix(3, 1, {1, 2, 9}), {{0, 1, 2}, {1, 0, 2}, {2, 2, 1}}};
  const Result result = fit_whole(world(), whole, solve_only({1}, 1e-9));
  EXPECT_EQ(result.edges, 1);
  EXPECT_EQ(result.self_loops, 1);
  whole.edges[1].weight = 3;
  EXPECT_THROW(fit_whole(world(), whole, solve_only({1}, 1e-9)), UnitError);
}

}  // namespace
}  // namespace pairfuse::test
