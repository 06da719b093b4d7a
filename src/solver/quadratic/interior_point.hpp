#pragma once

#include <numeric>

#include "model/forms.hpp"
#include "solver/quadratic/block_laplacian.hpp"
#include "solver/quadratic/cone.hpp"
#include "solver/quadratic/level.hpp"

/// A primal-dual interior-point method for a level that one rank holds whole.
namespace pairfuse::interior_point {

/// The share of the scale at which the gap ends, so that fused edges stand out from open ones.
inline constexpr double kFinalGap = 1e-14;
/// Below this one, a step that rounding has cut short ends the method too.
inline constexpr double kAcceptableGap = 1e-8;
inline constexpr double kShortStep = 0.1;
inline constexpr int kMostSteps = 120;
/// A step goes this share of the way to the cones' boundary.
inline constexpr double kBoundaryShare = 0.95;
/// The bounds on the factor by which a step aims to lower the gap. After a short step it aims less far.
inline constexpr double kLeastCentring = 0.05;
inline constexpr double kMostCentring = 0.5;
/// A share of a node's curvature that holds it in the directions that no data determine.
inline constexpr double kProximalShare = 1e-12;
/// A capacity this far beyond what would carry all nodes across the data acts as an infinite one.
inline constexpr double kLargestCapacity = 1e6;
/// Open cones are told from fused ones by how they change while the gap falls by at least this factor.
inline constexpr double kLeastFall = 30;
/// A dual further inside its bound than this share is never taken for that of an open cone.
inline constexpr double kMostOpenSlack = 0.01;

/// Each node's Hessian in full.
inline Matrix dense_hessians(const Quadratic& quadratic) {
  const std::size_t p = quadratic.shape.p;
  Matrix hessians(quadratic.nodes(), p * p);
  with_form(quadratic.shape, [&](const auto& form) {
    for (std::size_t k = 0; k < form.p; ++k) {
      auto unit = scratch_row(form.p);
      unit[k] = 1;
      for (std::size_t node = 0; node < quadratic.nodes(); ++node)
        form.multiply(quadratic.curvature(node), unit.data(), hessians[node] + k * p);
    }
  });
  return hessians;
}

/// An edge with a capacity. Its jump is that from its earlier end in the elimination to its later one.
struct Edge {
  Local index;
  Local earlier;
  Local link;
  double capacity;
};

template <class Real>
std::vector<Edge> live_edges(const Level<Real>& level, const Elimination& plan) {
  const LocalGraph& graph = level.graph;
  const double largest = kLargestCapacity * level.scales.spread *
                         std::reduce(level.curvature.data(), level.curvature.data() + graph.owned(), 0.0);
  std::vector<Edge> edges;
  for (Local edge = 0; edge < graph.edges(); ++edge) {
    if (level.capacity[edge] == 0) continue;
    const auto [earlier, later] =
        std::minmax(plan.place_of[graph.from()[edge]], plan.place_of[graph.to()[edge]]);
    edges.push_back(
        {edge, earlier, plan.link(earlier, later), std::min<double>(level.capacity[edge], largest)});
  }
  return edges;
}

/// The state has β and γ, and for each edge with a capacity a row with the jumps, loads and t of its cones.
template <class Size>
class Method {
 public:
  template <class Real>
  Method(Size p, const Level<Real>& level, const Elimination& plan)
      : p_(p),
        q_(level.quadratic.shape.q),
        width_(level.scales.separable ? 1 : p),
        quadratic_(level.quadratic),
        plan_(plan),
        curvatures_(level.curvature.data(), level.curvature.data() + level.graph.owned()),
        hessians_(dense_hessians(quadratic_)),
        edges_(live_edges(level, plan)),
        beta_(quadratic_.nodes(), p),
        shared_(q_),
        state_(edges_.size(), 3 * p),
        step_(state_),
        stiffness_(edges_.size(), p * p),
        offsets_(edges_.size(), p),
        system_(p, q_, plan) {
    start();
  }

