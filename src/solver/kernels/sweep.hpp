#pragma once

#include <cstdint>

#include "base/buffer.hpp"
#include "graph/local_graph.hpp"
#include "model/quadratic.hpp"

/// The two halves of a sweep (docs/method.md), vectorised. Rows are `stride` long, and ranges are whole
/// blocks.
namespace pairfuse {

/// The edges whose duals stay in the first-level cache between two passes over them.
inline constexpr std::size_t kEdgeChunk = 1024;

/// For each block of edges, its period d, or 0 if it has none: edge e + d joins the nodes that follow the
/// ends of edge e. A chain has period 1, and a row of a grid 2. Empty if few blocks have one.
std::vector<std::uint8_t> find_periods(const LocalGraph& graph);

template <class Real>
struct EdgeArrays {
  std::size_t stride;
  bool separable;  ///< A dual lies in a box, not a ball.
  const Local* from;
  const Local* to;
  const Real* capacity;  ///< c
  Real* step;            ///< ρ / 2
  Real* dual;            ///< y
  /// If given: the first `run_edges` edges are sorted by `from`, and node i's begin at `run_starts[i]`.
  const Local* run_starts;
  std::size_t run_edges;
  const std::uint8_t* periods;  ///< Optional.
};

/// Several arrays of rows are read as one stream if they take turns, kBlock numbers at a time. This is where
/// the first one has its number `at`; the next has it kBlock further on.
constexpr std::size_t interleaved(std::size_t at, std::size_t arrays) {
  return at / kBlock * kBlock * arrays + at % kBlock;
}

template <class Real>
struct NodeArrays {
  Shape shape;
  std::size_t first;  ///< `node_step` begins at this node.
  std::size_t count;
  const Real* linear;     ///< b
  const Real* hessian;    ///< h, if isotropic.
  const Real* stiffness;  ///< r
  /// Per node, what applies (H + r I)⁻¹: one number; the two rows of RankOneForm; or the inverse's p columns,
  /// interleaved.
  const Real* solver;
  const Real* follow;  ///< The q columns of (H + r I)⁻¹ C', interleaved.
  const Real* shared;  ///< γ
  Real* beta;
  Real* lead;   ///< 2x − β
  Real* force;  ///< s
};

/// Adds Σ follow'(r β − s), over the nodes, to the q sums.
void add_pushes_on_shared(const NodeArrays<float>& nodes, double* sums);
void add_pushes_on_shared(const NodeArrays<double>& nodes, double* sums);

/// Moves β by `relaxation` toward x = argmin q(β) + s'β + (r/2)‖· − β‖², sets the lead, and clears the force.
void node_step(const NodeArrays<float>& nodes, float relaxation);
void node_step(const NodeArrays<double>& nodes, double relaxation);

/// Moves each dual by `relaxation` toward the projection of y + (ρ/2)(lead_i − lead_j), and adds it to the
/// forces on its ends.
void edge_step(const EdgeArrays<float>& edges, std::size_t begin, std::size_t end, const float* lead,
               float* force, float relaxation);
void edge_step(const EdgeArrays<double>& edges, std::size_t begin, std::size_t end, const double* lead,
               double* force, double relaxation);

}  // namespace pairfuse
