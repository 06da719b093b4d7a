#include "select/mixture/fitting.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

namespace pairfuse::mixture {
namespace {

/// After this many steps, all pairs are evaluated again, and the information is renewed.
constexpr int kStepsPerRound = 12;

constexpr int kMostHalvings = 6;
/// The longest step in a logit or a log rate, and in a parameter of the noise.
constexpr double kLongestMove = 3;
constexpr double kLongestNoiseMove = 1.5;
/// Even a slow fit gains no more, in all, than this many times its last and its next step.
constexpr double kPatience = 10;
/// A fit that loses is found to this share of its loss.
constexpr double kShareOfLoss = 0.01;

double dot_of(const std::vector<double>& a, const std::vector<double>& b) {
  return dot(a.data(), b.data(), a.size());
}

class Maximiser {
 public:
  Maximiser(const Data& data, Objective objective, Parameters start, double cost, const Stopping& stopping)
      : data_(data),
        objective_(std::move(objective)),
        at_(std::move(start)),
        cost_(cost),
        stopping_(stopping),
        assignment_(objective_.assign(at_, stopping.holds_common)),
        penalty_(penalty(data, at_, assignment_.information, cost)) {}

  Fitted run() && {
    for (int round = 0; round < stopping_.most_rounds && std::isfinite(objective_.value()); ++round) {
      const double before = value_ = objective_.value();
      const End end = climb();
      if (end == End::hopeless) return finished(false);
      if (value_ == before) return finished(true);
      assignment_ = objective_.assign(at_, stopping_.holds_common);
      penalty_ = penalty(data_, at_, assignment_.information, cost_);
      // The pairs that were left out have not come to matter.
      const bool is_settled = end == End::converged && 2 * (objective_.value() - value_) < tolerance();
      value_ = objective_.value();
      if (is_settled) return finished(true);
    }
    return finished(std::isfinite(value_));
  }

 private:
  enum class End { converged, hopeless, unfinished };
  struct Change {
    std::vector<double> step;
    std::vector<double> fall;  // Of the gradient.
  };

  Fitted finished(bool has_converged) {
    return {std::move(at_), penalty_ - 2 * value_, has_converged, std::move(assignment_)};
  }

  [[nodiscard]] double tolerance() const {
    return std::max(stopping_.tolerance, kShareOfLoss * (penalty_ - 2 * value_ - stopping_.leader));
  }

  End climb() {
    changes_.clear();
    for (int count = 0; count < kStepsPerRound; ++count) {
      const std::vector<double> gradient = objective_.gradient();
      std::vector<double> step = direction(gradient);
      const double promise = dot_of(gradient, step);
      if (!(promise + last_gain_ / 4 > tolerance())) return End::converged;
      if (++steps_ > 2 && penalty_ - 2 * value_ - kPatience * (promise + last_gain_) > stopping_.bar)
        return End::hopeless;
      shorten(gradient, step);
      if (!search_line(gradient, step))
        return count == 0 || promise < kPatience * stopping_.tolerance ? End::converged : End::unfinished;
      std::vector<double> fall = gradient;
      add_scaled(fall.data(), -1, objective_.gradient().data(), fall.size());
      if (dot_of(step, fall) > 0) changes_.push_back({std::move(step), std::move(fall)});
    }
    return End::unfinished;
  }

  /// Part by part if the step then still climbs, and otherwise as a whole.
  void shorten(const std::vector<double>& gradient, std::vector<double>& step) const {
    std::vector<double> limited = step;
    limit_step(data_, at_, limited);
    double share = 1;
    for (std::size_t k = 0; k < step.size(); ++k)
      share = limited[k] == step[k] ? share : std::min(share, limited[k] / step[k]);
    for (double& entry : step) entry *= share;
    if (dot_of(gradient, limited) > dot_of(gradient, step)) step = std::move(limited);
  }

