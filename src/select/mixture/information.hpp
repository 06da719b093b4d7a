#pragma once

#include <vector>

#include "select/mixture/data.hpp"
#include "select/mixture/unit_likelihood.hpp"

namespace pairfuse::mixture {

/// About the information that the units would hold if their components were known. It scales the steps of a
/// fit, as EM's would be, and measures distances between centres. A regression's centres have dense blocks,
/// with the unit effects integrated out; those of counts are diagonal, and the effects enter when they are
/// solved.
class Information {
 public:
  /// `data` must outlive this, and `units` the call of `finish`. With `holds_common`, only the components'
  /// own parameters move.
  Information(const Data& data, const Units& units, Parameters at, bool holds_common);

  /// Adds the unit that was evaluated last.
  void add(const UnitLikelihood& unit, double weight);
  /// Collective. Call it once, after all units.
  void finish();

  /// The step that this information gives for a gradient, in the parameters that the terms have.
  [[nodiscard]] std::vector<double> solve(const std::vector<double>& gradient) const;

  /// Rounds the parameters to a small part of their standard errors. Sums differ in their last digits with
  /// the order of units and ranks, and a long search would otherwise amplify that into another optimum.
  void round(Parameters& parameters) const;

  /// A block is a component, or `all()`.
  [[nodiscard]] std::size_t all() const { return at_.components(); }
  /// The sum of its units' memberships.
  [[nodiscard]] double size(std::size_t block) const { return records_[block][kSize]; }
  /// With H the information of the block's average unit about its centre: H v, H⁻¹ v, and H's diagonal.
  [[nodiscard]] std::vector<double> times_mean(std::size_t block, const double* vector) const;
  [[nodiscard]] std::vector<double> over_mean(std::size_t block, const double* vector) const;
  [[nodiscard]] double mean_diagonal(std::size_t block, std::size_t a) const;

 private:
  // What a block's record starts with. The common one starts with the scalars.
  enum Own { kSize, kDispersion, kLogits };
  enum Common { kRowInformation = kScalars, kReliabilities };

  [[nodiscard]] const double* block_of(std::size_t block) const {
    return records_[block] + kLogits + logits_;
  }
  [[nodiscard]] double* block_of(std::size_t block) { return records_[block] + kLogits + logits_; }
  [[nodiscard]] double* shared_block() { return common_.data() + kReliabilities + at_.terms().rank; }
  void weigh_residual(const UnitLikelihood& unit, std::size_t pair, const double* column, double* out);
  void invert_shared();
  void add_regression(const UnitLikelihood& unit, std::size_t pair, double weight);
  void solve_block(std::size_t block, const double* in, double* out) const;
  void solve_shared(const std::vector<double>& gradient, std::vector<double>& step) const;
  void solve_noise(const std::vector<double>& gradient, std::vector<double>& step) const;

  const Data* data_;
  Parameters at_;
  std::size_t width_, shared_, logits_;
  bool is_diagonal_;
  bool holds_common_;
  SharedInformation* kept_ = nullptr;  // Where many shared terms have theirs.
  bool is_shared_known_ = false;
  Matrix records_;  // A dense block has a row per coefficient of the centre, and a column for the shared ones
                    // too.
  std::vector<double> common_;
  Matrix inverses_;
  SharedInformation shared_information_;
  std::vector<double> weighted_, absorbed_;  // Scratch.
};

}  // namespace pairfuse::mixture
