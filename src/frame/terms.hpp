#pragma once

#include "frame/covariate.hpp"
#include "pairfuse/matrix.hpp"

/// Terms, and the columns of a design matrix that they become. All calls that take a frame are collective.
namespace pairfuse {

/// A covariate, or the product of several, in which the columns of the first change fastest.
struct Term {
  Term() = default;
  /// A column of numbers.
  Term(std::string column) : parts{{std::move(column)}} {}

  /// It saturates, so that an absurd product is still over the limit.
  [[nodiscard]] std::size_t width() const;
  /// Of its columns in the design matrix.
  [[nodiscard]] std::vector<std::string> names() const;
  /// Writes each part's `values` to the term's columns, which begin at `first` and are zero.
  void expand(const std::vector<std::vector<double>>& values, Matrix& matrix, std::size_t first) const;

  std::vector<Covariate> parts;
  /// The first column is left out: the factors keep all their levels, but another term stands for their sum.
  bool has_base_cell = false;
};

using Terms = std::vector<Term>;

/// A factor has a base level if the rest of its term is in the model, as in R. So in one that
/// `lacks_intercept`, the first factor keeps all its levels, and stands for one.
Terms fit_terms(const Frame& frame, const std::vector<WrittenTerm>& written, bool lacks_intercept);

std::vector<std::string> term_names(const Terms& terms);

/// The covariates of all terms, in order.
std::vector<const Covariate*> parts_of(const Terms& terms);

/// A row per row of the frame. `columns` has one for each of `parts_of(terms)`.
Matrix design_matrix(const Frame& frame, const Terms& terms, const std::vector<std::size_t>& columns);

}  // namespace pairfuse
