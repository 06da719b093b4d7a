#pragma once

#include <bit>
#include <vector>

#include "base/buffer.hpp"
#include "pairfuse/matrix.hpp"

namespace pairfuse {

/// How a unit's Hessian H is stored. Each form adds entry by entry when units merge.
enum class Curvature {
  isotropic,  ///< h I, stored as h.
  rank_one,   ///< diag(d) − v v' / n, stored as d, v, n.
  dense,      ///< All p × p entries.
};

struct Shape {
  std::size_t p = 0;  ///< Coefficients per unit.
  std::size_t q = 0;  ///< Shared coefficients.
  Curvature curvature = Curvature::isotropic;

  /// The length of a stored row of coefficients: p, padded with zeros so that rows tile vector registers.
  [[nodiscard]] std::size_t stride() const { return p <= 16 ? std::bit_ceil(p) : round_up(p, 16); }

  [[nodiscard]] std::size_t curvature_size() const {
    if (curvature == Curvature::isotropic) return 1;
    return curvature == Curvature::rank_one ? 2 * p + 1 : p * p;
  }
};

/// Coefficients of one rank's nodes, in rows of `Shape::stride()`, and the shared ones. Rows of ghosts may
/// follow.
struct Point {
  Point() = default;
  Point(std::size_t nodes, const Shape& shape) : beta(nodes, shape.stride()), shared(shape.q) {}

  Matrix beta;
  std::vector<double> shared;
};

/// Σ_i (½ β_i' H_i β_i − b_i' β_i + γ' C_i β_i) + ½ γ' G γ − g' γ over one rank's nodes.
/// A node's record holds b, H and C, so the record of merged nodes is the sum of theirs.
struct Quadratic {
  Quadratic() = default;
  Quadratic(std::size_t nodes, const Shape& form)
      : shape(form),
        records(nodes, form.p + form.curvature_size() + form.q * form.p),
        shared_linear(form.q),
        shared_curvature(form.q * form.q) {}

  [[nodiscard]] std::size_t nodes() const { return records.rows(); }
  [[nodiscard]] const double* linear(std::size_t node) const { return records[node]; }
  [[nodiscard]] const double* curvature(std::size_t node) const { return records[node] + shape.p; }
  /// q rows of p.
  [[nodiscard]] const double* coupling(std::size_t node) const {
    return curvature(node) + shape.curvature_size();
  }
  double* linear(std::size_t node) { return records[node]; }
  double* curvature(std::size_t node) { return records[node] + shape.p; }
  double* coupling(std::size_t node) { return curvature(node) + shape.curvature_size(); }

  Shape shape;
  Matrix records;
  std::vector<double> shared_linear;     ///< This rank's part of g.
  std::vector<double> shared_curvature;  ///< This rank's part of G.
};

}  // namespace pairfuse
