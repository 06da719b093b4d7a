#pragma once

#include <gtest/gtest.h>

#include <cmath>

#include "base/random.hpp"
#include "model/users_loss.hpp"
#include "select/inference/member_equations.hpp"

/// Small panels for any regression, and the check of its derivatives.
namespace pairfuse::test {

struct Panel {
  const char* model;
  bool has_unit_intercepts = false;
  std::size_t most_rows = 9;
  std::size_t trials = 1;  ///< At most.
  bool has_weights = false;

  [[nodiscard]] ModelType type() const { return choose_model(model, nullptr, has_unit_intercepts); }

  /// Two varying covariates, a shared one and an offset. Times are tied, and the first unit has one row.
  [[nodiscard]] Rows rows(std::size_t units) const {
    const ModelType kind = type();
    std::vector<double> y;
    std::vector<double> x;
    std::vector<double> z;
    Rows made;
    made.starts = {0};
    Random random(2, 0);
    for (std::size_t unit = 0; unit < units; ++unit, made.starts.push_back(y.size())) {
      const double of_unit = 0.5 + random.uniform();
      for (std::size_t row = 1 + unit * (most_rows - 1) / (units - 1); row > 0; --row) {
        for (std::vector<double>* covariates : {&x, &x, &z}) covariates->push_back(random.normal());
        made.offset.push_back(0.2 * random.normal());
        if (has_weights)
          made.weights.push_back(row == 3 ? 0 : kind.has_trials ? of_unit : 0.5 + random.uniform());
        if (kind.has_status) made.status.push_back(random.uniform() < 0.7 ? 1 : 0);
        if (kind.has_trials) made.trials.push_back(static_cast<double>(1 + random.below(trials)));
        const double values = kind.has_trials ? made.trials.back() + 1 : 6;
        y.push_back(kind.family->traits().law == RowLaw::normal ? 2 * random.normal()
                                                                : std::floor(values * random.uniform()));
      }
    }
    made.y = Matrix(y.size(), 1, y);
    made.x = Matrix(y.size(), 2, x);
    made.z = Matrix(y.size(), 1, z);
    return made;
  }
};

/// At (β, γ) in one vector, a row per term: that row of the unit's information, and then its score.
inline std::vector<double> products_at(const Model& model, std::size_t unit, const std::vector<double>& at) {
  const std::size_t terms = at.size();
  const std::size_t p = model.shape().p;
  MemberEquations equations(model);
  equations.expand(unit, 1, at.data(), at.data() + p);
  std::vector<double> score(terms);
  equations.find_score(at.data(), at.data() + p, score.data());
  std::vector<double> products(terms * (terms + 1));
  for (std::size_t term = 0; term < terms; ++term) {
    std::vector<double> axis(terms);
    axis[term] = 1;
    equations.multiply(axis.data(), axis.data() + p, &products[term * (terms + 1)]);
    products[term * (terms + 1) + terms] = score[term];
  }
  return products;
}

inline void expect_finite_differences(const Model& model, std::size_t unit, const std::vector<double>& at) {
  constexpr double kStep = 1e-5;
  const std::size_t terms = at.size();
  const auto loss = [&](const std::vector<double>& point) {
    return model.unit_loss(unit, point.data(), point.data() + model.shape().p);
  };
  const auto score = [&](const std::vector<double>& point, std::size_t term) {
    return products_at(model, unit, point)[term * (terms + 1) + terms];
  };
  const double tolerance = 1e-6 + 1e-8 * std::abs(loss(at));
  for (std::size_t a = 0; a < terms; ++a) {
    std::vector<double> above = at;
    std::vector<double> below = at;
    above[a] += kStep;
    below[a] -= kStep;
    EXPECT_NEAR(score(at, a), (loss(below) - loss(above)) / (2 * kStep), tolerance);
    for (std::size_t b = 0; b < terms; ++b) {
      EXPECT_NEAR(products_at(model, unit, at)[a * (terms + 1) + b],
                  (score(below, b) - score(above, b)) / (2 * kStep), tolerance);
    }
  }
}

}  // namespace pairfuse::test
