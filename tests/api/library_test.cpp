#include <gtest/gtest.h>

#include <cmath>

#include "support/problems.hpp"

namespace pairfuse::test {
namespace {

TEST(Library, CutsATree) {
  const Matrix tree(3, 4, {0, 2, 1, 2, 1, 3, 2, 2, 4, 5, 9, 4});
  EXPECT_EQ(cut(tree, {2, 1, {}}), (std::vector<Global>{0, 1, 0, 1}));
  EXPECT_EQ(cut(tree, {3, 1, {}}), (std::vector<Global>{0, 1, 0, 2}));
  EXPECT_THROW(cut(tree, {5, 1, {}}), InputError);
  // On a path that ended at 3, the last merge joins what the graph does not.
  EXPECT_THROW(cut(tree, {1, 1, 3}), InputError);
  EXPECT_THROW(cut(Matrix(1, 4, {0, 7, 1, 2}), {}), InputError);
}

TEST(Library, PredictsByBayesRuleAndRefusesPartsThatDoNotFit) {
  FittedClusters fitted;
  fitted.clustering = {2, {0, 0, 0, 1}, Matrix(2, 1, {0, 2}), {}};
  NewUnits units;
  units.rows.y = Matrix(2, 1, {1, 50});
  units.known_as = {-1, 0};
  const Predictions predictions = predict(fitted, units);
  // Half way between the clusters, only their sizes count.
  EXPECT_NEAR(predictions.units[0].clusters[0].first, 0.75, 1e-9);
  EXPECT_NEAR(predictions.fitted[0][0], 0.5, 1e-9);
  EXPECT_EQ(predictions.units[1].source, Prediction::Source::known);

  units.known_as = {-1, 4};
  EXPECT_THROW(predict(fitted, units), InputError);
  units.known_as = {-1};
  units.rows.y = Matrix(1, 2);
  EXPECT_THROW(predict(fitted, units), InputError);
  units.rows.y = Matrix(1, 1);
  fitted.clustering.labels[0] = 2;
  EXPECT_THROW(predict(fitted, units), InputError);
}

}  // namespace
}  // namespace pairfuse::test