  /// L-BFGS's two loops.
  [[nodiscard]] std::vector<double> direction(std::vector<double> gradient) const {
    std::vector<double> shares(changes_.size());
    for (std::size_t k = changes_.size(); k-- > 0;) {
      const auto& [step, fall] = changes_[k];
      shares[k] = dot_of(step, gradient) / dot_of(step, fall);
      add_scaled(gradient.data(), -shares[k], fall.data(), fall.size());
    }
    std::vector<double> found = assignment_.information.solve(gradient);
    for (std::size_t k = 0; k < changes_.size(); ++k) {
      const auto& [step, fall] = changes_[k];
      add_scaled(found.data(), shares[k] - dot_of(fall, found) / dot_of(step, fall), step.data(),
                 step.size());
    }
    return found;
  }

  /// Moves by the step, shortened until it gains. False if it never does, as within the quadrature's error.
  bool search_line(const std::vector<double>& gradient, std::vector<double>& step) {
    Parameters next = at_;
    for (int halving = 0; halving <= kMostHalvings; ++halving) {
      std::ranges::transform(at_.values, step, next.values.begin(), std::plus<>());
      assignment_.information.round(next);
      std::ranges::transform(next.values, at_.values, step.begin(), std::minus<>());
      objective_.update(next);
      const double gain = objective_.value() - value_;
      if (gain > 0) {
        at_ = std::move(next);
        value_ = objective_.value();
        last_gain_ = 2 * gain;
        return true;
      }
      const double slope = dot_of(gradient, step);
      if (slope < stopping_.tolerance) break;
      // To the top of the parabola.
      const double share = std::max(0.1, slope / (2 * (slope - gain)));
      for (double& entry : step) entry *= share;
    }
    last_gain_ = 0;
    return false;
  }

  const Data& data_;
  Objective objective_;
  Parameters at_;
  double cost_;
  Stopping stopping_;
  Assignment assignment_;
  double penalty_;
  double value_ = -std::numeric_limits<double>::infinity();
  double last_gain_ = 0;
  int steps_ = 0;
  std::deque<Change> changes_;
};

}  // namespace

void limit_step(const Data& data, const Parameters& at, std::vector<double>& step) {
  const std::size_t width = data.dimensions.width;
  const auto clamp = [&](std::size_t first, std::size_t count, double longest) {
    for (double& entry : std::span(step).subspan(first, count)) entry = std::clamp(entry, -longest, longest);
  };
  const auto shorten = [&](std::size_t first, std::size_t count, const double* precisions) {
    if (data.density->traits().are_shares) return clamp(first, count, kLongestMove);
    double squares = 0;
    for (std::size_t a = 0; a < count; ++a)
      squares += precisions[a] / kWeakPrecision * step[first + a] * step[first + a];
    for (std::size_t a = 0; a < count; ++a)
      step[first + a] /= std::max(1.0, std::sqrt(squares) / kLongestMove);
  };
  for (std::size_t k = 0; k < at.components(); ++k) {
    shorten(at.centre(k), width, data.precisions.data());
    clamp(at.dispersion(k), 1 + data.dimensions.logits, kLongestNoiseMove);
  }
  shorten(at.shared(), data.dimensions.shared, data.precisions.data() + width);
  clamp(at.scalar(0), at.loading(0) - at.scalar(0), kLongestNoiseMove);
  for (std::size_t j = 0; j < at.terms().rank; ++j) shorten(at.loading(j), width, data.precisions.data());
}

Parameters fit_to_labels(const Data& data, const Units& units, std::vector<Local> labels, Parameters start) {
  Objective given(data, units);
  given.fix_labels(std::move(labels));
  return fit(data, std::move(given), std::move(start), 0, {.tolerance = 1, .most_rounds = 2}).parameters;
}

double criterion_at(const Data& data, const Units& units, const Parameters& at, double cost) {
  return fit(data, {data, units}, at, cost, {.tolerance = std::numeric_limits<double>::infinity()}).criterion;
}

Fitted fit(const Data& data, Objective objective, Parameters start, double cost, const Stopping& stopping) {
  return Maximiser(data, std::move(objective), std::move(start), cost, stopping).run();
}

}  // namespace pairfuse::mixture
