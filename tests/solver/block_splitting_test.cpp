#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <valarray>

#include "support/problems.hpp"

namespace pairfuse::test {
namespace {

using Vector = std::valarray<double>;
using Measures = std::map<std::string, double>;

constexpr double kLambda = 0.4;
constexpr double kRho = 0.8;
constexpr int kIterations = 150;

double squares(const Vector& v) { return (v * v).sum(); }
double norm(const Vector& v) { return std::sqrt(squares(v)); }

/// The paper's iteration as it is written, with six vectors per edge, for the means model.
class SixVectors {
 public:
  struct State {
    Vector alpha, theta_ij, theta_ji, tau, xi_ij, xi_ji;
  };

  explicit SixVectors(const Whole& whole) : whole_(whole), zero_(0.0, whole.y.columns()) {
    for (std::size_t unit = 0; unit < whole.y.rows(); ++unit)
      y_.emplace_back(whole.y[unit], whole.y.columns());
    beta = y_;
    beta_sum_.assign(y_.size(), zero_);
    alpha_sum_.assign(whole.edges.size(), zero_);
    for (const Edge& edge : whole.edges)
      edges.push_back({zero_, y_[edge.from], y_[edge.to], zero_, zero_, zero_});
  }

  Measures step() {
    step_nodes();
    Measures sums;
    for (std::size_t e = 0; e < edges.size(); ++e) step_edge(e, sums);
    const double count = static_cast<double>(edges.size()) * std::sqrt(zero_.size());
    sums["primal_residual"] /= 5 * count;
    sums["dual_residual"] /= 2 * count;
    sums["h"] += (sums["delta1"] + sums["delta2"]) / 2 + (sums["delta3"] + sums["delta4"]) / 4;
    for (const char* name : {"delta1", "delta2", "delta3", "delta4"}) sums[name] = std::sqrt(sums[name]);
    for (std::size_t unit = 0; unit < y_.size(); ++unit) {
      sums["objective"] += squares(beta[unit] - y_[unit]) / 2;
      sums["mean_objective"] += squares(beta_sum_[unit] / iteration_ - y_[unit]) / 2;
    }
    return sums;
  }

  std::vector<Vector> beta;
  std::vector<State> edges;
  double worst_identity_error = 0;

 private:
  void step_nodes() {
    beta = y_;
    std::vector<double> stiffness(y_.size(), 1);
    for (std::size_t e = 0; e < edges.size(); ++e) {
      const Edge& edge = whole_.edges[e];
      beta[edge.from] += kRho * (edges[e].theta_ij - edges[e].xi_ij);
      beta[edge.to] += kRho * (edges[e].theta_ji - edges[e].xi_ji);
      stiffness[edge.from] += kRho;
      stiffness[edge.to] += kRho;
    }
    for (std::size_t unit = 0; unit < y_.size(); ++unit) beta_sum_[unit] += beta[unit] /= stiffness[unit];
    ++iteration_;
  }

  void step_edge(std::size_t e, Measures& sums) {
    const State old = edges[e];
    State& now = edges[e];
    const Vector& beta_i = beta[whole_.edges[e].from];
    const Vector& beta_j = beta[whole_.edges[e].to];
    const double c = kLambda * whole_.edges[e].weight;
    const Vector argument = old.theta_ij - old.theta_ji - old.tau;
    now.alpha = argument * std::max(0.0, 1 - c / kRho / norm(argument));
    now.theta_ij = (old.theta_ij + old.theta_ji + now.alpha + old.tau + beta_i + old.xi_ij) / 3.0;
    now.theta_ji = (old.theta_ij + old.theta_ji - now.alpha - old.tau + beta_j + old.xi_ji) / 3.0;
    now.tau = old.tau + now.alpha - (now.theta_ij - now.theta_ji);
    now.xi_ij = old.xi_ij + beta_i - now.theta_ij;
    now.xi_ji = old.xi_ji + beta_j - now.theta_ji;
    alpha_sum_[e] += now.alpha;

    const Vector moved_ij = now.theta_ij - old.theta_ij;
    const Vector moved_ji = now.theta_ji - old.theta_ji;
    const Vector split = now.alpha - now.theta_ij + now.theta_ji;
    sums["primal_residual"] += norm(moved_ij) + norm(moved_ji) + norm(beta_i - now.theta_ij) +
                               norm(beta_j - now.theta_ji) + norm(split);
    sums["dual_residual"] += norm(now.xi_ij + now.tau) + norm(now.xi_ji - now.tau);
    sums["delta1"] += squares(beta_i - now.theta_ij) + squares(beta_j - now.theta_ji);
    sums["delta2"] += squares(split);
    sums["delta3"] += squares(now.xi_ij + now.tau);
    sums["delta4"] += squares(now.xi_ji - now.tau);
    sums["h"] += (squares(moved_ij) + squares(moved_ji) + squares(moved_ij - moved_ji)) / 2;
    sums["objective"] += c * norm(beta_i - beta_j);
    sums["mean_objective"] += c * norm(alpha_sum_[e] / iteration_);
    worst_identity_error = std::max({worst_identity_error, norm(now.xi_ij + now.tau - moved_ij - moved_ji),
                                     norm(now.xi_ji - now.tau - moved_ij - moved_ji)});
  }

