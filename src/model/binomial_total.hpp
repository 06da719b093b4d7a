#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace pairfuse {

/// Independent binomial rows with the total S: the probability that S = s, and the rows' moments given that.
///
/// P(S = s) is the mean of E e^{iθ(S − s)} over M roots of unity, the nodes. That is exact unless S can be s
/// ± M, and if the mean of S is near s, only the first few nodes matter. So a row costs the same however many
/// rows and trials there are, where the usual recursion takes a step for each success.
///
/// The calls come in the order in which they are declared. Each array has a number per row.
struct BinomialTotal {
  /// Arrays are padded to a multiple of the widest vector.
  static constexpr std::size_t kLanes = 8;
  static constexpr std::size_t kMostNodes = 4 * kLanes;

  /// For θ = 2πj / M, from j = 1: 1 − cos θ, sin θ, and a complex number that is 0 past the last node.
  struct Nodes {
    std::size_t count = 0;
    std::array<double, kMostNodes> versines{}, sines{}, real{}, imaginary{};
  };

  /// Makes room. The caller then sets `trials`, `logits` and the next two.
  void resize(std::size_t rows);
  /// Sets p and q at the logits plus this level, and with them `tails` and `variance`. Returns the mean of S.
  double set_level(double level);
  /// P(S = s), from p and `variance`.
  double find_probability();
  /// Sets `shifts` and `own_variances`.
  void find_moments();
  /// out = factor · Cov(successes | s) · direction. These two arrays need no padding.
  void multiply(const double* direction, double factor, double* out);

  std::size_t count = 0;
  std::size_t padded = 0;
  std::vector<double> trials, logits;
  double all_trials = 0;
  double successes = 0;  ///< s

  std::vector<double> p, q;
  std::vector<double> tails;          ///< e^−|logit + level|
  double variance = 0;                ///< Of S.
  std::vector<double> shifts;         ///< What knowing s adds to p.
  std::vector<double> own_variances;  ///< Of a row's successes given s, per trial.

  /// The complex numbers are the nodes' weights, whose real parts stand for both θ and −θ.
  Nodes nodes;
  /// Per node and row: p q / |q + p e^{iθ}|².
  std::vector<double> scales;
  std::vector<double> diagonal, work;
  /// Where M is small: the nodes with e^{−iθs}, by M and s. Those not yet needed have none.
  std::vector<Nodes> known_nodes;
};

}  // namespace pairfuse
