#pragma once

#include <array>
#include <cstdint>

#include "base/buffer.hpp"
#include "model/penalty.hpp"

/// The edge updates of block splitting and of all-pairs ADMM (docs/method.md), vectorised.
namespace pairfuse {

/// What both methods read and write. Rows are `stride` long.
struct SplitEdges {
  std::size_t stride;
  const Local* from;
  const Local* to;
  const double* weights;
  std::size_t first_cut;  ///< Edges from here on count half in the sums,
  std::size_t edges;      ///< and from here on not at all.
  Penalty penalty;
  double lambda;
  double rho;
  const double* beta;
  double* pull;          ///< Per node, added to.
  std::uint8_t* states;  ///< kFused where the split difference is zero.
};

struct CompactForm {
  const double* e;
  const double* e_change;
  const double* v;  ///< u / 2 − e
  double* d;
  double* tau;
  double* alpha_sum;  ///< Added to, if given.
};

/// The norms in block splitting's residuals.
enum SplitNorm { kThetaIj, kThetaJi, kXiIj, kXiJi, kTau, kDualSum, kSplitNorms };

struct SplitSums {
  std::array<double, kSplitNorms> norms{};
  std::array<double, kSplitNorms> squares{};
};

/// Updates d and τ, and adds d/2 + τ − (v_i − v_j) to the pulls.
void split_step(const SplitEdges& edges, const CompactForm& form, std::size_t begin, std::size_t end,
                SplitSums& sums);

struct AdmmSums {
  double squares = 0;  ///< Σ ‖β_i − β_j − v‖²
  double inner = 0;    ///< Σ y'(β_i − β_j − v)
  double penalty = 0;  ///< Σ P(v), if asked for.
};

/// Updates v and the multipliers y, and adds ρ v − y to the pulls. v itself is not kept.
void admm_step(const SplitEdges& edges, double* multipliers, bool with_penalty, std::size_t begin,
               std::size_t end, AdmmSums& sums);

}  // namespace pairfuse
