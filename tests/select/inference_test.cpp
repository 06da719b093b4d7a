#include <gtest/gtest.h>

#include <numeric>

#include "model/dense.hpp"
#include "model/exponential.hpp"
#include "model/forms.hpp"
#include "model/regression.hpp"
#include "select/inference/estimation.hpp"
#include "select/inference/products.hpp"
#include "support/problems.hpp"

namespace pairfuse::test {
namespace {

constexpr std::size_t kUnits = 90;
constexpr std::size_t kRows = 5;
constexpr std::size_t kClusters = 3;
constexpr double kStep = 1e-5;

using Vector = std::vector<double>;

/// Unit u is in cluster u mod 3. All ranks have all rows.
struct Panel {
  explicit Panel(std::string_view model) : type(find_model(model)) {
    const bool has_terms = model != "multinomial";
    Random random(3, 0);
    rows.y = Matrix(kUnits * kRows, has_terms ? 1 : 3);
    rows.x = Matrix(kUnits * kRows, has_terms ? 2 : 0);
    rows.z = Matrix(kUnits * kRows, has_terms ? 1 : 0);
    for (std::size_t row = 0; row < kUnits * kRows; ++row) {
      const auto level = static_cast<double>(row / kRows % kClusters);
      for (std::size_t k = 0; k < rows.y.columns(); ++k)
        rows.y[row][k] = std::floor((k == 0 ? 2 * level : 1) + 6 * random.uniform());
      rows.weights.push_back(0.5 + random.uniform());
      if (!has_terms) continue;
      rows.x[row][0] = 1;
      rows.x[row][1] = random.normal();
      rows.z[row][0] = random.normal() + level / 2;
    }
    for (std::size_t unit = 0; unit <= kUnits; ++unit) rows.starts.push_back(unit * kRows);
    design = has_terms ? Design{{"intercept", "x"}, {"z"}, "", {1, 2, 0.5}, {0, 0.3, -1}, 0}
                       : Design{{"a", "b"}, {}, "c", {1, 1}, {}, std::nullopt};
  }

  [[nodiscard]] double mean_response(std::size_t unit) const {
    double sum = 0;
    for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row) sum += rows.y[row][0];
    return sum / kRows;
  }

  const ModelType& type;
  Rows rows;
  Design design;
  ModelSettings settings;
};

/// Memberships by the distance of a unit's mean response from centres that θ sets. θ is the mean over units
/// of that response and of its square.
class MomentLabels : public SoftLabels {
 public:
  explicit MomentLabels(const Panel& panel) : panel_(panel) {
    for (std::size_t unit = 0; unit < kUnits; ++unit)
      add_scaled(theta.data(), 1.0 / kUnits, moments(unit).data(), 2);
  }

  [[nodiscard]] Vector moments(std::size_t unit) const {
    return {panel_.mean_response(unit), std::pow(panel_.mean_response(unit), 2)};
  }
  [[nodiscard]] Vector weights(std::size_t unit, const Vector& at) const {
    Vector weights;
    for (const double share : {0.55, 1.0, 1.45})
      weights.push_back(-12 * std::pow(panel_.mean_response(unit) - share * at[0], 2) / at[1]);
    log_sum_exp(weights);
    return weights;
  }

  [[nodiscard]] std::size_t clusters() const override { return kClusters; }
  [[nodiscard]] const Matrix& inverse_information() const override { return inverse_; }
  void describe(std::size_t node, Unit& described) const override {
    const std::size_t unit = first_unit + node;
    described = {{0, 1, 2}, weights(unit, theta), Matrix(kClusters, 2), {}};
    for (std::size_t t = 0; t < 2; ++t) {
      Vector above = theta;
      Vector below = theta;
      above[t] += kStep;
      below[t] -= kStep;
      for (std::size_t k = 0; k < kClusters; ++k)
        described.slopes[k][t] = (weights(unit, above)[k] - weights(unit, below)[k]) / (2 * kStep);
    }
    // The equations are mixed by [2 1; 1 1], so that the information is not diagonal.
    const double first = moments(unit)[0] - theta[0];
    const double second = moments(unit)[1] - theta[1];
    described.score = {2 * first + second, first + second};
  }

  Vector theta = {0, 0};
  std::size_t first_unit = 0;

 private:
  const Panel& panel_;
  Matrix inverse_{2, 2, {1.0 / kUnits, -1.0 / kUnits, -1.0 / kUnits, 2.0 / kUnits}};
};

/// A unit is in the next cluster with a fixed probability, which may be 0.
class FixedLabels : public SoftLabels {
 public:
  explicit FixedLabels(double doubt) : doubt_(doubt) {}

  [[nodiscard]] std::size_t clusters() const override { return kClusters; }
  [[nodiscard]] const Matrix& inverse_information() const override { return none_; }
  void describe(std::size_t node, Unit& described) const override {
    const auto own = static_cast<Local>((first_unit + node) % kClusters);
    described = {{own, static_cast<Local>((own + 1) % kClusters)}, {1 - doubt_, doubt_}, {}, {}};
  }

