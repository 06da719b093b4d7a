#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "support/problems.hpp"

namespace pairfuse::test {
namespace {

/// The instruction sets of this processor, each alone with the portable ones.
std::vector<std::int64_t> instruction_sets() {
  std::vector<std::int64_t> sets{HWY_STATIC_TARGET};
  for (const std::int64_t set : {HWY_AVX2, HWY_AVX3, HWY_NEON}) {
    if ((hwy::SupportedTargets() & set) != 0) sets.push_back(set | HWY_STATIC_TARGET);
  }
  return sets;
}

/// The two copies of a cut edge are then rounded differently.
TEST(MixedProcessors, RanksWithDifferentInstructionSetsReachTheSameOptimum) {
  const Communicator comm = world();
  if (!comm.is_mpi()) GTEST_SKIP() << "threads share one choice of instruction set";
  const std::vector<std::int64_t> sets = instruction_sets();
  for (const std::size_t p : {1, 2, 5, 40}) {
    for (const auto& [method, density] : {std::pair("multilevel", 0.1), std::pair("admm", 1.0)}) {
      Random random(7, p);
      const Whole whole = random_points(random, 60, p, density);
      const double lambda = 0.03 / density;
      Options options = solve_only({lambda}, 1e-7);
      options.method = method;
      const double expected = fit_whole(comm, whole, options).fits[0].objective;
      for (std::size_t turn = 0; turn < sets.size(); ++turn) {
        hwy::SetSupportedTargetsForTest(sets[(turn + comm.rank()) % sets.size()]);
        const Result result = fit_whole(comm, whole, options);
        hwy::SetSupportedTargetsForTest(0);
        EXPECT_EQ(result.status, Status::converged);
        EXPECT_NEAR(means_objective(whole, lambda, gather_estimate(comm, result.fits[0].estimate)), expected,
                    1e-6 * expected)
            << method << ", p = " << p << ", turn " << turn;
      }
    }
  }
}

}  // namespace
}  // namespace pairfuse::test
