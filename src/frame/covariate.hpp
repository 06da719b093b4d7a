#pragma once

#include "frame/bases.hpp"
#include "frame/frame.hpp"
#include "frame/term_syntax.hpp"

namespace pairfuse {

/// One column of a frame as one or more of a design matrix, with all that was learnt about it from the fit's
/// data. All calls that take a frame are collective.
struct Covariate {
  enum class Kind {
    number,     ///< As it stands; yes and no are 1 and 0.
    factor,     ///< A dummy per level.
    yes_or_no,  ///< A factor whose two levels have many spellings.
    poly,
    spline,
  };
  /// Writes the columns of one of `values` to numbers that are zero.
  using Basis = std::function<void(double value, double* out)>;

  static Covariate fit(const Frame& frame, const WrittenCovariate& written, bool keeps_all_levels);

  [[nodiscard]] std::size_t width() const;
  /// Of its columns in the design matrix.
  [[nodiscard]] std::vector<std::string> names() const;
  /// Per row, the number or the position of the level. Refuses a missing cell and an unknown level.
  [[nodiscard]] std::vector<double> values(const Frame& frame, std::size_t position) const;
  [[nodiscard]] Basis basis() const;

  std::string column;
  Kind kind = Kind::number;
  std::vector<std::string> levels = {};
  /// The first level has no dummy, since an intercept or another term stands for it.
  bool has_base_level = true;
  Polynomials polynomials = {};
  std::vector<double> knots = {};
};

/// Whether it will be read as levels, yes and no among them.
bool has_levels(const Frame& frame, const WrittenCovariate& written);

/// Collective. Refuses a missing cell.
void require_covariate(const Frame& frame, std::size_t column);

}  // namespace pairfuse