  /// False if rounding stopped it long before the end.
  bool solve(double scale) {
    double infeasibility = 1;  // The share of the first imbalance that is left.
    double share = 0;
    const auto cones = static_cast<double>(std::max<std::size_t>(edges_.size() * (p_ / width_), 1));
    for (int count = 0; count < kMostSteps; ++count) {
      double gap = 0;
      for_each_cone([&](Local /*edge*/, std::size_t /*first*/, const auto& cone, const auto& /*step*/) {
        gap += cone.gap();
      });
      gap_ = gap;
      if (kLeastFall * gap < latest_.gap) earlier_ = std::exchange(latest_, {gap, state_});
      const double error = std::max(gap / scale, infeasibility);
      if (error <= (share < kShortStep ? kAcceptableGap : kFinalGap)) return true;
      const double mu = std::clamp(1 - share, kLeastCentring, kMostCentring) * gap / cones;
      const std::vector<double> shared_step = solve_newton_system(mu);
      share = std::min(kBoundaryShare * step_of_cones(mu), 1.0);
      if (!(share > 0) || !std::ranges::all_of(step_.values(), [](double x) { return std::isfinite(x); }))
        return error <= kAcceptableGap;
      add_scaled(state_[0], share, step_[0], state_.values().size());
      add_scaled(shared_.data(), share, shared_step.data(), q_);
      for (Local node = 0; node < beta_.rows(); ++node)
        add_scaled(beta_[node], share, system_.value(plan_.place_of[node]), p_);
      infeasibility *= 1 - share;
    }
    return false;
  }

  template <class Real>
  void copy_to(Level<Real>& level) {
    put_open_duals_at_bounds();
    for (Local node = 0; node < beta_.rows(); ++node)
      copy_row(&level.beta[node * level.stride], beta_[node], p_);
    for (Local edge = 0; edge < edges_.size(); ++edge) {
      const Edge& own = edges_[edge];
      const bool is_forward = plan_.place_of[level.graph.from()[own.index]] == own.earlier;
      for (std::size_t k = 0; k < p_; ++k)
        level.dual[own.index * level.stride + k] =
            static_cast<Real>((is_forward ? own.capacity : -own.capacity) * load_of(state_, edge)[k]);
    }
    level.shared = shared_;
  }

 private:
  struct Snapshot {
    double gap = std::numeric_limits<double>::infinity();
    Matrix state;
  };

  /// An edge counts as open only if its dual is at the bound. As the gap falls, the t of an open cone stays,
  /// and that of a fused one falls as the gap does, or as its root if the dual tends to the bound too.
  void put_open_duals_at_bounds() {
    if (earlier_.state.rows() == 0) return;
    const double least_kept = std::pow(gap_ / earlier_.gap, 0.25);
    for_each_cone([&](Local edge, std::size_t first, const auto& cone, const auto& /*step*/) {
      const double length = std::sqrt(dot(cone.load, cone.load, cone.size));
      if (*cone.t < least_kept * earlier_.state[edge][2 * p_ + first] || length < 1 - kMostOpenSlack) return;
      for (std::size_t k = 0; k < cone.size; ++k) cone.load[k] /= length;
    });
  }

  /// Minus the gradient of the node's loss.
  void descent_of(Local node, double* out) const {
    for (std::size_t k = 0; k < p_; ++k)
      out[k] = quadratic_.linear(node)[k] - dot(hessians_[node] + k * p_, beta_[node], p_);
    for (std::size_t j = 0; j < q_; ++j) add_scaled(out, -shared_[j], quadratic_.coupling(node) + j * p_, p_);
  }

  double* load_of(Matrix& rows, Local edge) const { return rows[edge] + p_; }

  template <class Visit>
  void for_each_cone(Visit visit) {
    const auto with_width = [&](auto width) {
      for (Local edge = 0; edge < edges_.size(); ++edge) {
        for (std::size_t first = 0; first < p_; first += width) {
          const auto cone_in = [&](Matrix& rows) {
            return Cone<decltype(width)>{width, edges_[edge].capacity, rows[edge] + 2 * p_ + first,
                                         rows[edge] + first, load_of(rows, edge) + first};
          };
          visit(edge, first, cone_in(state_), cone_in(step_));
        }
      }
    };
    width_ == 1 ? with_width(std::integral_constant<std::size_t, 1>()) : with_width(p_);
  }

