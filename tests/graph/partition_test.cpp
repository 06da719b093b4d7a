#include <fmt/format.h>
#include <gtest/gtest.h>

#include <clocale>
#include <cstdlib>
#include <filesystem>
#include <set>

#include "graph/edges.hpp"
#include "graph/layout.hpp"
#include "graph/partition/assignment.hpp"
#include "graph/partition/patches.hpp"
#include "graph/partition/scotch.hpp"
#include "graph/partition/serial_parts.hpp"
#include "support/problems.hpp"

namespace pairfuse::test {
namespace {

constexpr Global kSide = 150;

/// Squares of `block` × `block` pixels, not joined to each other, with the pixels in a scattered order.
std::vector<Edge> shuffled_grid(Global block) {
  const auto id = [](Global row, Global column) { return (row * kSide + column) * 7919 % (kSide * kSide); };
  std::vector<Edge> edges;
  for (Global a = 0; a < kSide; ++a) {
    for (Global b = 1; b < kSide; ++b) {
      if (b % block != 0)
        edges.insert(edges.end(), {{id(a, b - 1), id(a, b), 1}, {id(b - 1, a), id(b, a), 1}});
    }
  }
  return edges;
}

struct Shared {
  Shared(Global count, const std::vector<Edge>& whole) : all(whole), units(uneven_shares(comm, count)) {
    if (comm.rank() == 0) edges = whole;
    canonicalise(comm, units, edges);
    rows.y = Matrix(units.owned(), 1);
  }

  [[nodiscard]] Assignment assigned(double sweeps) const {
    return assign_ranks(comm, {units, edges, FarEnds(comm, units, edges), rows, Matrix(), sweeps});
  }

  [[nodiscard]] Layout laid_out(const std::vector<int>& ranks) const {
    return Layout::build(comm, units, edges, FarEnds(comm, units, edges), ranks, 256);
  }

  void expect_quality(const std::vector<int>& ranks, double most_cut, double most_imbalance) const {
    const std::vector<int> of_unit = comm.gather_all(ranks);
    ASSERT_EQ(of_unit.size(), units.total());
    EXPECT_LE(
        std::ranges::count_if(all, [&](const Edge& edge) { return of_unit[edge.from] != of_unit[edge.to]; }),
        most_cut);
    const Layout layout = laid_out(ranks);
    EXPECT_LE(imbalance(layout.graph(), layout.to_nodes(rows, ranks)), most_imbalance);
  }