  std::size_t first_unit = 0;

 private:
  double doubt_;
  Matrix none_;
};

/// All clusters' estimates, as solved, and their errors. Every rank has them.
struct Found {
  Vector solved;
  Matrix covariance;
  std::vector<Contrast> contrasts;
  std::vector<Inference> inferences;  // Empty on a rank without units.
  double correlation = 0;
};

template <class Labels = FixedLabels>
Found estimate(const Panel& panel, Labels* labels, const std::vector<Local>& regions = {}) {
  const Communicator comm = world();
  const Ownership units = uneven_shares(comm, kUnits);
  Rows rows = panel.rows;
  const std::vector<Global> ids = units.ids();
  reorder_units(rows, std::vector<Local>(ids.begin(), ids.end()));
  const std::unique_ptr<Model> model = panel.type.make(rows, panel.settings);
  const std::size_t p = model->shape().p;
  std::vector<Global> truth = ids;
  for (Global& label : truth) label %= kClusters;
  Grouped grouped(partition_by_label(comm, units, truth), Point(ids.size(), model->shape()), model->shape());
  std::vector<Global> numbers(grouped.clusters.parts);
  for (std::size_t node = 0; node < ids.size(); ++node) numbers[grouped.clusters.part_of[node]] = truth[node];
  if (labels != nullptr) labels->first_unit = units.first();
  const Estimation estimation = estimate_clusters(
      {comm, *model, rows, panel.design, numbers, panel.settings.correlation.value == 0, labels, regions},
      grouped);
  EXPECT_TRUE(estimation.settled);

  const Errors& errors = estimation.errors;
  Found found{on_every_rank(comm, grouped, numbers, kClusters).coefficients.values(), errors.covariance,
              errors.contrasts, errors.inferences};
  found.solved.insert(found.solved.end(), grouped.shared.begin(), grouped.shared.end());
  for (std::size_t k = 0; k < numbers.size() * p; ++k)
    found.inferences[numbers[k / p] * p + k % p] = errors.inferences[k];
  if (numbers.size() < kClusters) found.inferences.clear();
  if (model->correlated() != nullptr) found.correlation = model->correlated()->correlation().value;
  return found;
}

Found estimate_plainly(const Panel& panel, const std::vector<Local>& regions = {}) {
  return estimate<FixedLabels>(panel, nullptr, regions);
}

void expect_near(const Vector& found, const Vector& expected, double tolerance) {
  ASSERT_EQ(found.size(), expected.size());
  for (std::size_t k = 0; k < found.size(); ++k) EXPECT_NEAR(found[k], expected[k], tolerance) << k;
}

/// The weighted estimating equations of all clusters, on one rank.
class StackedEquations {
 public:
  StackedEquations(const Panel& panel, const MomentLabels& labels)
      : panel_(panel), labels_(labels), model_(panel.type.make(panel.rows, panel.settings)) {}

  /// `at` has the estimates and then θ.
  [[nodiscard]] Vector of_unit(std::size_t unit, const Vector& at) const {
    const auto [p, q, form] = model_->shape();
    const Vector weights = labels_.weights(unit, {at.end() - 2, at.end()});
    Vector equations(at.size() - 2);
    for (std::size_t k = 0; k < kClusters; ++k) {
      Quadratic one(1, model_->shape());
      const double* beta = &at[k * p];
      const double* shared = &at[kClusters * p];
      model_->add_unit(unit, beta, shared, 0, one);
      Vector product(p);
      with_form(one.shape, [&](const auto& own) { own.multiply(one.curvature(0), beta, product.data()); });
      for (std::size_t a = 0; a < p; ++a) {
        double score = one.linear(0)[a] - product[a];
        for (std::size_t j = 0; j < q; ++j) score -= one.coupling(0)[j * p + a] * shared[j];
        if (a == 1) score -= panel_.settings.ridge.weight * beta[a];
        equations[k * p + a] += weights[k] * score;
      }
      for (std::size_t j = 0; j < q; ++j) {
        equations[kClusters * p + j] +=
            weights[k] * (one.shared_linear[j] - dot(one.coupling(0) + j * p, beta, p) -
                          dot(&one.shared_curvature[j * q], shared, q));
      }
    }
    return equations;
  }

  [[nodiscard]] Vector total(Vector at, std::size_t moved = 0, double step = 0) const {
    at[moved] += step;
    Vector sum(at.size() - 2);
    for (std::size_t unit = 0; unit < kUnits; ++unit)
      add_scaled(sum.data(), 1, of_unit(unit, at).data(), sum.size());
    return sum;
  }

