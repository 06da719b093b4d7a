#include <gtest/gtest.h>

#include <cmath>

#include "api/fit.hpp"
#include "solver/plain_solver.hpp"
#include "support/problems.hpp"

namespace pairfuse::test {
namespace {

enum Trouble {
  kNone,
  kOffset,
  kNearlyCollinear,
  kAbsorbed,
  kYears,
  kFewRows,
  kRareEvents,
  kHugeCounts,
  kTroubles
};

double draw_count(Random& random, double mean, double variance) {
  if (mean > 30) return std::max(std::round(mean + std::sqrt(variance) * random.normal()), 0.0);
  double count = 0;
  for (double product = random.uniform(); product > std::exp(-mean); product *= random.uniform()) ++count;
  return count;
}

/// One row of a unit whose group has this level.
void draw_row(Random& random, Trouble trouble, double level, double per_unit, PlainProblem& problem) {
  const double u = random.normal();
  const double v = random.normal();
  const double base = trouble == kRareEvents ? -2.5 : 0;
  const double eta = base + level * (1 + u) / 2 + 0.4 * v;
  const bool is_binary = problem.model == "binomial" && problem.has_unit_intercepts;
  const double size = trouble == kRareEvents || is_binary ? 1 : trouble == kHugeCounts ? 1e7 : 4;
  const double offset = trouble == kOffset ? 1e9 : 0;
  PlainRow row{.unit = problem.units - 1};
  if (problem.is_regression()) {
    row.x = {problem.has_intercept() ? 1 : random.normal(), trouble == kYears ? 1990 + 3 * u : u};
    row.z = {trouble == kNearlyCollinear ? u + 3e-5 * v : v,
             trouble == kAbsorbed ? per_unit * row.x[0] : random.normal()};
  }
  if (problem.model == "means") {
    row.y = {offset + level + u, v - offset};
  } else if (problem.model == "multinomial") {
    for (const double mean : {size * std::exp(base + level), size * std::exp(base - level), size})
      row.y.push_back(draw_count(random, mean, mean));
  } else if (problem.model == "gaussian") {
    row.y = {offset + eta + random.normal()};
  } else if (problem.model == "huber") {
    row.y = {offset + eta + random.normal() / random.uniform()};
  } else if (problem.model == "cox") {
    row.y = {-std::log(random.uniform()) / std::exp(eta)};
    row.is_event = random.uniform() < (trouble == kRareEvents ? 0.3 : 0.8);
  } else if (problem.model == "poisson" || problem.model == "negbin") {
    const double mean = size * std::exp(eta + (problem.model == "negbin" ? random.normal() : 0));
    row.y = {draw_count(random, mean, mean)};
  } else {
    const double mean = size / (1 + std::exp(-eta));
    const double events = std::min(draw_count(random, mean, mean * (1 - mean / size)), size);
    row.y = {events, size - events};
  }
  problem.rows.push_back(std::move(row));
}

/// A `kind` is a model, with "_within" after it for unit intercepts.
PlainProblem draw(Random& random, const std::string& kind, Trouble trouble) {
  const std::string model = kind.substr(0, kind.find('_'));
  PlainProblem problem{
      .model = model, .has_unit_intercepts = model != kind, .separable = random.below(4) == 0};
  // Without an intercept, a unit's first row says nothing.
  const std::size_t few_rows = problem.has_intercept() ? 1 : 2;
  const std::size_t rows = kind == "binomial_within" ? 6 : 8;
  for (const std::size_t units = 8 + random.below(8); problem.units < units;) {
    const auto unit = static_cast<Global>(problem.units++);
    const double per_unit = random.normal();
    for (std::size_t row = trouble == kFewRows ? few_rows + random.below(2) : rows; row > 0; --row)
      draw_row(random, trouble, unit % 2 == 0 ? 1 : -1, per_unit, problem);
    for (Global other = 0; other < unit; ++other) {
      if (other + 1 == unit || random.uniform() < 0.2)
        problem.edges.push_back({other, unit, 0.2 + random.uniform()});
    }
  }
  const bool is_huge =
      trouble == kHugeCounts && (model == "multinomial" || model == "poisson" || kind == "binomial");
  problem.lambda = std::pow(10.0, (is_huge ? 9 : 3) * random.uniform() - 2);
  return problem;
}

Result fit_plain(const PlainProblem& plain, double tolerance) {
  const Communicator comm = world();
  const Ownership units = uneven_shares(comm, plain.units);
  const bool has_trials = plain.model == "binomial";
  const int terms = !plain.is_regression() ? 0 : plain.has_intercept() ? 1 : 2;
  std::vector<double> y, x, z;
  Problem problem;
  problem.rows.starts.assign(units.owned() + 1, 0);
  for (const PlainRow& row : plain.rows) {
    const Global local = static_cast<Global>(row.unit) - units.first();
    if (local < 0 || local >= static_cast<Global>(units.owned())) continue;
    for (std::size_t later = local + 1; later <= units.owned(); ++later) ++problem.rows.starts[later];
    y.insert(y.end(), row.y.begin(), row.y.end() - (has_trials ? 1 : 0));
    if (has_trials) problem.rows.trials.push_back(row.y[0] + row.y[1]);
    if (plain.model == "cox") problem.rows.status.push_back(row.is_event ? 1 : 0);
    if (plain.is_regression()) x.insert(x.end(), row.x.end() - terms, row.x.end());
    z.insert(z.end(), row.z.begin(), row.z.end());
  }
  const std::size_t count = problem.rows.starts.back();
  problem.rows.y = Matrix(count, plain.is_regression() ? 1 : plain.rows[0].y.size(), y);
  problem.rows.x = Matrix(count, terms, x);
  problem.rows.z = Matrix(count, plain.rows[0].z.size(), z);
  problem.edges = comm.rank() == 0 ? plain.edges : std::vector<Edge>();
  Options options = solve_only({plain.lambda}, tolerance);
  options.model = plain.model;
  options.penalty = plain.separable ? "l1" : "l2";
  options.standardize = false;
  if (plain.has_unit_intercepts) options.intercept = "unit";
  if (plain.model == "multinomial") options.reference = "y2";
  return fit(comm, std::move(problem), options);
}

class Certificate : public testing::TestWithParam<std::string> {};

TEST_P(Certificate, ConvergedIsNeverSaidOfAnErrorAboveTheTolerance) {
  constexpr int kSeedsPerTrouble = 3;
  for (int seed = 0; seed < kSeedsPerTrouble * kTroubles; ++seed) {
    Random random(17, seed);
    PlainProblem problem = draw(random, GetParam(), static_cast<Trouble>(seed % kTroubles));
    for (const auto& [name, value] : fit_plain(problem, 1).path_parameters) problem.parameter = value;
    const long double optimum = plain_minimum(problem, problem.lambda);
    // Where the shared terms separate all rows, both minima are 0, and docs/method.md gives this floor.
    const long double scale = std::max(optimum - plain_minimum(problem, 0), 1e-4L);
    for (const double tolerance : {1e-2, 1e-5}) {
      SCOPED_TRACE(testing::Message()
                   << "seed " << seed << ", lambda " << problem.lambda << ", tol " << tolerance);
      const Fit found = fit_plain(problem, tolerance).fits[0];
      std::vector<double> coefficients = gather_estimate(world(), found.estimate).values();
      coefficients.insert(coefficients.end(), found.estimate.shared.begin(), found.estimate.shared.end());
      const auto error = static_cast<double>((plain_objective(problem, coefficients) - optimum) / scale);
      EXPECT_EQ(found.status, Status::converged);
      EXPECT_LE(error, tolerance);
      // The plain solver is the more exact of the two, or the test would say little.
      EXPECT_GE(error, -1e-6);
      if (found.gap_kind == GapKind::duality) {
        EXPECT_LE(error, 1.02 * found.gap + 1e-7);
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Models, Certificate,
                         testing::Values("means", "multinomial", "gaussian", "binomial", "poisson", "negbin",
                                         "huber", "cox", "gaussian_within", "binomial_within",
                                         "poisson_within"),
                         [](const auto& model) { return model.param; });

}  // namespace
}  // namespace pairfuse::test
