#include <cmath>
#include <numeric>

#include "model/forms.hpp"
#include "solver/newton.hpp"
#include "solver/proximal_newton.hpp"

// The part of ProximalNewton that says how far a step goes.
namespace pairfuse {
namespace {

/// A step must gain this share of the fall that its slope promises. An exact model gains a half.
constexpr double kSufficientDecrease = 0.2;
constexpr int kMostHalvings = 40;
/// The damping keeps a step along a flat loss within this many times the coefficients' radius, plus the
/// way that the unit has come, so that a distant optimum takes few steps.
constexpr double kTrustRadii = 10;
/// While the logarithm of the curvature changes by no more than this, the model is as good as the loss.
constexpr double kShortReach = 1;
/// A cluster whose step is cut to less than this is where the model does not hold, and is drawn back.
constexpr double kLeastKeptShare = 0.3;
/// What a step leaves of the least damping, which would otherwise slow the last ones down.
constexpr double kDampingFade = 0.9;
/// Of the least scale: a shortfall that no tolerance could notice, and that may be rounding.
constexpr double kUnnoticedShare = 1e-6;

}  // namespace

/// The search of each cluster along its step d, from `base`. The penalty is convex, so it rises by at most
/// t·s'd over a share t of the step, where s = −∇q(target) is the edges' force. So F changes by at most
///
///     ψ(t) = Σ l_i(base + t d) − l_i(base) + t s_i'd_i,        ψ'(0) = −Σ d_i'(H_i + μ_i I)d_i,
///
/// and a share is accepted if ψ(t) ≤ kSufficientDecrease · t ψ'(0). An estimating equation has no l, and
/// there ψ is the integral of the residual (s − U)'d along the step, by the trapezoidal rule.
class ProximalNewton::Search {
 public:
  Search(ProximalNewton& newton, const Point& base, const Point& target, const Partition& clusters,
         std::vector<Local> nodes)
      : newton_(newton),
        model_(newton.fusion_.model),
        p_(model_.shape().p),
        base_(base),
        clusters_(clusters),
        moves_(model_.units(), model_.shape()),
        forces_(model_.units(), p_),
        curvatures_(model_.units()),
        shares_(clusters.parts, 1),
        nodes_(std::move(nodes)) {
    const std::vector<double> lag = newton.conditioning_.compensation(shared_move(target, base));
    with_form(model_.shape(), [&](const auto& form) {
      auto product = scratch_row(form.p);
      for (const Local node : nodes_) {
        double* move = moves_.beta[node];
        for (std::size_t k = 0; k < form.p; ++k) move[k] = target.beta[node][k] - lag[k] - base.beta[node][k];
        node_gradient(form, newton.model_, node, target.beta[node], target.shared, forces_[node]);
        for (std::size_t k = 0; k < form.p; ++k) forces_[node][k] *= -1;
        form.multiply(newton.model_.curvature(node), move, product.data());
        curvatures_[node] = dot(move, product.data(), form.p);
      }
    });
  }

  /// Leaves the centres at the accepted points, with their models renewed.
  void run() {
    const bool by_residual = solves_equations(model_);
    const std::vector<Local> all = nodes_;
    const Point last = newton_.centre_;
    newton_.centre_.shared = base_.shared;
    by_residual ? start_safely() : find_base_losses();
    for (int halvings = 0; halvings < kMostHalvings && newton_.fusion_.comm().any(!nodes_.empty());
         ++halvings) {
      const Point before = by_residual && halvings > 0 ? newton_.centre_ : Point();
      for (const Local node : nodes_) place(node, newton_.centre_.beta[node]);
      if (by_residual) newton_.renew(nodes_, halvings > 0 ? before : last);
      halve_rejected(by_residual);
    }
    if (!by_residual) newton_.renew(all, last);
    damp(all);
  }

  [[nodiscard]] double share(Local node) const { return shares_[clusters_.part_of[node]]; }

 private:
  void place(Local node, double* beta) const {
    for (std::size_t k = 0; k < p_; ++k) beta[k] = base_.beta[node][k] + share(node) * moves_.beta[node][k];
  }

  [[nodiscard]] double reach(Local node) const {
    return model_.reach(node, base_.beta[node], base_.shared.data(), moves_.beta[node], moves_.shared.data());
  }

  /// The residual comes with the renewed model, which must not overflow.
  void start_safely() {
    for (const Local node : nodes_) {
      double& share = shares_[clusters_.part_of[node]];
      share = std::min(share, kLongReach / reach(node));
    }
    clusters_.groups.min(shares_);
  }

  /// Along a step of little reach the model is as good as the loss, and spares two passes over the rows.
  void find_base_losses() {
    base_losses_.assign(model_.units(), std::nullopt);
    for (const Local node : nodes_) {
      if (!newton_.has_exact_curvature() || reach(node) > kShortReach)
        base_losses_[node] = model_.unit_objective(node, base_.beta[node], base_.shared.data());
    }
  }

  [[nodiscard]] double change_of_objective(Local node) const {
    const double t = share(node);
    if (!base_losses_[node]) return (t * t / 2 - t) * curvatures_[node];
    return model_.unit_objective(node, newton_.centre_.beta[node], base_.shared.data()) -
           *base_losses_[node] + t * dot(forces_[node], moves_.beta[node], p_);
  }

  /// Calls `visit(node, ∇l + s)` at the nodes' centres, whose models must be renewed.
  template <class Visit>
  void for_residuals(std::span<const Local> nodes, Visit visit) const {
    const Point& centre = newton_.centre_;
    with_form(model_.shape(), [&](const auto& form) {
      auto residual = scratch_row(form.p);
      for (const Local node : nodes) {
        node_gradient(form, newton_.model_, node, centre.beta[node], centre.shared, residual.data());
        add_scaled(residual.data(), 1, forces_[node], form.p);
        visit(node, residual.data());
      }
    });
  }