  /// At the centre of the cones: all at the origin, which is the pooled fit, with no duals.
  void start() {
    double squares = 0;
    double curvatures = 0;
    double capacities = 0;
    auto downhill = scratch_row(p_);
    for (Local node = 0; node < beta_.rows(); ++node) {
      descent_of(node, downhill.data());
      squares += dot(downhill.data(), downhill.data(), p_);
      for (std::size_t k = 0; k < p_; ++k) curvatures += hessians_[node][k * p_ + k];
    }
    for (const Edge& edge : edges_) capacities += edge.capacity;
    // Each t is about what an edge can gain: its pull, but no more than a node's gradient, times the node's
    // distance from its own minimum. A larger one would let the first K vanish in the curvatures' rounding.
    const auto count = static_cast<double>(beta_.rows());
    const double gradient = std::sqrt(squares / count);
    const double first_t = std::min(gradient, capacities / count) * gradient * count / curvatures;
    for_each_cone([&](Local /*edge*/, std::size_t /*first*/, const auto& cone, const auto& /*step*/) {
      *cone.t = first_t;
    });
  }

  /// Leaves Δβ in the system, and returns Δγ.
  std::vector<double> solve_newton_system(double mu) {
    std::vector<double> shared_right = quadratic_.shared_linear;
    for (std::size_t j = 0; j < q_; ++j)
      shared_right[j] -= dot(&quadratic_.shared_curvature[j * q_], shared_.data(), q_);
    for (Local node = 0; node < beta_.rows(); ++node) {
      const Local place = plan_.place_of[node];
      copy_row(system_.hessian(place), hessians_[node], p_ * p_);
      copy_row(system_.coupling(place), quadratic_.coupling(node), q_ * p_);
      descent_of(node, system_.right(place));
      for (std::size_t k = 0; k < p_; ++k)
        system_.hessian(place)[k * p_ + k] += kProximalShare * curvatures_[node];
      for (std::size_t j = 0; j < q_; ++j)
        shared_right[j] -= dot(quadratic_.coupling(node) + j * p_, beta_[node], p_);
    }
    for_each_cone([&](Local edge, std::size_t first, const auto& cone, const auto& /*step*/) {
      cone.linearise(mu, p_, stiffness_[edge] + first * (p_ + 1), offsets_[edge] + first);
    });
    std::ranges::fill(system_.stiffness().values(), 0);
    for (Local edge = 0; edge < edges_.size(); ++edge) {
      const Edge& own = edges_[edge];
      add_scaled(system_.stiffness()[own.link], 1, stiffness_[edge], p_ * p_);
      for (std::size_t k = 0; k < p_; ++k) {
        const double force = own.capacity * load_of(state_, edge)[k] + offsets_[edge][k];
        system_.right(own.earlier)[k] -= force;
        system_.right(plan_.ends[own.link])[k] += force;
      }
    }
    std::vector<double> shared_curvature = quadratic_.shared_curvature;
    for (std::size_t j = 0; j < q_; ++j) shared_curvature[j * q_ + j] *= 1 + kProximalShare;
    return system_.solve(std::move(shared_curvature), std::move(shared_right));
  }

  /// Finds the cones' step from that of β, and returns the multiple of it that reaches a cone's boundary.
  double step_of_cones(double mu) {
    for (Local edge = 0; edge < edges_.size(); ++edge) {
      const double capacity = edges_[edge].capacity;
      const double* jump = system_.difference(edges_[edge].link);
      for (std::size_t k = 0; k < p_; ++k) {
        step_[edge][k] = capacity * jump[k];
        load_of(step_, edge)[k] = (dot(stiffness_[edge] + k * p_, jump, p_) + offsets_[edge][k]) / capacity;
      }
    }
    double longest = std::numeric_limits<double>::infinity();
    for_each_cone([&](Local /*edge*/, std::size_t /*first*/, const auto& cone, const auto& step) {
      *step.t = cone.t_step(mu, step);
      longest = std::min(longest, cone.longest(step));
    });
    return longest;
  }

  Size p_;
  std::size_t q_;
  std::size_t width_;  // The coefficients under one norm.
  const Quadratic& quadratic_;
  const Elimination& plan_;
  std::vector<double> curvatures_;
  Matrix hessians_;
  std::vector<Edge> edges_;
  Matrix beta_;
  std::vector<double> shared_;
  Matrix state_;
  Matrix step_;
  Matrix stiffness_;  // Per edge: K and
  Matrix offsets_;    // o, for which Δy = KΔd + o.
  BlockLaplacian<Size> system_;
  double gap_ = 0;
  Snapshot latest_;
  Snapshot earlier_;  // When the gap was at least kLeastFall times as large.
};

}  // namespace pairfuse::interior_point
