#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/forms.hpp"
#include "model/regression.hpp"
#include "select/mixture.hpp"
#include "solver/newton.hpp"

namespace pairfuse {
namespace {

/// A unit this unlikely under a cluster has no say in its centre.
constexpr double kLeastMembership = 1e-4;

/// What `Mixture::effects` holds for a unit and a cluster.
enum Note { kShift, kShiftCurvature, kExcessLoss, kNotes };

/// The unit effect u that shifts an intercept this far, and its derivative in the shift.
std::pair<double, double> effect_of(const Mixture& mixture, double shift) {
  if (!mixture.is_on_roots) return {shift, 1};
  const double root = std::exp(shift / 2);
  return {2 * (root - 1), root};
}

/// With e the unit's loss above its own fit's, φ the dispersion, r its rank and τ the unit effect, the cost
/// is
///     min over u of (e(B + u) / φ + u² / 2τ) + ½ log(1 + τ h / φ) + (r / 2) log φ.
class LossLikelihood : public Likelihood {
 public:
  LossLikelihood(Communicator comm, const Model& model, const OwnFits& own, bool has_intercept)
      : comm_(std::move(comm)),
        model_(model),
        p_(model.shape().p),
        has_intercept_(has_intercept),
        variance_(own.variance),
        own_losses_(model.units()) {
    for (std::size_t unit = 0; variance_ > 0 && unit < model.units(); ++unit) {
      own_losses_[unit] = model.unit_loss(unit, own.point.beta[unit], own.point.shared.data());
    }
    // Serial correlation adds to the scatter that the rows show within units. Allowing much more would let a
    // regression's groups pass for scatter.
    const double spare = comm_.sum(model.sums().spare_values);
    const double within =
        2 * comm_.sum(std::reduce(own_losses_.begin(), own_losses_.end())) / std::max(spare, 1.0);
    if (variance_ > 0 && model.shape().curvature == Curvature::dense)
      most_dispersion_ = 1.5 * std::max(within, variance_);
  }

  void evaluate(const std::vector<Local>& units, Mixture& mixture) const override {
    if (variance_ > 0)
      mixture.dispersion = mixture.is_loose ? std::max(mixture.dispersion, variance_) : variance_;
    const std::size_t noted = has_scatter(mixture) ? mixture.size() * kNotes : 0;
    const bool is_warm = mixture.effects.rows() == units.size() && mixture.effects.columns() == noted;
    if (!is_warm) mixture.effects = Matrix(units.size(), noted);
    uses_effect(mixture) ? evaluate_shifted(units, is_warm, mixture) : evaluate_centres(units, mixture);
  }

  void prepare_update(const std::vector<Local>& units, Mixture& mixture) const override {
    if (has_scatter(mixture)) return evaluate(units, mixture);
    mixture.dispersion = variance_;
  }

  void update(const std::vector<Local>& units, Mixture& mixture) const override {
    update_scatter(units, mixture);
    const Shape& shape = model_.shape();
    Quadratic sums(mixture.size(), shape);
    if (shape.curvature == Curvature::dense) {
      add_each_pair(units, mixture, sums);
    } else {
      model_.expand_groups(units, mixture.memberships, mixture.centres, sums);
    }
    comm_.sum(sums.records.values());
    comm_.sum(sums.shared_linear);
    comm_.sum(sums.shared_curvature);

    Point at(mixture.size(), shape);
    for (std::size_t cluster = 0; cluster < mixture.size(); ++cluster)
      copy_row(at.beta[cluster], mixture.centres[cluster], p_);
    at.shared = mixture.shared;
    Point step(mixture.size(), shape);
    // A little damping holds a cluster that its units cannot determine.
    const std::vector<double> damping(mixture.size(),
                                      model_.is_quadratic() ? 0 : 1e-3 * std::pow(model_.steepness(), 2));
    newton_step(Communicator::alone(), sums, at, {damping, 1e-6}, step);
    const auto share = [&](const double* move, std::size_t size) {
      return model_.is_quadratic()
                 ? 1
                 : safe_share(2 * model_.steepness() *
                              std::sqrt(dot(move, move, size) /
                                        static_cast<double>(std::max<std::size_t>(size, 1))));
    };
    const double shared_share = share(step.shared.data(), shape.q);
    add_scaled(mixture.shared.data(), shared_share, step.shared.data(), shape.q);
    for (std::size_t cluster = 0; cluster < mixture.size(); ++cluster) {
      add_scaled(mixture.centres[cluster], std::min(shared_share, share(step.beta[cluster], p_)),
                 step.beta[cluster], p_);
    }
  }

