#include <gtest/gtest.h>

#include "base/random.hpp"
#include "select/regions/min_cut.hpp"
#include "select/regions/records.hpp"

namespace pairfuse::test {
namespace {

TEST(Regions, TheMinimumCutIsTheCheapestOfAllSides) {
  constexpr Local kNodes = 9;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Random random(seed, 0);
    std::vector<double> preferences(kNodes);
    for (double& preference : preferences) preference = 2 * random.normal();
    MinCut cut(preferences);
    Matrix prices(kNodes, kNodes);
    for (Local a = 0; a < kNodes; ++a) {
      for (Local b = 0; b < a; ++b) {
        if (random.uniform() < 0.4) cut.link(a, b, prices[a][b] = random.uniform());
      }
    }
    const auto cost = [&](const std::vector<int>& sides) {
      double sum = 0;
      for (Local a = 0; a < kNodes; ++a) {
        sum += sides[a] * preferences[a];
        for (Local b = 0; b < a; ++b) sum += std::abs(sides[a] - sides[b]) * prices[a][b];
      }
      return sum;
    };
    double least = 0;
    for (int code = 0; code < 1 << kNodes; ++code) {
      std::vector<int> sides;
      for (int rest = code; sides.size() < kNodes; rest /= 2) sides.push_back(rest % 2);
      least = std::min(least, cost(sides));
    }
    const std::vector<bool> found = std::move(cut).solve();
    ASSERT_NEAR(cost({found.begin(), found.end()}), least, 1e-12);
  }
}

TEST(Regions, TheGainOfARecordIsThatOfItsMatrix) {
  // H = diag(v) − v v' / 10 for v = (2, 5, 1), and b = H best.
  const std::vector<double> best{1, -1, 2};
  const std::vector<double> rank_one{2.2, -4.5, 2.1, 2, 5, 1, 2, 5, 1, 10};
  const std::vector<double> dense{2.2, -4.5, 2.1, 1.6, -1, -0.2, -1, 2.5, -0.5, -0.2, -0.5, 0.9};
  for (const auto& [curvature, record] :
       {std::pair(Curvature::rank_one, rank_one), std::pair(Curvature::dense, dense)}) {
    const RecordForm form({3, 0, curvature});
    EXPECT_NEAR(form.gain(record.data()), 10.9, 1e-12);
    EXPECT_NEAR(form.deviance(record.data(), best.data()), -10.9, 1e-12);
  }
}

TEST(Regions, ACategoryThatIsNeverSeenLeavesTheGainFinite) {
  // H = diag(v) − v v' / 7 for v = (2, 5, 0) is singular, and b = H (1, 0, 0).
  const std::vector<double> record{10.0 / 7, -10.0 / 7, 0, 2, 5, 0, 2, 5, 0, 7};
  EXPECT_NEAR(RecordForm({3, 0, Curvature::rank_one}).gain(record.data()), 10.0 / 7, 1e-12);
}

TEST(Regions, OneRowGainsItsSquaredResidual) {
  // The row x = (1, 0.3) with the residual 2.
  const std::vector<double> record{2, 0.6, 1, 0.3, 0.3, 0.09};
  EXPECT_NEAR(RecordForm({2, 0, Curvature::dense}).gain(record.data()), 4, 1e-12);
}

}  // namespace
}  // namespace pairfuse::test
