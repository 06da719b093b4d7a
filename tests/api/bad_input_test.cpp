#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "support/problems.hpp"

namespace pairfuse::test {
namespace {

/// The message that every rank gets when one thing is spoilt on the last rank alone.
std::string refusal(const std::function<void(Problem&)>& spoil,
                    const Options& options = solve_only({1}, 1e-5)) {
  const Communicator comm = world();
  Random random(14, 0);
  Problem problem = share_of(comm, random_points(random, 50, 2, 0.3));
  if (comm.rank() + 1 == comm.size()) spoil(problem);
  try {
    fit(comm, std::move(problem), options);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

void expect_mentions(const std::string& message, const std::string& part) {
  EXPECT_NE(message.find(part), std::string::npos) << message;
}

TEST(BadInput, InTheProblemReachesEveryRank) {
  EXPECT_EQ(refusal([](Problem& /*problem*/) {}), "accepted");
  expect_mentions(refusal([](Problem& problem) { problem.rows.y.values().back() = INFINITY; }),
                  "unit 49: 'y1' is inf");
  expect_mentions(refusal([](Problem& problem) { problem.edges->front().to = 50; }), "outside 0 to 49");
  expect_mentions(refusal([](Problem& problem) { problem.edges->front().weight = -1; }), "weight is -1");
  expect_mentions(refusal([](Problem& problem) { problem.edges->front().weight = NAN; }), "weight is nan");
  expect_mentions(refusal([](Problem& problem) { problem.rows.y.values().pop_back(); }),
                  "must have all its rows");
  expect_mentions(refusal([](Problem& problem) { problem.rows.weights = {1}; }), "a value per row");
  expect_mentions(refusal([](Problem& problem) { problem.rows.starts = {0, 1}; }), "starts must rise");
  expect_mentions(refusal([](Problem& problem) { problem.y_names = {"a"}; }), "2 columns, but 1 names");
}

TEST(BadInput, InTheOptionsIsNamed) {
  const auto with = [](const std::function<void(Options&)>& spoil) {
    Options options;
    spoil(options);
    return refusal([](Problem& /*problem*/) {}, options);
  };
  expect_mentions(with([](Options& options) { options.lambdas = {NAN}; }), "--lambda must be finite");
  expect_mentions(with([](Options& options) { options.model = "meens"; }), "did you mean 'means'");
  expect_mentions(with([](Options& options) { options.graph = "knn:0"; }), "knn:K");
  expect_mentions(with([](Options& options) { options.correlation = "ar1"; }),
                  "applies only to a regression");
  expect_mentions(with([](Options& options) { options.method = "admm"; }), "complete graph");
}

}  // namespace
}  // namespace pairfuse::test
