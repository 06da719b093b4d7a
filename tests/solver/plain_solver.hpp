#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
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
  bool is_event = true;  ///< For Cox's model, where no times are tied.
};

/// Each unit has two coefficients. The unknowns are those, unit by unit, and then the shared ones.
struct PlainProblem {
  [[nodiscard]] bool is_regression() const { return model != "means" && model != "multinomial"; }

  [[nodiscard]] bool has_intercept() const { return model != "cox" && !has_unit_intercepts; }

  std::string model;
  bool has_unit_intercepts = false;
  double parameter = 0;  ///< The dispersion of negbin, or the scale of huber.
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
    for (std::size_t unit = 0; unit < problem.units; ++unit) add_unit(problem, unit);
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

  /// A function of one form, with its value and derivatives there.
  template <class Function>
  void add_term(const Form& form, Function function) {
    const std::array<Real, 3> at = function(evaluate({form})[0]);
    value_ += at[0];
    add_derivatives(
        {form}, [&](std::size_t /*a*/) { return at[1]; },
        [&](std::size_t /*a*/, std::size_t /*b*/) { return at[2]; });
  }

  void add_square(const Form& form, Real y) {
    add_term(form, [&](Real eta) { return std::array<Real, 3>{(y - eta) * (y - eta) / 2, eta - y, 1}; });
  }

  /// Minus the log-likelihood of these counts, when outcomes are chosen in proportion to exp(form).
  void add_choices(const std::vector<Form>& forms, const std::vector<double>& counts) {
    const Vector eta = evaluate(forms);
    const Real top = *std::ranges::max_element(eta);
    const Real trials = std::reduce(counts.begin(), counts.end());
    Real sum = 0;
    for (const Real value : eta) sum += std::exp(value - top);
    Vector shares(eta.size());
    for (std::size_t a = 0; a < eta.size(); ++a) {
      shares[a] = std::exp(eta[a] - top) / sum;
      value_ += counts[a] * (top - eta[a] + std::log(sum));
    }
    add_derivatives(
        forms, [&](std::size_t a) { return trials * shares[a] - counts[a]; },
        [&](std::size_t a, std::size_t b) { return trials * shares[a] * ((a == b) - shares[b]); });
  }

  static Form predictor(const PlainProblem& problem, const PlainRow& row) {
    Form form{{2 * row.unit, row.x[0]}, {2 * row.unit + 1, row.x[1]}};
    for (std::size_t j = 0; j < row.z.size(); ++j) form.emplace_back(2 * problem.units + j, row.z[j]);
    return form;
  }

  /// The sum of a unit's predictors, each times its factor.
  static Form combined(const std::vector<Form>& forms, const Vector& factors) {
    Form sum = forms[0];
    for (std::size_t k = 0; k < sum.size(); ++k) {
      sum[k].second = 0;
      for (std::size_t row = 0; row < forms.size(); ++row)
        sum[k].second += factors[row] * forms[row][k].second;
    }
    return sum;
  }

  void add_unit(const PlainProblem& problem, std::size_t unit) {
    std::vector<PlainRow> rows;
    std::ranges::copy_if(problem.rows, std::back_inserter(rows),
                         [&](const auto& row) { return row.unit == unit; });
    if (problem.has_intercept()) {
      for (const PlainRow& row : rows) add_row(problem, row);
      return;
    }
    std::ranges::sort(rows, {}, [](const PlainRow& row) { return -row.y[0]; });
    std::vector<Form> forms;
    std::vector<double> y;
    for (const PlainRow& row : rows) {
      forms.push_back(predictor(problem, row));
      y.push_back(row.y[0]);
      if (problem.model != "cox" || !row.is_event) continue;
      // Of those who have lasted as long, this row is chosen.
      std::vector<double> chosen(forms.size());
      chosen.back() = 1;
      add_choices(forms, chosen);
    }
    if (problem.model == "poisson") add_choices(forms, y);
    if (problem.model == "binomial") add_choice_of_events(forms, y);
    if (problem.model == "gaussian") add_deviations(forms, y);
  }

  /// Of all sets of as many binary rows as have events, the first rows are chosen.
  void add_choice_of_events(const std::vector<Form>& forms, const std::vector<double>& y) {
    Vector set(y.begin(), y.end());
    std::vector<Form> sets;
    do {
      sets.push_back(combined(forms, set));
    } while (std::ranges::prev_permutation(set).found);
    std::vector<double> chosen(sets.size());
    chosen.front() = 1;
    add_choices(sets, chosen);
  }

  void add_deviations(const std::vector<Form>& forms, const std::vector<double>& y) {
    for (std::size_t row = 0; row < y.size(); ++row) {
      Vector factors(y.size(), Real{-1} / y.size());
      ++factors[row];
      add_square(combined(forms, factors), y[row] - std::reduce(y.begin(), y.end(), Real{0}) / y.size());
    }
  }

  void add_row(const PlainProblem& problem, const PlainRow& row) {
    const std::vector<Form> own{{{2 * row.unit, 1}}, {{2 * row.unit + 1, 1}}, {}};
    if (problem.model == "multinomial") return add_choices(own, row.y);
    if (problem.model == "means") {
      for (const std::size_t k : {0, 1}) add_square(own[k], row.y[k]);
      return;
    }
    const Form form = predictor(problem, row);
    const Real y = row.y[0];
    const Real parameter = problem.parameter;
    if (problem.model == "gaussian") return add_square(form, y);
    if (problem.model == "binomial") return add_choices({form, {}}, row.y);
    add_term(form, [&](Real eta) -> std::array<Real, 3> {
      if (problem.model == "huber") {
        const Real r = (eta - y) / parameter;
        const Real pull = std::clamp<Real>(r, -1.345L, 1.345L);
        // A little curvature beyond the bend only shortens the steps.
        return {pull * (r - pull / 2), pull / parameter,
                (pull == r ? 1 : 1e-3L * pull / r) / (parameter * parameter)};
      }
      const Real mean = std::exp(eta);
      if (parameter == 0) return {mean - y * eta, mean - y, mean};
      const Real inflation = 1 + parameter * mean;
      return {(y + 1 / parameter) * std::log1p(parameter * mean) - y * eta, (mean - y) / inflation,
              mean * (1 + parameter * y) / (inflation * inflation)};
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