  [[nodiscard]] double scatter_parameters(const Mixture& mixture) const override {
    if (!mixture.is_loose) return 0;
    // A parameter that sits at its bound is not used.
    return (mixture.dispersion > 1.1 * variance_ ? 1 : 0) + (mixture.unit_effect > 0.02 * variance_ ? 1 : 0);
  }
  [[nodiscard]] bool can_be_loose() const override { return variance_ > 0; }
  [[nodiscard]] bool can_be_on_roots() const override { return has_effect() && regression().has_rates(); }

 private:
  [[nodiscard]] bool has_effect() const { return has_intercept_ && variance_ > 0; }
  [[nodiscard]] bool uses_effect(const Mixture& mixture) const { return mixture.is_loose && has_effect(); }
  /// True if a dispersion or a unit effect is to be estimated.
  [[nodiscard]] bool has_scatter(const Mixture& mixture) const { return mixture.is_loose || variance_ == 0; }
  [[nodiscard]] const Regression& regression() const { return static_cast<const Regression&>(model_); }

  void evaluate_centres(const std::vector<Local>& units, Mixture& mixture) const {
    mixture.costs = model_.loss_table(units, mixture.centres, mixture.shared);
    const double log_dispersion = std::log(mixture.dispersion);
    const double precision = 1 / mixture.dispersion;
    for (std::size_t k = 0; k < units.size(); ++k) {
      const double constant = model_.rank(units[k]) * log_dispersion / 2;
      const double own = own_losses_[units[k]];
      double* costs = mixture.costs[k];
      for (std::size_t cluster = 0; has_scatter(mixture) && cluster < mixture.size(); ++cluster)
        mixture.effects[k][cluster * kNotes + kExcessLoss] = costs[cluster] - own;
      for (double& cost : std::span(costs, mixture.size())) cost = (cost - own) * precision + constant;
    }
  }

  void evaluate_shifted(const std::vector<Local>& units, bool is_warm, Mixture& mixture) const {
    if (mixture.unit_effect == 0) mixture.unit_effect = 0.2 * variance_;
    mixture.costs = Matrix(units.size(), mixture.size());
    const double log_dispersion = std::log(mixture.dispersion);
    const int most_steps = is_warm ? 4 : 7;
    for (std::size_t k = 0; k < units.size(); ++k) {
      const double constant = model_.rank(units[k]) * log_dispersion / 2;
      for (std::size_t cluster = 0; cluster < mixture.size(); ++cluster) {
        double* notes = mixture.effects[k] + cluster * kNotes;
        mixture.costs[k][cluster] = integrate_shift(units[k], mixture, cluster, most_steps, notes) + constant;
      }
    }
  }

  /// Sets `direction_` to how a shift moves β, and `beta_` to where this one takes it. An effect on the roots
  /// matters less to high rates, and so flattens the slopes.
  void shift_centre(const Mixture& mixture, std::size_t cluster, double shift) const {
    beta_.assign(mixture.centres[cluster], mixture.centres[cluster + 1]);
    direction_.assign(p_, 0);
    if (mixture.is_on_roots) add_scaled(direction_.data(), -0.5, beta_.data(), p_);
    direction_[0] = 1;
    add_scaled(beta_.data(), shift, direction_.data(), p_);
  }

  double integrate_shift(Local unit, const Mixture& mixture, std::size_t cluster, int most_steps,
                         double* notes) const {
    const double prior = mixture.dispersion / mixture.unit_effect;
    double& shift = notes[kShift];
    for (int count = 1;; ++count) {
      shift_centre(mixture, cluster, shift);
      const auto [loss, slope, curvature] =
          regression().along(unit, beta_.data(), mixture.shared.data(), direction_.data());
      const auto [effect, stretch] = effect_of(mixture, shift);
      double step = -(slope + prior * effect * stretch) / (curvature + prior * stretch * stretch);
      const double length = model_.steepness() * std::abs(step);
      if (!model_.is_quadratic()) step *= safe_share(length);
      shift += step;
      const bool is_near = model_.is_quadratic() || length < 0.3;
      if (!is_near && count < most_steps) continue;
      notes[kShiftCurvature] = curvature / (stretch * stretch);
      notes[kExcessLoss] = loss + step * (slope + curvature * step / 2) - own_losses_[unit];
      return (notes[kExcessLoss] + prior * std::pow(effect_of(mixture, shift).first, 2) / 2) /
                 mixture.dispersion +
             std::log1p(notes[kShiftCurvature] / prior) / 2;
    }
  }

