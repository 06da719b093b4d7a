#pragma once

#include "frame/frame.hpp"
#include "pairfuse/matrix.hpp"

/// Covariates, and the columns of a design matrix that they become. All calls that take a frame are
/// collective.
namespace pairfuse {

/// A covariate, with all that was learnt about it from the fit's data. Another kind of term, such as a
/// spline, adds its parameters here, and its columns to `names` and `expand`.
struct Term {
  enum class Kind {
    number,     ///< As it stands; yes and no are 1 and 0.
    factor,     ///< A dummy per level.
    yes_or_no,  ///< A factor whose two levels have many spellings.
  };

  /// Learns the kind and the levels.
  static Term fit(const Frame& frame, std::size_t column, bool keeps_all_levels);

  /// Of its columns in the design matrix.
  [[nodiscard]] std::vector<std::string> names() const;
  /// Per row, the number or the position of the level. Refuses a missing cell and an unknown level.
  [[nodiscard]] std::vector<double> values(const Frame& frame, std::size_t position) const;
  /// Writes those values to its columns, which begin at `first` and are zero.
  void expand(const std::vector<double>& values, Matrix& matrix, std::size_t first) const;

  std::string column;
  Kind kind = Kind::number;
  std::vector<std::string> levels = {};
  /// The first level has no dummy, since an intercept stands for it.
  bool has_base_level = true;
};

using Terms = std::vector<Term>;

/// If the model `lacks_intercept`, the first factor keeps all its levels, and so stands for one.
Terms fit_terms(const Frame& frame, const std::vector<std::size_t>& columns, bool lacks_intercept);

std::vector<std::string> term_names(const Terms& terms);

/// A row per row of the frame. `columns` has each term's.
Matrix design_matrix(const Frame& frame, const Terms& terms, const std::vector<std::size_t>& columns);

}  // namespace pairfuse
