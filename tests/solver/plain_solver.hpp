#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "pairfuse/problem.hpp"

/// The objective of docs/method.md by its definition, and its minimum by Newton's method on a smoothed
/// penalty, in long double. It has nothing in common with the solver.
namespace pairfuse::test {

struct PlainRow {
  std::size_t unit = 0;
  std::vector<double> y = {};  ///< The values; or the counts, with the reference or the failures last.
  std::vector<double> x = {};
  std::vector<double> z = {};
};

/// Each unit has two coefficients. The unknowns are those, unit by unit, and then the shared ones.
struct PlainProblem {
  [[nodiscard]] bool is_regression() const { return model != "means" && model != "multinomial"; }

  std::string model;
  bool separable = false;
  double lambda = 0;
  std::size_t units = 0;
  std::vector<PlainRow> rows = {};
  std::vector<Edge> edges = {};
};

class PlainObjective {
 public:
  using Real = long double;
  using Vector = std::vector<Real>;

  /// Each length t in the penalty becomes √(t² + smoothing²).
  PlainObjective(const PlainProblem& problem, Real lambda, Real smoothing, Vector at)
      : at_(std::move(at)), gradient_(at_.size()), hessian_(at_.size(), Vector(at_.size())) {
    for (const PlainRow& row : problem.rows) add_row(problem, row);
    for (const Edge& edge : problem.edges) {
      const auto apart = [&](std::size_t k) { return Form{{2 * edge.from + k, 1}, {2 * edge.to + k, -1}}; };
      if (problem.separable) {
        for (const std::size_t k : {0, 1}) add_length({apart(k)}, lambda * edge.weight, smoothing);
      } else {
        add_length({apart(0), apart(1)}, lambda * edge.weight, smoothing);
      }
    }
  }

  [[nodiscard]] Real value() const { return value_; }

  /// By Gauss and Jordan, with a little damping for the directions that nothing determines.
  [[nodiscard]] Vector newton_step() const {
    std::vector<Vector> system = hessian_;
    Vector step = gradient_;
    for (std::size_t k = 0; k < step.size(); ++k) system[k][k] = system[k][k] * (1 + 1e-17L) + 1e-20L;
    for (std::size_t k = 0; k < step.size(); ++k) {
      for (std::size_t row = 0; row < step.size(); ++row) {
        const Real factor = row == k ? 0 : system[row][k] / system[k][k];
        for (std::size_t column = k; factor != 0 && column < step.size(); ++column)
          system[row][column] -= factor * system[k][column];
        step[row] -= factor * step[k];
      }
    }
    for (std::size_t k = 0; k < step.size(); ++k) step[k] /= -system[k][k];
    return step;
  }

 private:
  /// A linear function of the unknowns.
  using Form = std::vector<std::pair<std::size_t, Real>>;

  [[nodiscard]] Vector evaluate(const std::vector<Form>& forms) const {
    Vector values(forms.size());
    for (std::size_t a = 0; a < forms.size(); ++a) {
      for (const auto& [k, weight] : forms[a]) values[a] += weight * at_[k];
    }
    return values;
  }

  /// The chain rule, for a term with these derivatives in the forms' values.
  template <class Slope, class Curvature>
  void add_derivatives(const std::vector<Form>& forms, Slope slope, Curvature curvature) {
    for (std::size_t a = 0; a < forms.size(); ++a) {
      for (const auto& [k, weight] : forms[a]) {
        gradient_[k] += weight * slope(a);
        for (std::size_t b = 0; b < forms.size(); ++b) {
          for (const auto& [l, other] : forms[b]) hessian_[k][l] += weight * other * curvature(a, b);
        }
      }
    }
  }

  void add_length(const std::vector<Form>& forms, Real capacity, Real smoothing) {
    const Vector d = evaluate(forms);
    const Real length = std::hypot(d[0], d.size() > 1 ? d[1] : 0, smoothing);
    value_ += capacity * length;
    add_derivatives(
        forms, [&](std::size_t a) { return capacity * d[a] / length; },
        [&](std::size_t a, std::size_t b) {
          return capacity * ((a == b) - d[a] * d[b] / (length * length)) / length;
        });
  }

  void add_row(const PlainProblem& problem, const PlainRow& row) {
    std::vector<Form> forms{{{2 * row.unit, 1}}, {{2 * row.unit + 1, 1}}};
    if (problem.is_regression()) {
      forms = {{{2 * row.unit, row.x[0]}, {2 * row.unit + 1, row.x[1]}}};
      for (std::size_t j = 0; j < row.z.size(); ++j) forms[0].emplace_back(2 * problem.units + j, row.z[j]);
    }
    const Vector eta = evaluate(forms);
    const bool is_squares = problem.model == "means" || problem.model == "gaussian";
    Vector means = eta;
    Real trials = 0;
    if (is_squares) {
      for (std::size_t a = 0; a < eta.size(); ++a) value_ += (row.y[a] - eta[a]) * (row.y[a] - eta[a]) / 2;
    } else if (problem.model == "poisson") {
      means[0] = std::exp(eta[0]);
      value_ += means[0] - row.y[0] * eta[0];
    } else {
      const Real top = std::max(*std::ranges::max_element(eta), Real{0});
      Real sum = std::exp(-top);
      for (const double count : row.y) trials += count;
      for (std::size_t a = 0; a < eta.size(); ++a) {
        sum += means[a] = std::exp(eta[a] - top);
        value_ -= row.y[a] * eta[a];
      }
      value_ += trials * (top + std::log(sum));
      for (Real& mean : means) mean *= trials / sum;
    }
    add_derivatives(
        forms, [&](std::size_t a) { return means[a] - row.y[a]; },
        [&](std::size_t a, std::size_t b) -> Real {
          if (is_squares) return a == b;
          return (a == b) * means[a] - (trials > 0 ? means[a] * means[b] / trials : 0);
        });
  }

  Vector at_;
  Real value_ = 0;
  Vector gradient_;
  std::vector<Vector> hessian_;
};

inline long double plain_objective(const PlainProblem& problem, const std::vector<double>& coefficients) {
  return PlainObjective(problem, problem.lambda, 0, {coefficients.begin(), coefficients.end()}).value();
}

/// The objective at the point found, so never below the true minimum.
inline long double plain_minimum(const PlainProblem& problem, double lambda) {
  constexpr int kMostSteps = 200;
  PlainObjective::Vector at(2 * problem.units + problem.rows[0].z.size());
  for (long double smoothing = 1; smoothing > (lambda > 0 ? 1e-11L : 0.5L); smoothing /= 10) {
    PlainObjective here(problem, lambda, smoothing, at);
    for (int count = 0; count < kMostSteps; ++count) {
      const PlainObjective::Vector step = here.newton_step();
      const long double before = here.value();
      for (long double share = 1; share > 1e-18L && here.value() == before; share /= 4) {
        PlainObjective::Vector trial = at;
        for (std::size_t k = 0; k < at.size(); ++k) trial[k] += share * step[k];
        PlainObjective there(problem, lambda, smoothing, trial);
        if (!(there.value() < before)) continue;
        here = std::move(there);
        at = std::move(trial);
      }
      if (before - here.value() < 1e-12L) break;
    }
  }
  return PlainObjective(problem, lambda, 0, at).value();
}

}  // namespace pairfuse::test
