#include "parallel/threads.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <thread>

#include "api/fit.hpp"
#include "api/shares.hpp"
#include "base/rows.hpp"
#include "support/problems.hpp"

namespace pairfuse::test {
namespace {

/// Numbers of many sizes, whose sum depends on the order.
std::vector<double> terms_of(int rank, std::size_t count) {
  Random random(3, rank);
  std::vector<double> terms(count);
  for (double& term : terms) term = random.normal() * std::exp(3 * random.normal());
  return terms;
}

constexpr std::array<std::size_t, 5> kLengths{0, 1, 7, 2049, 100'001};

TEST(Threads, ReduceAsASerialLoopDoesAndAlikeOnAllRanks) {
  if (world().rank() != 0) return;
  for (const int ranks : {2, 3, 4, 5, 8, 11}) {
    for (const std::size_t count : kLengths) {
      std::vector<std::vector<double>> sums(ranks);
      std::vector<std::vector<double>> maxima(ranks);
      run_on_threads(ranks, [&](const Communicator& comm) {
        sums[comm.rank()] = maxima[comm.rank()] = terms_of(comm.rank(), count);
        comm.sum(sums[comm.rank()]);
        comm.max(maxima[comm.rank()]);
      });
      std::vector<double> rest = sums[0];
      std::vector<double> sizes(count);
      std::vector<double> largest = terms_of(0, count);
      for (int rank = 0; rank < ranks; ++rank) {
        const std::vector<double> terms = terms_of(rank, count);
        for (std::size_t k = 0; k < count; ++k) {
          rest[k] -= terms[k];
          sizes[k] += std::abs(terms[k]);
          largest[k] = std::max(largest[k], terms[k]);
        }
      }
      for (std::size_t k = 0; k < count; ++k) ASSERT_NEAR(rest[k], 0, 1e-14 * sizes[k]);
      EXPECT_EQ(std::ranges::count(sums, sums[0]), ranks);
      EXPECT_EQ(std::ranges::count(maxima, largest), ranks);
    }
  }
}

TEST(Threads, SumAsThatManyRanksDoBitForBit) {
  const Communicator ranks = world();
  for (const std::size_t count : kLengths) {
    std::vector<double> expected = terms_of(ranks.rank(), count);
    ranks.sum(expected);
    if (ranks.rank() != 0) continue;
    run_on_threads(ranks.size(), [&](const Communicator& comm) {
      std::vector<double> sums = terms_of(comm.rank(), count);
      comm.sum(sums);
      EXPECT_TRUE(sums == expected) << count;
    });
  }
}

TEST(Threads, MessagesLongerThanAPipeKeepTheirOrderAroundAReduction) {
  run_on_threads(3, [](const Communicator& comm) {
    const int before = (comm.rank() + 2) % 3;
    const std::vector<double> out = terms_of(comm.rank(), 200'000);
    std::vector<double> in(out.size());
    Transfer transfer;
    for (const auto& [first, count] : {std::pair(0, 150'001), std::pair(150'001, 49'999)}) {
      transfer.send(comm, (comm.rank() + 1) % 3, &out[first], count * sizeof(double));
      transfer.receive(comm, before, &in[first], count * sizeof(double));
    }
    EXPECT_EQ(comm.count(comm.rank()), 3);
    transfer.wait();
    EXPECT_TRUE(in == terms_of(before, out.size()));
  });
}

TEST(Threads, AnExceptionInOneWakesTheOthersAndIsThrownAgain) {
  for (int failing = 0; failing < 5; ++failing) {
    const auto body = [&](const Communicator& comm) {
      static_cast<void>(comm.any(true));
      if (comm.rank() == failing) {
        // Long enough for the others to block.
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
        throw std::bad_alloc();
      }
      std::vector<double> values(100'000);
      comm.sum(values);
      ADD_FAILURE() << "a sum without one of its terms";
    };
    EXPECT_THROW(run_on_threads(5, body), std::bad_alloc);
  }
}

TEST(Threads, WaitingForARankThatHasReturnedIsAnErrorAndNoHang) {
  const auto body = [](const Communicator& comm) {
    if (comm.rank() == 1) static_cast<void>(comm.any(true));
  };
  EXPECT_THROW(run_on_threads(2, body), std::runtime_error);
}

/// A panel of two groups, with units of different lengths.
Problem panel(std::size_t units) {
  Random random(5, 0);
  Problem problem;
  Rows& rows = problem.rows;
  rows.starts = {0};
  for (std::size_t unit = 0; unit < units; ++unit) rows.starts.push_back(rows.starts.back() + 8 + unit % 5);
  rows.y = rows.x = rows.z = Matrix(rows.starts.back(), 1);
  problem.truth.emplace();
  for (std::size_t unit = 0; unit < units; ++unit) {
    const Global group = problem.truth->emplace_back(2 * unit < units ? 0 : 1);
    for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row) {
      rows.x[row][0] = random.normal();
      rows.z[row][0] = random.normal();
      rows.weights.push_back(0.5 + random.uniform());
      rows.y[row][0] = (group == 0 ? -3 : 3) * (1 + rows.x[row][0]) + rows.z[row][0] + random.normal();
    }
  }
  return problem;
}

Options panel_options(int threads) {
  Options options;
  options.model = "gaussian";
  options.path = 4;
  options.threads = threads;
  return options;
}

TEST(WholeFit, EqualsThatOfAsManyRanksBitForBit) {
  const Communicator comm = world();
  Problem points;
  Random random(2, 0);
  points.rows.y = random_points(random, 300, 3, 0).y;
  Options for_points = panel_options(comm.size());
  for_points.model = "means";
  for (const auto& [problem, options] :
       {std::pair(panel(60), panel_options(comm.size())), std::pair(points, for_points)}) {
    const Result share = fit(comm, split_problem(problem, comm.size())[comm.rank()], options);
    const Matrix estimate = gather_estimate(comm, share.selected.estimate);
    const Matrix penalised = gather_estimate(comm, share.fits[1].estimate);
    const std::vector<double> tree = comm.gather_all(share.tree.values());
    if (comm.rank() != 0) continue;
    const Result whole = fit(problem, options);
    EXPECT_EQ(whole.selected.unit_coefficients.values(), estimate.values());
    EXPECT_EQ(gather_estimate(Communicator::alone(), whole.fits[1].estimate).values(), penalised.values());
    EXPECT_EQ(whole.fits[1].gap, share.fits[1].gap);
    EXPECT_EQ(whole.tree.values(), tree);
  }
}

/// The length of every field that ranks share out.
std::vector<std::size_t> lengths_of(const Result& result) {
  const Selection& selected = result.selected;
  return {result.graph.size(),
          result.fits[0].estimate.labels.size(),
          result.tree.rows(),
          result.baseline_labels.size(),
          result.places.rows(),
          result.chain_positions.size(),
          selected.evidence.probabilities.size(),
          selected.evidence.memberships.rows(),
          selected.estimate.coefficients.rows(),
          selected.unit_coefficients.rows(),
          selected.flags.size(),
          selected.std_errors.rows(),
          selected.error_kinds.size(),
          selected.inferences.size(),
          selected.steadied.rows()};
}

TEST(WholeFit, IsAsWholeOnThreadsAsOnOne) {
  if (world().rank() != 0) return;
  for (const char* graph : {"knn:5", "chain"}) {
    Problem problem = panel(40);
    problem.coordinates = Matrix(40, 1);
    std::iota(problem.coordinates.values().begin(), problem.coordinates.values().end(), 0);
    if (std::string_view(graph) == "chain") problem.coordinates = {};
    Options options = panel_options(1);
    options.graph = graph;
    options.baseline = "kmle";
    const Result one = fit(problem, options);
    options.threads = 3;
    const Result three = fit(problem, options);
    EXPECT_EQ(three.selected.estimate.labels, problem.truth);
    EXPECT_EQ(three.selected.sizes, one.selected.sizes);
    EXPECT_EQ(lengths_of(three), lengths_of(one));
  }
}

TEST(WholeFit, TakesMoreThreadsThanUnits) {
  Problem problem;
  problem.rows.y = Matrix(2, 1, {0, 10});
  problem.edges = {{0, 1}};
  Options options = solve_only({1}, 1e-10);
  options.threads = 5;
  const Matrix beta = gather_estimate(Communicator::alone(), fit(problem, options).fits[0].estimate);
  EXPECT_NEAR(beta[0][0], 1, 1e-4);
  EXPECT_NEAR(beta[1][0], 9, 1e-4);
}

TEST(WholeFit, RefusesWhatOneThreadRefusesInTheSameWords) {
  const std::vector<std::function<void(Problem&)>> faults{
      [](Problem& problem) { problem.rows.starts[10] = 1'000'000; },
      [](Problem& problem) { problem.rows.starts[10] = 0; },
      [](Problem& problem) { problem.rows.starts.pop_back(); },
      [](Problem& problem) { problem.rows.x.values().resize(5); },
      [](Problem& problem) { problem.rows.weights.resize(problem.rows.starts[10]); },
      [](Problem& problem) { problem.rows.weights.push_back(1); },
      [](Problem& problem) { problem.rows.y.values().back() = INFINITY; },
      [](Problem& problem) { problem.coordinates = Matrix(31, 2); },
      [](Problem& problem) { problem.truth->pop_back(); },
      [](Problem& problem) {
        problem.edges = {{0, 1}, {2, 30}};
      },
      [](Problem& problem) { problem = {}; }};
  const auto refusal = [](const Problem& problem, int threads) -> std::string {
    try {
      fit(problem, panel_options(threads));
    } catch (const InputError& error) {
      return error.what();
    }
    ADD_FAILURE() << "not refused on " << threads;
    return "";
  };
  for (const auto& spoil : faults) {
    Problem problem = panel(30);
    spoil(problem);
    EXPECT_EQ(refusal(problem, 3), refusal(problem, 1));
  }
  EXPECT_NE(refusal(panel(30), 0).find("--threads"), std::string::npos);
}

TEST(WholeFit, CallsBackOnTheCallersThreadOnlyAndStopsWhenAsked) {
  const std::thread::id caller = std::this_thread::get_id();
  Options options = panel_options(3);
  bool has_progressed = false;
  options.progress = [&](const Progress& /*progress*/) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    has_progressed = true;
  };
  options.stop_requested = [&] {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    return has_progressed;
  };
  EXPECT_THROW(fit(panel(60), options), Interrupted);
}

TEST(WholeFit, TakesTheCoresOnlyForALargeProblem) {
  EXPECT_EQ(thread_count({}, 600, 150), 1);
  EXPECT_EQ(thread_count({}, 2'000'000'000, 100'000'000), usable_cores());
}

}  // namespace
}  // namespace pairfuse::test
