#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/random.hpp"
#include "base/vectors.hpp"
#include "model/exponential.hpp"
#include "model/registry.hpp"

namespace pairfuse {
namespace {

/// Room for the shares of some hundreds of clusters, which stays in the cache.
constexpr std::size_t kKnownNumbers = 8192;

/// n log(1 + Σ e^β) − y'β on a unit's summed counts. The reference category is the last, with β = 0.
class Multinomial : public Model {
 public:
  Multinomial(const Rows& rows, const ModelSettings& settings)
      : Model(rows.units(), {rows.y.columns() - 1, 0, Curvature::rank_one}, settings.ridge,
              {.has_dual = true}),
        rows_(rows),
        p_(shape().p),
        counts_(units(), p_ + 1),
        totals_(units()),
        saturated_(units()),
        known_(std::max<std::size_t>(kKnownNumbers / (2 * p_ + 2), 1), 2 * p_ + 2) {
    std::ranges::fill(known_.values(), std::numeric_limits<double>::quiet_NaN());
    for (std::size_t unit = 0; unit < units(); ++unit) {
      for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row) {
        add_row(unit, rows.y[row], value_or(rows.weights, row, 1));
      }
      for (std::size_t k = 0; k <= p_; ++k) saturated_[unit] -= x_log_share(counts_[unit][k], totals_[unit]);
      sums_.loss_constant += saturated_[unit];
      sums_.trials += totals_[unit];
      set_rank(unit, std::min(static_cast<double>(p_), totals_[unit]), totals_[unit] == 0 && !has_ridge());
    }
    sums_.values = sums_.observations;
  }

  [[nodiscard]] Matrix loss_table(const std::vector<Local>& listed, const Matrix& centres,
                                  const std::vector<double>& /*shared*/) const override {
    Matrix table(listed.size(), centres.rows());
    // A row per category, so that each unit's pass over the centres is vector code.
    const std::size_t count = centres.rows();
    Matrix costs(p_ + 1, count);
    for (std::size_t centre = 0; centre < count; ++centre) {
      const double normaliser = find_shares(centres[centre]);
      for (std::size_t k = 0; k <= p_; ++k) costs[k][centre] = normaliser - (k < p_ ? centres[centre][k] : 0);
    }
    for (std::size_t row = 0; row < listed.size(); ++row) {
      std::fill_n(table[row], count, -saturated_[listed[row]]);
      for (std::size_t k = 0; k <= p_; ++k) add_scaled(table[row], counts_[listed[row]][k], costs[k], count);
    }
    return table;
  }

  double reach(std::size_t /*unit*/, const double* /*beta*/, const double* /*shared*/, const double* step,
               const double* /*shared_step*/) const override {
    double least = 0;
    double most = 0;
    for (std::size_t k = 0; k < p_; ++k) least = std::min(least, step[k]), most = std::max(most, step[k]);
    return most - least;
  }

  bool is_unbounded(std::size_t unit, const double* beta, const double* /*shared*/) const override {
    find_shares(beta);
    for (std::size_t k = 0; k <= p_; ++k) {
      if (counts_[unit][k] == 0 && shares_[k] < kVanished / std::max(totals_[unit], 1.0)) return true;
    }
    return false;
  }

  [[nodiscard]] std::optional<Point> closed_form() const override {
    constexpr double kForZero = 1e-15;
    Point point(units(), shape());
    for (std::size_t unit = 0; unit < units(); ++unit) {
      const double reference = std::max(counts_[unit][p_], kForZero);
      for (std::size_t k = 0; k < p_; ++k)
        point.beta[unit][k] = std::log(std::max(counts_[unit][k], kForZero) / reference);
    }
    return point;
  }

  PearsonSums pearson_sums(std::size_t unit, const double* beta, const double* /*shared*/) const override {
    find_shares(beta);
    PearsonSums sums;
    for (std::size_t row = rows_.first(unit); row < rows_.first(unit + 1); ++row) {
      const double total = std::reduce(rows_.y[row], rows_.y[row + 1]);
      const double weight = value_or(rows_.weights, row, 1);
      if (weight * total == 0) continue;
      for (std::size_t k = 0; k <= p_; ++k) {
        const double residual = rows_.y[row][k] - total * shares_[k];
        sums.squares += weight * residual * residual / (total * (shares_[k] + kLeastCurvature));
      }
      sums.expected = sums.values += static_cast<double>(p_);
    }
    return sums;
  }

