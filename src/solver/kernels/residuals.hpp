#pragma once

#include <cstdint>

#include "graph/edge_state.hpp"
#include "model/penalty.hpp"
#include "solver/kernels/sweep.hpp"

/// Passes over the edges that read an iterate: to set the steps, and to certify a point.
namespace pairfuse {

template <class Real>
struct StepArrays {
  const Real* base_step;  ///< The step at κ = 1.
  Real kappa;
  /// An edge whose dual is at its bound needs no step beyond this times c / ‖β_i − β_j‖, and its ends move
  /// faster without. 0 for no cap.
  Real cap;
  Real tie;        ///< A jump below this is none.
  Real full_load;  ///< The norm, over the capacity, of a dual that is at its bound in every direction.
  const Real* beta;
  Real* step_sums;  ///< Per node. What the cap saves is taken off.
  std::uint8_t* states;
};

struct EdgeSums {
  double fused_slack = 0;   ///< Σ (c‖β_i − β_j‖ − y'(β_i − β_j)) over fused edges.
  double open_slack = 0;    ///< The same over the rest.
  double open_penalty = 0;  ///< Σ c‖β_i − β_j‖ over the rest.
  double slack_edges = 0;
  double live_edges = 0;
};

/// Sets each edge's step and state, and adds to the sums.
void set_edge_steps(const EdgeArrays<float>& edges, std::size_t begin, std::size_t end,
                    const StepArrays<float>& steps, EdgeSums& sums);
void set_edge_steps(const EdgeArrays<double>& edges, std::size_t begin, std::size_t end,
                    const StepArrays<double>& steps, EdgeSums& sums);

/// Sums over nodes of ‖·‖² / 2h.
struct BalanceSums {
  double imbalance = 0;  ///< Of ∇q + s.
  double force = 0;      ///< Of s.
};

/// For isotropic nodes, with `hessian` their h, and `curvature` that kept positive.
BalanceSums balance(const NodeArrays<float>& nodes, const float* hessian, const float* curvature);
BalanceSums balance(const NodeArrays<double>& nodes, const double* hessian, const double* curvature);

/// Sets each edge's entry of `jumps` to ‖β_i − β_j‖.
void measure_jumps(const EdgeArrays<float>& edges, std::size_t begin, std::size_t end, const float* beta,
                   float* jumps);
void measure_jumps(const EdgeArrays<double>& edges, std::size_t begin, std::size_t end, const double* beta,
                   double* jumps);

/// The penalty at one λ, exactly, with duals of either precision.
template <class Stored>
struct CertifyArrays {
  std::size_t stride;
  const Local* from;
  const Local* to;
  const double* weights;
  double lambda;
  Penalty penalty;
  const Stored* dual;
  const double* beta;
  double* force;  ///< Per node, added to.
};

struct CertifySums {
  double penalty = 0;
  double slack = 0;
};

/// Sums the penalty and the slack in double precision, and adds the duals to the forces. Each dual is first
/// projected on its bound, which for a concave penalty is the slope at β.
CertifySums certify_edges(const CertifyArrays<float>& arrays, std::size_t begin, std::size_t end,
                          std::size_t first_cut);
CertifySums certify_edges(const CertifyArrays<double>& arrays, std::size_t begin, std::size_t end,
                          std::size_t first_cut);

}  // namespace pairfuse