  const Whole& whole_;
  Vector zero_;
  std::vector<Vector> y_, beta_sum_, alpha_sum_;
  double iteration_ = 0;
};

class BlockSplitting : public testing::TestWithParam<std::size_t> {
 protected:
  BlockSplitting() : whole(random_points(random_, 25, GetParam(), 0.25)) {}

  [[nodiscard]] std::vector<Measures> trace(double tolerance, int most_iterations) const {
    Options options = solve_only({kLambda}, tolerance);
    options.method = "block-splitting";
    options.rho = kRho;
    options.max_iterations = most_iterations;
    options.trace = true;
    const Trace found = fit_whole(world(), whole, options).trace;
    std::vector<Measures> rows(found.values.size() / found.columns.size());
    for (std::size_t k = 0; k < found.values.size(); ++k)
      rows[k / found.columns.size()][found.columns[k % found.columns.size()]] = found.values[k];
    return rows;
  }

 private:
  Random random_{5, GetParam()};

 protected:
  Whole whole;
};

TEST_P(BlockSplitting, EqualsTheSixVectorFormIterateForIterate) {
  std::vector<Measures> rows = trace(1e-300, kIterations);
  ASSERT_EQ(rows.size(), kIterations);
  SixVectors plain(whole);
  for (Measures& row : rows) {
    for (const auto& [name, value] : plain.step())
      EXPECT_NEAR(row.at(name), value, 1e-11 * (1 + value)) << name << " at " << row["iteration"];
  }
}

TEST_P(BlockSplitting, StopsWhenBothResidualsFirstMeetTheTolerance) {
  SixVectors plain(whole);
  std::size_t expected = 1;
  for (Measures row = plain.step(); std::max(row["primal_residual"], row["dual_residual"]) > 1e-4;
       row = plain.step())
    ++expected;
  EXPECT_EQ(trace(1e-4, 100000).size(), expected);
}

TEST_P(BlockSplitting, TheDualSumsEqualTheMoveOfTheCopies) {
  SixVectors plain(whole);
  for (int iteration = 0; iteration < kIterations; ++iteration) plain.step();
  EXPECT_LT(plain.worst_identity_error, 1e-13);
}

TEST_P(BlockSplitting, HNeverRises) {
  std::vector<Measures> rows = trace(1e-300, kIterations);
  for (std::size_t k = 1; k < rows.size(); ++k)
    EXPECT_LE(rows[k]["h"], rows[k - 1]["h"] * (1 + 1e-9) + 1e-25);
}

TEST_P(BlockSplitting, ResidualsAndTheMeanObjectiveFallAsOneOverR) {
  const SixVectors start(whole);
  SixVectors end(whole);
  double optimum = 0;
  for (int iteration = 0; iteration < 1500; ++iteration) optimum = end.step()["objective"];
  double c = 0;
  for (std::size_t e = 0; e < whole.edges.size(); ++e) {
    const SixVectors::State& first = start.edges[e];
    const SixVectors::State& best = end.edges[e];
    c += 1.5 * (squares(first.theta_ij - end.beta[whole.edges[e].from]) +
                squares(first.theta_ji - end.beta[whole.edges[e].to]));
    c += (squares(first.theta_ij - first.theta_ji - best.alpha) + squares(best.tau) + squares(best.xi_ij) +
          squares(best.xi_ji)) /
         2;
  }
  for (Measures& row : trace(1e-300, kIterations)) {
    const double bound = c / row["iteration"];
    EXPECT_LE(std::pow(std::max(row["delta1"], row["delta2"]), 2), 2 * bound);
    EXPECT_LE(std::pow(std::max(row["delta3"], row["delta4"]), 2), 4 * bound);
    EXPECT_LE(row["mean_objective"] - optimum, kRho * bound);
  }
}

INSTANTIATE_TEST_SUITE_P(Widths, BlockSplitting, testing::Values(1, 3, 19));

}  // namespace
}  // namespace pairfuse::test
