#include "solver/quadratic/forest_step.hpp"

#include <numeric>

#include "graph/forest.hpp"
#include "model/forms.hpp"
#include "solver/quadratic/cone.hpp"

namespace pairfuse {
namespace {

/// The share of the scale at which the gap ends, so that fused edges stand out from open ones.
constexpr double kFinalGap = 1e-13;
/// Below this one, a step that rounding has cut short ends the method too.
constexpr double kAcceptableGap = 1e-8;
constexpr double kShortStep = 0.1;
constexpr int kMostSteps = 120;
/// A step goes this share of the way to the cones' boundary.
constexpr double kBoundaryShare = 0.95;
/// The bounds on the factor by which a step aims to lower the gap. After a short step it aims less far.
constexpr double kLeastCentring = 0.05;
constexpr double kMostCentring = 0.5;
/// A share of a node's curvature that holds it in the directions that no data determine.
constexpr double kProximalShare = 1e-12;
/// A capacity this far beyond what would carry all nodes across the data acts as an infinite one.
constexpr double kLargestCapacity = 1e6;

/// Each node's Hessian in full.
Matrix dense_hessians(const Quadratic& quadratic) {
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

/// Each node's edge is the one to its parent; a root has none, which is a capacity of 0.
template <class Size>
class InteriorPoint {
 public:
  template <class Real>
  InteriorPoint(Size p, const Level<Real>& level, const Forest& forest)
      : p_(p),
        q_(level.quadratic.shape.q),
        width_(level.scales.separable ? 1 : p),
        quadratic_(level.quadratic),
        nodes_(level.graph.owned()),
        hessians_(dense_hessians(quadratic_)),
        state_(nodes_.size(), 4 * p),
        step_(state_),
        shared_(q_),
        shared_step_(q_),
        factors_(nodes_.size(), (3 * p + 2 + q_) * p) {
    const LocalGraph& graph = level.graph;
    const double largest = kLargestCapacity * level.scales.spread *
                           std::reduce(level.curvature.data(), level.curvature.data() + graph.owned(), 0.0);
    order_.reserve(nodes_.size());
    for (const auto [node, edge] : forest.branches) {
      order_.push_back(node);
      nodes_[node] = {node, 0, level.curvature[node]};
      if (edge == kNoLocal || level.capacity[edge] == 0) continue;
      nodes_[node].parent = graph.from()[edge] ^ graph.to()[edge] ^ node;
      nodes_[node].capacity = std::min<double>(level.capacity[edge], largest);
    }
    // It starts at the centre of the cones: all at the origin, which is the pooled fit, with no duals.
    double squares = 0;
    double curvatures = 0;
    double capacities = 0;
    for (Local node = 0; node < nodes_.size(); ++node) {
      auto downhill = scratch_row(p_);
      descent_of(node, downhill.data());
      squares += dot(downhill.data(), downhill.data(), p_);
      for (std::size_t k = 0; k < p_; ++k) curvatures += hessians_[node][k * p_ + k];
      capacities += nodes_[node].capacity;
    }
    // Each t is about what an edge can gain: its pull, but no more than a node's gradient, times the node's
    // distance from its own minimum. A larger one would let the first K vanish in the curvatures' rounding.
    const auto count = static_cast<double>(nodes_.size());
    const double gradient = std::sqrt(squares / count);
    const double first_t = std::min(gradient, capacities / count) * gradient * count / curvatures;
    for_each_cone([&](Local /*node*/, std::size_t /*first*/, const auto& cone, const auto& /*step*/) {
      *cone.t = first_t;
      ++cones_;
    });
  }

  /// False if rounding stopped it long before the end.
  bool solve(double scale) {
    double infeasibility = 1;  // The share of the first imbalance that is left.
    double share = 0;
    for (int count = 0; count < kMostSteps; ++count) {
      double gap = 0;
      for_each_cone([&](Local /*node*/, std::size_t /*first*/, const auto& cone, const auto& /*step*/) {
        gap += cone.gap();
      });
      const double error = std::max(gap / scale, infeasibility);
      if (error <= (share < kShortStep ? kAcceptableGap : kFinalGap)) return true;
      const double mu = std::clamp(1 - share, kLeastCentring, kMostCentring) * gap / std::max(cones_, 1.0);
      eliminate(mu);
      share = std::min(kBoundaryShare * substitute(mu), 1.0);
      if (!(share > 0) || !std::ranges::all_of(step_.values(), [](double x) { return std::isfinite(x); }))
        return error <= kAcceptableGap;
      add_scaled(state_[0], share, step_[0], state_.values().size());
      add_scaled(shared_.data(), share, shared_step_.data(), q_);
      infeasibility *= 1 - share;
    }
    return false;
  }

  template <class Real>
  void copy_to(Level<Real>& level, const Forest& forest) {
    // Under the l1 penalty a coefficient counts as open only if its dual is at the bound. Of the jump and the
    // dual's slack, the smaller is on its way to 0.
    for_each_cone([&](Local /*node*/, std::size_t /*first*/, const auto& cone, const auto& /*step*/) {
      const double slack = 1 - std::abs(*cone.load);
      if (level.scales.separable && std::abs(*cone.jump) > cone.capacity * level.scales.spread * slack)
        *cone.load = std::copysign(1.0, *cone.load);
    });
    for (const auto [node, edge] : forest.branches) {
      copy_row(&level.beta[node * level.stride], state_[node], p_);
      if (edge == kNoLocal) continue;
      const double factor = level.graph.from()[edge] == node ? nodes_[node].capacity : -nodes_[node].capacity;
      for (std::size_t k = 0; k < p_; ++k)
        level.dual[edge * level.stride + k] = static_cast<Real>(factor * load_of(state_, node)[k]);
    }
    level.shared = shared_;
  }

 private:
  struct Node {
    Local parent;
    double capacity;
    double curvature;
  };

  /// What the elimination keeps of a node. Those marked * include its subtree's.
  struct Factors {
    double* hessian;    // S *
    double* right;      // r *
    double* stiffness;  // K
    double* offset;     // o
    double* inverse;    // (S + K)⁻¹
    double* coupling;   // C *
  };

  Factors factors_of(Local node) {
    double* first = factors_[node];
    const std::size_t block = p_ * p_ + p_;
    return {first,
            first + p_ * p_,
            first + block,
            first + block + p_ * p_,
            first + 2 * block,
            first + 2 * block + p_ * p_};
  }

  /// Minus the gradient of the node's loss.
  void descent_of(Local node, double* out) const {
    for (std::size_t k = 0; k < p_; ++k)
      out[k] = quadratic_.linear(node)[k] - dot(hessians_[node] + k * p_, state_[node], p_);
    for (std::size_t j = 0; j < q_; ++j) add_scaled(out, -shared_[j], quadratic_.coupling(node) + j * p_, p_);
  }

  // A row of the state or of the step has β, and the jumps, loads and t of the node's cones.
  double* jump_of(Matrix& rows, Local node) const { return rows[node] + p_; }
  double* load_of(Matrix& rows, Local node) const { return rows[node] + 2 * p_; }

  template <class Visit>
  void for_each_cone(Visit visit) {
    const auto with_width = [&](auto width) {
      for (Local node = 0; node < nodes_.size(); ++node) {
        for (std::size_t first = 0; first < p_ && nodes_[node].capacity > 0; first += width) {
          const auto cone_in = [&](Matrix& rows) {
            return Cone<decltype(width)>{width, nodes_[node].capacity, rows[node] + 3 * p_ + first,
                                         jump_of(rows, node) + first, load_of(rows, node) + first};
          };
          visit(node, first, cone_in(state_), cone_in(step_));
        }
      }
    };
    width_ == 1 ? with_width(std::integral_constant<std::size_t, 1>()) : with_width(p_);
  }

  /// Folds each node into its parent, and solves for Δγ. The parent gains K(S + K)⁻¹S, which unlike
  /// K − K(S + K)⁻¹K keeps its digits as the K of a fused edge grows without bound.
  void eliminate(double mu) {
    std::vector<double> schur = quadratic_.shared_curvature;
    std::vector<double> shared_right = quadratic_.shared_linear;
    for (std::size_t j = 0; j < q_; ++j) shared_right[j] -= dot(&schur[j * q_], shared_.data(), q_);
    for (Local node = 0; node < nodes_.size(); ++node) {
      const Factors own = factors_of(node);
      copy_row(own.hessian, hessians_[node], p_ * p_);
      copy_row(own.coupling, quadratic_.coupling(node), q_ * p_);
      descent_of(node, own.right);
      for (std::size_t k = 0; k < p_; ++k) own.hessian[k * p_ + k] += kProximalShare * nodes_[node].curvature;
      for (std::size_t j = 0; j < q_; ++j) shared_right[j] -= dot(own.coupling + j * p_, state_[node], p_);
    }
    for_each_cone([&](Local node, std::size_t first, const auto& cone, const auto& /*step*/) {
      const Factors own = factors_of(node);
      cone.linearise(mu, p_, own.stiffness + first * (p_ + 1), own.offset + first);
    });
    auto row = scratch_row(p_);
    auto solved = scratch_row(p_);
    for (const Local node : order_) {
      const Factors own = factors_of(node);
      const Factors parent = factors_of(nodes_[node].parent);
      for (std::size_t k = 0; k < p_; ++k) {
        const double force = nodes_[node].capacity * load_of(state_, node)[k] + own.offset[k];
        own.right[k] -= force;
        parent.right[k] += force;
      }
      for (std::size_t k = 0; k < p_ * p_; ++k) own.inverse[k] = own.hessian[k] + own.stiffness[k];
      invert(own.inverse, p_, 0, own.inverse);
      // At a root K is 0, so that nothing is added.
      const auto pass_on = [&](const double* from, double* to) {
        multiply(own.inverse, p_, p_, from, solved.data());
        multiply(own.stiffness, p_, p_, solved.data(), row.data());
        add_scaled(to, 1, row.data(), p_);
      };
      for (std::size_t k = 0; k < p_; ++k) pass_on(own.hessian + k * p_, parent.hessian + k * p_);
      pass_on(own.right, parent.right);
      for (std::size_t j = 0; j < q_; ++j) {
        pass_on(own.coupling + j * p_, parent.coupling + j * p_);
        shared_right[j] -= dot(solved.data(), own.right, p_);
        for (std::size_t l = 0; l < q_; ++l)
          schur[j * q_ + l] -= dot(solved.data(), own.coupling + l * p_, p_);
      }
    }
    invert(schur.data(), q_, 0, schur.data());
    multiply(schur.data(), q_, q_, shared_right.data(), shared_step_.data());
  }

  /// Finds the step from the roots down, and returns the multiple of it that reaches a cone's boundary.
  double substitute(double mu) {
    auto row = scratch_row(p_);
    auto jump = scratch_row(p_);
    for (std::size_t left = order_.size(); left > 0; --left) {
      const Local node = order_[left - 1];
      const Factors own = factors_of(node);
      const double capacity = nodes_[node].capacity;
      std::fill_n(step_[node], p_, 0);
      const double* above = step_[nodes_[node].parent];
      for (std::size_t k = 0; k < p_; ++k) row[k] = own.right[k] - dot(own.hessian + k * p_, above, p_);
      for (std::size_t j = 0; j < q_; ++j)
        add_scaled(row.data(), -shared_step_[j], own.coupling + j * p_, p_);
      multiply(own.inverse, p_, p_, row.data(), jump.data());
      for (std::size_t k = 0; k < p_; ++k) {
        step_[node][k] = above[k] + jump[k];
        if (capacity == 0) continue;
        jump_of(step_, node)[k] = capacity * jump[k];
        load_of(step_, node)[k] = (dot(own.stiffness + k * p_, jump.data(), p_) + own.offset[k]) / capacity;
      }
    }
    double longest = std::numeric_limits<double>::infinity();
    for_each_cone([&](Local /*node*/, std::size_t /*first*/, const auto& cone, const auto& step) {
      *step.t = cone.t_step(mu, step);
      longest = std::min(longest, cone.longest(step));
    });
    return longest;
  }

  Size p_;
  std::size_t q_;
  std::size_t width_;  // The coefficients under one norm.
  double cones_ = 0;
  const Quadratic& quadratic_;
  std::vector<Node> nodes_;
  std::vector<Local> order_;  // Leaves first.
  Matrix hessians_;
  Matrix state_;
  Matrix step_;
  std::vector<double> shared_;
  std::vector<double> shared_step_;
  Matrix factors_;
};

}  // namespace

template <class Real>
bool solve_forest(Level<Real>& level, double scale) {
  const LocalGraph& graph = level.graph;
  const std::optional<Forest> forest =
      find_forest(graph.owned(), {graph.from(), graph.edges()}, {graph.to(), graph.edges()});
  return forest && with_size(level.quadratic.shape.p, [&](auto p) {
           InteriorPoint method(p, level, *forest);
           const bool is_solved = method.solve(scale);
           if (is_solved) method.copy_to(level, *forest);
           return is_solved;
         });
}

template bool solve_forest(Level<float>&, double);
template bool solve_forest(Level<double>&, double);

}  // namespace pairfuse