  /// The sandwich in the data's units, with derivatives by finite differences.
  [[nodiscard]] Matrix covariance(const Vector& at) const {
    const std::size_t size = at.size() - 2;
    Matrix falls(at.size(), size);
    for (std::size_t k = 0; k < at.size(); ++k) {
      add_scaled(falls[k], 0.5 / kStep, total(at, k, -kStep).data(), size);
      add_scaled(falls[k], -0.5 / kStep, total(at, k, kStep).data(), size);
    }
    invert(falls[0], size, 0, falls[0]);
    Matrix sum(size, size);
    for (std::size_t unit = 0; unit < kUnits; ++unit) {
      Vector score = of_unit(unit, at);
      for (std::size_t t = 0; t < 2; ++t)
        add_scaled(score.data(), (at[size + t] - labels_.moments(unit)[t]) / kUnits, falls[size + t], size);
      Vector move(size);
      multiply(falls[0], size, size, score.data(), move.data());
      double* shared = move.data() + kClusters * 2;
      for (std::size_t k = 0; k < kClusters; ++k) panel_.design.to_data_units(&move[k * 2], shared);
      panel_.design.shared_to_data_units(shared);
      add_outer(sum[0], size, 1, move, move);
    }
    return sum;
  }

 private:
  const Panel& panel_;
  const MomentLabels& labels_;
  std::unique_ptr<Model> model_;
};

TEST(Inference, TheMixturesSandwichIsThatOfTheStackedEquations) {
  for (const std::string_view model : {"gaussian", "poisson", "multinomial"}) {
    SCOPED_TRACE(model);
    Panel panel(model);
    if (model == "gaussian") panel.settings.correlation = {WorkingCorrelation::Kind::ar1, 0.4};
    if (model == "poisson") panel.settings.ridge = {3, 1};
    MomentLabels labels(panel);
    const Found found = estimate(panel, &labels);
    const StackedEquations equations(panel, labels);
    Vector at = found.solved;
    at.insert(at.end(), labels.theta.begin(), labels.theta.end());
    expect_near(equations.total(at), Vector(found.solved.size()), 1e-6);
    const Matrix expected = equations.covariance(at);
    expect_near(found.covariance.values(), expected.values(), 1e-8);
    EXPECT_NEAR(found.contrasts.at(0).std_error,
                std::sqrt(expected[0][0] + expected[2][2] - 2 * expected[0][2]), 1e-7);
  }
}

TEST(Inference, CertainLabelsGiveThePlainRefit) {
  Panel panel("poisson");
  panel.settings.correlation.kind = WorkingCorrelation::Kind::exchangeable;
  FixedLabels labels(0);
  const Found weighted = estimate(panel, &labels);
  const Found plain = estimate_plainly(panel);
  EXPECT_NEAR(weighted.correlation, plain.correlation, 1e-7);
  expect_near(weighted.solved, plain.solved, 1e-7);
  expect_near(weighted.covariance.values(), plain.covariance.values(), 1e-9);
  for (std::size_t k = 0; k < plain.inferences.size(); ++k)
    EXPECT_NEAR(weighted.inferences[k].upper, plain.inferences[k].upper, 1e-6);
}

TEST(Inference, SmallWeightsOnOtherUnitsDetermineNothing) {
  Panel panel("poisson");
  for (std::size_t row = 0; row < kUnits * kRows; ++row) {
    const std::size_t cluster = row / kRows % kClusters;
    // In cluster 1, x is 0 in the data's units. Cluster 2 has no event.
    if (cluster == 1) panel.rows.x[row][1] = -panel.design.centres[1] * panel.design.factors[1];
    if (cluster == 2) panel.rows.y[row][0] = 0;
  }
  FixedLabels labels(1e-4);
  const Found found = estimate(panel, &labels);
  const std::vector<int> expected{0, 0, 0, kUndetermined, kUnbounded, kUnbounded, 0};
  for (std::size_t k = 0; k < found.inferences.size(); ++k)
    EXPECT_EQ(found.inferences[k].flags, expected[k]) << k;
}

TEST(Inference, ASlopeThatAllClustersHaveInCommonIsASharedTerm) {
  Panel panel("poisson");
  panel.settings.correlation.kind = WorkingCorrelation::Kind::exchangeable;
  const Found tied = estimate_plainly(panel, {0, 0, 1, 0, 2, 0});

  Rows& rows = panel.rows;
  Matrix z(rows.x.rows(), 2);
  for (std::size_t row = 0; row < z.rows(); ++row) {
    z[row][0] = rows.x[row][1];
    z[row][1] = rows.z[row][0];
  }
  rows.x = Matrix(z.rows(), 1, Vector(z.rows(), 1));
  rows.z = z;
  panel.design.terms = {"intercept"};
  panel.design.shared_terms = {"x", "z"};
  const Found shared = estimate_plainly(panel);

  const std::vector<std::size_t> place{0, 3, 1, 3, 2, 3, 4};
  for (std::size_t a = 0; a < place.size(); ++a) {
    EXPECT_NEAR(tied.solved[a], shared.solved[place[a]], 1e-6);
    for (std::size_t b = 0; b < place.size(); ++b)
      EXPECT_NEAR(tied.covariance[a][b], shared.covariance[place[a]][place[b]], 1e-8);
  }
  ASSERT_EQ(tied.contrasts.size(), shared.contrasts.size());
  EXPECT_NEAR(tied.contrasts[2].std_error, shared.contrasts[2].std_error, 1e-7);
}

}  // namespace
}  // namespace pairfuse::test
