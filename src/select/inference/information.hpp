#pragma once

#include <limits>
#include <vector>

#include "select/inference/members.hpp"

namespace pairfuse {

/// An estimate in the data's units, or the difference of two. Scores (u, v) in cluster k move the solved γ by
/// ψ = S⁻¹(v − K'u), and its solved β by H⁻¹u − Kψ, where K = H⁻¹C' and S is the Schur complement. So a term
/// a'β + b'γ moves by e + w'ψ, with its *own move* e = a'H⁻¹u, and w = b − K'a.
struct Combination {
  static constexpr std::size_t kNone = std::numeric_limits<std::size_t>::max();

  std::size_t plus = kNone;  ///< The estimates whose own moves are added and subtracted.
  std::size_t minus = kNone;
  std::vector<double> shared;  ///< w
};

/// This rank's members' expansions, summed by part. `at_origin` takes them where all coefficients are 0.
Quadratic sum_expansions(const Refit& refit, bool at_origin = false);

/// The information A = Σ w H of a refit, factored cluster by cluster.
class Information {
 public:
  /// Collective. `sums` are those of `sum_expansions`. The diagonal of A is raised by the share `damping`.
  Information(const Refit& refit, const Quadratic& sums, double damping = 0);

  /// Sets `own` to H⁻¹u, and adds v − K'u to `reduced`, for a member of this part with these scores.
  void solve_own(std::size_t part, const double* scores, double* own, double* reduced) const;
  /// ψ = S⁻¹ reduced
  void solve_shared(const double* reduced, double* psi) const;
  /// own −= Kψ, which makes it the whole move of the part's β.
  void follow(std::size_t part, const double* psi, double* own) const;

  [[nodiscard]] Combination combination(std::size_t estimate) const;
  [[nodiscard]] Combination difference(std::size_t plus, std::size_t minus) const;
  /// The model-based variance with a dispersion of 1.
  [[nodiscard]] double variance(const Combination& combination) const;
  /// That of every estimate.
  [[nodiscard]] std::vector<double> variances() const;
  /// That of an estimate's own move.
  [[nodiscard]] double own_variance(std::size_t estimate) const { return own_variances_[estimate]; }
  /// That of the own moves of a part's terms, p × p.
  [[nodiscard]] Matrix own_covariance(std::size_t part) const;
  [[nodiscard]] const Matrix& shared_covariance() const { return schur_inverse_; }
  /// For a form that is not dense, one over entry k of the diagonal part of H.
  [[nodiscard]] double inverse_diagonal(std::size_t part, std::size_t k) const {
    return inverses_[part][shape_.curvature == Curvature::isotropic ? 0 : k];
  }

 private:
  void apply_inverse(std::size_t part, const double* in, double* out) const;
  void find_terms();

  const Design& design_;
  Shape shape_;
  Matrix inverses_;  // Per part, the factors of its form.
  Matrix follows_;   // Per part, the q rows of K'.
  Matrix schur_inverse_;
  std::vector<double> own_variances_;
  Matrix shared_weights_;  // w for each estimate of a part.
};

}  // namespace pairfuse