  void halve_rejected(bool by_residual) {
    std::vector<double> shortfalls(clusters_.parts);
    const auto add = [&](Local node, double change) {
      shortfalls[clusters_.part_of[node]] += change + kSufficientDecrease * share(node) * curvatures_[node];
    };
    if (by_residual) {
      for_residuals(nodes_, [&](Local node, const double* residual) {
        add(node, share(node) * (dot(residual, moves_.beta[node], p_) - curvatures_[node]) / 2);
      });
    } else {
      for (const Local node : nodes_) add(node, change_of_objective(node));
    }
    clusters_.groups.sum(shortfalls);
    const double noise = kUnnoticedShare * newton_.fusion_.least_scale;
    const auto is_accepted = [&](std::size_t part) { return shortfalls[part] <= noise; };
    std::erase_if(nodes_, [&](Local node) { return is_accepted(clusters_.part_of[node]); });
    for (std::size_t part = 0; part < shares_.size(); ++part) shares_[part] /= is_accepted(part) ? 1 : 2;
  }

  /// μ = ‖∇l + s‖ / R keeps the next step within R where the loss is flat, and vanishes at the optimum.
  void damp(std::span<const Local> nodes) {
    const Fusion& fusion = newton_.fusion_;
    for_residuals(nodes, [&](Local node, const double* residual) {
      const double way = std::sqrt(squared_distance(newton_.centre_.beta[node], fusion.centre.beta[0], p_));
      newton_.set_damping(node, trust_shift(residual, p_, kTrustRadii * fusion.radius + way));
    });
  }

  ProximalNewton& newton_;
  const Model& model_;
  std::size_t p_;
  const Point& base_;
  const Partition& clusters_;
  Point moves_;
  Matrix forces_;
  std::vector<double> curvatures_;                  // d'(H + μI)d
  std::vector<std::optional<double>> base_losses_;  // Unset where the model stands in for the loss.
  std::vector<double> shares_;                      // Per part of a cluster.
  std::vector<Local> nodes_;                        // Of the clusters that are still searching.
};

void ProximalNewton::step_shared(const Point& target, Point& base) const {
  const Model& model = fusion_.model;
  if (model.shape().q == 0) return;
  const std::vector<double> move = shared_move(target, centre_);
  const std::vector<double> common = conditioning_.compensation(move);
  double reach = 0;
  for (std::size_t node = 0; node < model.units(); ++node)
    reach =
        std::max(reach, model.reach(node, base.beta[node], base.shared.data(), common.data(), move.data()));
  const double share = safe_share(fusion_.comm().max(reach));
  add_scaled(base.shared.data(), share, move.data(), move.size());
  for (std::size_t node = 0; node < model.units(); ++node)
    add_scaled(base.beta[node], share, common.data(), common.size());
}

bool ProximalNewton::shorten_whole_step(Point& target) const {
  const Model& model = fusion_.model;
  const std::vector<double> move = shared_move(target, centre_);
  double slope = -dot(shared_gradient(model_, target).data(), move.data(), move.size());  // s'd
  with_form(model_.shape, [&](const auto& form) {
    auto gradient = scratch_row(form.p);
    for (std::size_t node = 0; node < model.units(); ++node) {
      node_gradient(form, model_, node, target.beta[node], target.shared, gradient.data());
      for (std::size_t k = 0; k < form.p; ++k)
        slope -= gradient[k] * (target.beta[node][k] - centre_.beta[node][k]);
    }
  });
  const double before = model.objective(centre_);
  const auto halve = [](double* to, const double* from, std::size_t size) {
    for (std::size_t k = 0; k < size; ++k) to[k] = (to[k] + from[k]) / 2;
  };
  int halvings = 0;
  for (; halvings < kMostHalvings; ++halvings, slope /= 2) {
    if (fusion_.comm().sum(model.objective(target) - before + slope) <= kUnnoticedShare * fusion_.least_scale)
      break;
    halve(target.beta[0], centre_.beta[0], model.units() * target.beta.columns());
    halve(target.shared.data(), centre_.shared.data(), move.size());
  }
  return halvings > 0;
}

bool ProximalNewton::step(Point& target, const Partition& clusters, double negligible) {
  const Communicator& comm = fusion_.comm();
  const Global total = fusion_.graph.nodes().total();
  least_damping_ *= kDampingFade;
  // Nothing bounds how fast such a true curvature changes. Where its step fails, the safe model takes the
  // next.
  if (has_true_curvature_ && shorten_whole_step(target)) {
    move_to(target);
    return true;
  }
  std::vector<Local> nodes;
  for (Local node = 0; node < errors_.size(); ++node) {
    if (!(errors_[node] < negligible / static_cast<double>(total))) nodes.push_back(node);
  }
  // With shared terms, renewing a unit on its own costs twice as much, and γ cannot move.
  Point base = centre_;
  if (comm.count(nodes.size()) > total / (model_.shape.q > 0 ? 4 : 2)) {
    nodes.resize(errors_.size());
    std::iota(nodes.begin(), nodes.end(), 0);
    step_shared(target, base);
  }
  Search search(*this, base, target, clusters, nodes);
  search.run();
  bool is_shortened = false;
  const std::vector<double> lag = conditioning_.compensation(shared_move(target, centre_));
  for (const Local node : nodes) {
    if (search.share(node) > kLeastKeptShare) continue;
    for (std::size_t k = 0; k < lag.size(); ++k) target.beta[node][k] = centre_.beta[node][k] + lag[k];
    is_shortened = true;
  }
  return comm.any(is_shortened);
}

}  // namespace pairfuse
