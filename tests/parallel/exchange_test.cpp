#include <gtest/gtest.h>

#include <numeric>

#include "parallel/groups.hpp"
#include "parallel/halo.hpp"
#include "support/problems.hpp"

namespace pairfuse::test {
namespace {

TEST(Route, DeliversInSourceOrderAndBringsAnswersBack) {
  const Communicator comm = world();
  std::vector<int> destinations;
  std::vector<Global> items;
  std::vector<std::string> texts;
  for (int k = 0; k < 20 * comm.rank() + 3; ++k) {
    destinations.push_back((7 * k + comm.rank()) % comm.size());
    items.push_back(1000 * comm.rank() + k);
    texts.push_back(std::to_string(items.back()));
  }
  const Route route(comm, destinations);
  const std::vector<Global> arrived = route.forward(items);
  const std::vector<std::string> arrived_texts = route.forward(Texts(texts)).strings();
  EXPECT_TRUE(std::ranges::is_sorted(arrived));
  for (std::size_t k = 0; k < arrived.size(); ++k) {
    EXPECT_EQ((7 * (arrived[k] % 1000) + arrived[k] / 1000) % comm.size(), comm.rank());
    EXPECT_EQ(arrived_texts[k], std::to_string(arrived[k]));
  }
  EXPECT_EQ(route.backward(arrived), items);
}

TEST(Halo, FillsGhostsWithTheirOwnersRows) {
  const Communicator comm = world();
  const Ownership nodes = uneven_shares(comm, 100);
  std::vector<Global> ghosts;
  for (Global node = comm.rank(); node < 100; node += 3) {
    if (!nodes.owns(node)) ghosts.push_back(node);
  }
  std::vector<Global> rows(nodes.owned() + ghosts.size(), -1);
  std::iota(rows.data(), rows.data() + nodes.owned(), nodes.first());
  Halo(comm, nodes, ghosts).update(rows.data());
  EXPECT_EQ(std::vector<Global>(rows.data() + nodes.owned(), rows.data() + rows.size()), ghosts);
}

TEST(Groups, SumEachGroupOverItsRanks) {
  const Communicator comm = world();
  std::vector<double> values{1, 5};
  Groups(comm, {-9, comm.rank()}, {0, 1}).sum(values);
  EXPECT_EQ(values, (std::vector<double>{static_cast<double>(comm.size()), 5}));
}

TEST(Communicator, AnErrorOnOneRankIsThrownOnAll) {
  const Communicator comm = world();
  try {
    comm.together([&] {
      if (comm.rank() == comm.size() - 1) throw UnitError({4, 2}, "spoilt");
    });
    ADD_FAILURE() << "nothing was thrown";
  } catch (const UnitError& error) {
    EXPECT_STREQ(error.what(), "units 4 and 2: spoilt");
  }
}

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): it must run before MPI starts
const std::vector<Global> kCutBeforeMain = cut(Matrix(2, 4, {0, 2, 1, 2, 1, 3, 2, 3}), {2, 1, {}});

TEST(Communicator, OneRankAloneNeedsNoMpi) { EXPECT_EQ(kCutBeforeMain, (std::vector<Global>{0, 1, 0})); }

TEST(Exchange, AMessageOverTwoGibibytesArrivesWhole) {
  const Communicator comm = world();
  if (comm.size() != 2) GTEST_SKIP();
  constexpr std::size_t kWords = (std::size_t{1} << 28) + 1000;
  std::vector<std::size_t> words(comm.rank() == 0 ? kWords : 0);
  std::iota(words.begin(), words.end(), 0);
  words = Route(comm, std::vector<int>(comm.rank() == 0 ? 1 : 0, 1)).forward(std::move(words), kWords);
  ASSERT_EQ(words.size(), comm.rank() == 1 ? kWords : 0);
  std::size_t next = 0;
  EXPECT_TRUE(std::ranges::all_of(words, [&](std::size_t word) { return word == next++; }));
}

}  // namespace
}  // namespace pairfuse::test