 private:
  void add_row(std::size_t unit, const double* counts, double weight) {
    const double total = std::accumulate(counts, counts + p_ + 1, 0.0);
    if (weight * total == 0) return;
    add_scaled(counts_[unit], weight, counts, p_ + 1);
    totals_[unit] += weight * total;
    sums_.observations += 1;
    sums_.weights += weight;
    double log_coefficient = log_factorial(total);
    for (std::size_t k = 0; k <= p_; ++k) log_coefficient -= log_factorial(counts[k]);
    sums_.likelihood_constant -= weight * log_coefficient;
  }

  /// Leaves the probabilities in `shares_` and returns log(1 + Σ e^β).
  double find_shares(const double* beta) const {
    const std::uint64_t hash = scramble(std::bit_cast<std::uint64_t>(beta[0] + beta[p_ - 1]));
    double* known = known_[((hash >> 32U) * known_.rows()) >> 32U];
    shares_ = {known + p_ + 1, p_ + 1};
    if (std::equal(beta, beta + p_, known)) return known[p_];
    copy_row(known, beta, p_);
    copy_row(shares_.data(), beta, p_);
    shares_[p_] = 0;
    return known[p_] = log_sum_exp(shares_);
  }

  void expand_counts(const double* counts, double total, const double* beta, double* linear,
                     double* h) const {
    find_shares(beta);
    const double mean_beta = dot(shares_.data(), beta, p_);
    for (std::size_t k = 0; k < p_; ++k) {
      const double expected = total * shares_[k];
      const double diagonal = expected + total * kLeastCurvature;
      h[k] += diagonal;
      h[p_ + k] += expected;
      linear[k] += diagonal * beta[k] - expected * mean_beta - (expected - counts[k]);
    }
    h[2 * p_] += total;
  }

  [[nodiscard]] double sum_losses(const UnitRun& run) const override {
    const std::size_t stride = shape().stride();
    double sum = 0;
    for (std::size_t unit = run.first; unit < run.end; ++unit) {
      const double* beta = run.beta + (unit - run.first) * stride;
      sum += totals_[unit] * find_shares(beta) - dot(counts_[unit], beta, p_) - saturated_[unit];
    }
    return sum;
  }

  void add_expansions(const UnitRun& run, std::size_t node, Quadratic& expansion) const override {
    const std::size_t stride = shape().stride();
    for (std::size_t unit = run.first; unit < run.end; ++unit, ++node) {
      expand_counts(counts_[unit], totals_[unit], run.beta + (unit - run.first) * stride,
                    expansion.linear(node), expansion.curvature(node));
    }
  }

  [[nodiscard]] std::optional<double> loss_dual_gap(const Point& at, const Point& step) const override {
    double gap = 0;
    for (std::size_t unit = 0; unit < units(); ++unit) {
      find_shares(at.beta[unit]);
      const double mean_step = dot(shares_.data(), step.beta[unit], p_);
      for (std::size_t k = 0; k <= p_; ++k) {
        const double expected = totals_[unit] * shares_[k];
        const double move = (k < p_ ? step.beta[unit][k] : 0) - mean_step;
        const std::optional<double> divergence = count_divergence(expected, expected * move);
        if (!divergence) return std::nullopt;
        gap += *divergence;
      }
    }
    return gap;
  }

  const Rows& rows_;
  std::size_t p_;
  Matrix counts_;
  std::vector<double> totals_;
  std::vector<double> saturated_;  // The infimum of each unit's loss.
  // The units of a cluster have the same β. So a row here, which a hash of β picks, keeps the last β that
  // came to it, its normaliser and its shares.
  mutable Matrix known_;
  mutable std::span<double> shares_;
};

}  // namespace

ModelType multinomial_model() {
  return {{"multinomial", Outcome::categories, count_objection},
          [](const Rows& rows, const ModelSettings& settings) -> std::unique_ptr<Model> {
            return std::make_unique<Multinomial>(rows, settings);
          }};
}

}  // namespace pairfuse