  Communicator comm = world();
  std::vector<Edge> all;
  Ownership units;
  std::vector<Edge> edges;
  Rows rows;
};

TEST(Partition, AShuffledGridIsCutAboutAsStripsWouldCutIt) {
  const Shared grid(kSide * kSide, shuffled_grid(kSide));
  const double strips = (grid.comm.size() - 1.0) * kSide;
  const Adjacency adjacency(grid.comm, grid.units, grid.edges, false);
  const std::vector<double> work(grid.units.owned(), 9);
  grid.expect_quality(ranks_by_patches(grid.comm, grid.units, adjacency, work), 1.8 * strips, 1.05);
  grid.expect_quality(grid.assigned(3000).ranks, 1.8 * strips, 1.05);
  if (!scotch_can_take(grid.comm, 0, 0)) return;
  const std::vector<int> by_scotch =
      scotch_parts(grid.comm, adjacency, work, grid.comm.size()).value_or(std::vector<int>());
  grid.expect_quality(by_scotch, 1.5 * strips, 1.05);
  EXPECT_EQ(scotch_parts(grid.comm, adjacency, work, grid.comm.size()), by_scotch);
}

TEST(Partition, ASmallGridIsCutAboutAsSquaresWouldCutIt) {
  if (world().rank() != 0) return;
  const std::vector<Edge> edges = shuffled_grid(kSide);
  for (const int across : {2, 3, 8}) {
    const std::vector<int> parts =
        serial_parts(edges, std::vector<double>(kSide * kSide, 1), across * across);
    EXPECT_LE(
        std::ranges::count_if(edges, [&](const Edge& edge) { return parts[edge.from] != parts[edge.to]; }),
        1.4 * 2 * (across - 1) * kSide);
    for (int part = 0; part < across * across; ++part)
      EXPECT_LE(std::ranges::count(parts, part) * across * across, 1.05 * kSide * kSide);
  }
}

TEST(Partition, MorePartsThanVerticesKeepThemApart) {
  const std::vector<int> parts = serial_parts({{0, 1, 1}}, {1, 1, 1}, 7);
  EXPECT_EQ(std::set(parts.begin(), parts.end()).size(), 3);
  EXPECT_LT(std::ranges::max(parts), 7);
}

TEST(Partition, ScotchRunsWhereNumbersHaveADecimalComma) {
  if (!scotch_can_take(world(), 0, 0)) GTEST_SKIP();
  const Shared grid(kSide * kSide, shuffled_grid(kSide));
  const Adjacency adjacency(grid.comm, grid.units, grid.edges, false);
  const std::vector<double> work(grid.units.owned(), 9);
  const auto expected = scotch_parts(grid.comm, adjacency, work, 2);

  std::string folder = testing::TempDir() + "pairfuse-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  const char* numbers = R"(LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n)";
  std::ignore =  // NOLINTNEXTLINE(bugprone-command-processor): the command is the test's own
      std::system(fmt::format("printf '{}' | localedef -c --quiet '{}/comma'", numbers, folder).c_str());
  setenv("LOCPATH", folder.c_str(), 1);
  const bool has_comma = grid.comm.all(std::setlocale(LC_NUMERIC, "comma") != nullptr);
  unsetenv("LOCPATH");
  std::filesystem::remove_all(folder);
  if (has_comma) {
    EXPECT_EQ(scotch_parts(grid.comm, adjacency, work, 2), expected);
  }
  std::setlocale(LC_NUMERIC, "C");
  if (!has_comma) GTEST_SKIP() << "localedef could not make a locale";
}

TEST(Partition, SmallComponentsStayWhole) {
  const Shared squares(kSide * kSide, shuffled_grid(3));
  squares.expect_quality(squares.assigned(3000).ranks, 0, 1.05);
}

TEST(Partition, DearerMethodsAreKeptForLongerSolves) {
  // Patches cut a random graph badly, since it has no regions for them to follow.
  constexpr Global kUnits = 10000;
  Random random(4, 0);
  std::vector<Edge> edges;
  edges.reserve(3 * kUnits);
  for (Global k = 0; k < 3 * kUnits; ++k)
    edges.push_back({k / 3, static_cast<Global>(random.below(kUnits)), 1});
  const auto pair = [](const Edge& edge) {
    return std::pair(std::min(edge.from, edge.to), std::max(edge.from, edge.to));
  };
  std::ranges::sort(edges, {}, pair);
  const auto is_same = [&](const Edge& a, const Edge& b) { return pair(a) == pair(b); };
  edges.erase(std::unique(edges.begin(), edges.end(), is_same), edges.end());
  const Shared graph(kUnits, edges);
  if (graph.comm.size() == 1) GTEST_SKIP();
  EXPECT_EQ(graph.assigned(1).method, "patches");
  EXPECT_EQ(graph.assigned(1e9).method, scotch_can_take(graph.comm, 0, 0) ? "pt-scotch" : "patches");
}

TEST(Partition, AStarIsAsEvenAsItsHubAllows) {
  constexpr Global kUnits = 20000;
  std::vector<Edge> edges;
  edges.reserve(kUnits);
  for (Global leaf = 0; leaf < kUnits; ++leaf) edges.push_back({kUnits / 3, leaf, 1});
  const Shared star(kUnits, edges);
  // The hub's rank has every edge, at 2 each; a leaf elsewhere costs 7.
  star.expect_quality(star.assigned(3000).ranks, kUnits, std::max(1.1, 1.1 * 2 * star.comm.size() / 9));
}

TEST(Partition, ALayoutGivesItsEdgesBack) {
  Shared grid(kSide * kSide, shuffled_grid(kSide));
  for (Edge& edge : grid.edges) edge.weight = static_cast<double>(edge.from + 3 * edge.to);
  EXPECT_TRUE(std::ranges::equal(
      grid.laid_out(grid.assigned(3000).ranks).canonical_edges(), grid.edges,
      [](const Edge& a, const Edge& b) { return a.from == b.from && a.to == b.to && a.weight == b.weight; }));
}

TEST(Partition, ASweepSendsWhatTheCutPredicts) {
  const Shared grid(kSide * kSide, shuffled_grid(kSide));
  const std::vector<int> ranks = grid.assigned(3000).ranks;
  const std::vector<int> of_unit = grid.comm.gather_all(ranks);
  std::set<std::pair<Global, int>> copies;
  std::set<int> neighbours;
  for (const Edge& edge : grid.all) {
    for (const auto& [here, there] : {std::pair(edge.from, edge.to), std::pair(edge.to, edge.from)}) {
      if (of_unit[here] != grid.comm.rank() || of_unit[there] == grid.comm.rank()) continue;
      copies.emplace(here, of_unit[there]);
      neighbours.insert(of_unit[there]);
    }
  }
  const Layout layout = grid.laid_out(ranks);
  std::vector<float> rows(layout.graph().padded_nodes() * 4);
  const Traffic& traffic = grid.comm.traffic() = {};
  layout.graph().overlap(rows.data(), 4, [](std::size_t /*begin*/, std::size_t /*end*/) {});
  EXPECT_EQ(traffic.bytes, copies.size() * 4 * sizeof(float));
  EXPECT_EQ(traffic.messages, neighbours.size());
}

}  // namespace
}  // namespace pairfuse::test