  /// Fixed points of the derivatives in τ and φ, with the shift's share of a degree of freedom moved to τ.
  void update_scatter(const std::vector<Local>& units, Mixture& mixture) const {
    if (!has_scatter(mixture)) return;
    struct {
      double shift_squares = 0;
      double shift_freedom = 0;
      double twice_loss = 0;
      double freedom = 0;
    } sums;
    const bool with_effect = uses_effect(mixture);
    for (std::size_t k = 0; k < units.size(); ++k) {
      sums.freedom += model_.rank(units[k]);
      for (std::size_t cluster = 0; cluster < mixture.size(); ++cluster) {
        const double* notes = mixture.effects[k] + cluster * kNotes;
        const double weight = mixture.memberships[k][cluster];
        if (weight < kLeastMembership) continue;
        sums.twice_loss += 2 * weight * notes[kExcessLoss];
        if (!with_effect) continue;
        sums.shift_squares += weight * std::pow(effect_of(mixture, notes[kShift]).first, 2);
        sums.shift_freedom += weight * notes[kShiftCurvature] /
                              (notes[kShiftCurvature] + mixture.dispersion / mixture.unit_effect);
      }
    }
    comm_.sum_fields(sums);
    if (with_effect)
      mixture.unit_effect = std::clamp(sums.shift_squares / std::max(sums.shift_freedom, 1e-12),
                                       1e-4 * variance_, 1e4 * variance_);
    // With the intercept alone, the two kinds of scatter are one.
    if (with_effect && p_ == 1) return;
    mixture.dispersion =
        std::max({sums.twice_loss / std::max(sums.freedom - sums.shift_freedom, 1e-12), variance_, 1e-200});
    mixture.dispersion = std::min(mixture.dispersion, most_dispersion_);
  }

  /// Adds each unit's expansion at each likely centre, with its shift profiled out.
  void add_each_pair(const std::vector<Local>& units, const Mixture& mixture, Quadratic& sums) const {
    const std::size_t terms = p_ + model_.shape().q;
    const std::size_t width = terms + 1;
    const bool with_effect = uses_effect(mixture);
    std::vector<double> products(terms * width);
    std::vector<double> along(width);
    Matrix totals(mixture.size(), products.size());
    for (std::size_t k = 0; k < units.size(); ++k) {
      for (std::size_t cluster = 0; cluster < mixture.size(); ++cluster) {
        const double weight = mixture.memberships[k][cluster];
        if (weight < kLeastMembership) continue;
        const double shift = with_effect ? mixture.effects[k][cluster * kNotes + kShift] : 0;
        shift_centre(mixture, cluster, shift);
        regression().find_products(units[k], beta_.data(), mixture.shared.data(), products.data());
        add_scaled(totals[cluster], weight, products.data(), products.size());
        if (!with_effect) continue;
        const double prior = mixture.dispersion / mixture.unit_effect;
        const auto [effect, stretch] = effect_of(mixture, shift);
        std::ranges::fill(along, 0);
        for (std::size_t a = 0; a < p_; ++a)
          add_scaled(along.data(), direction_[a], &products[a * width], width);
        along[terms] -= prior * effect * stretch;
        const double curvature = dot(along.data(), direction_.data(), p_) + prior * stretch * stretch;
        for (std::size_t a = 0; a < terms; ++a)
          add_scaled(totals[cluster] + a * width, -weight * along[a] / curvature, along.data(), width);
      }
    }
    for (std::size_t cluster = 0; cluster < mixture.size(); ++cluster) {
      add_products(totals[cluster], mixture.centres[cluster], mixture.shared.data(), cluster, sums);
    }
  }

  Communicator comm_;
  const Model& model_;
  std::size_t p_;
  bool has_intercept_;
  double variance_;
  double most_dispersion_ = std::numeric_limits<double>::infinity();
  std::vector<double> own_losses_;
  mutable std::vector<double> beta_, direction_;
};

}  // namespace

std::unique_ptr<Likelihood> loss_likelihood(const Communicator& comm, const Model& model, const OwnFits& own,
                                            bool has_intercept) {
  return std::make_unique<LossLikelihood>(comm, model, own, has_intercept);
}

}  // namespace pairfuse
