#pragma once

#include "frame/header.hpp"

namespace pairfuse {

/// A covariate as an option asks for it: A, factor(A), factor(A,REFERENCE), poly(A,N) or spline(A,N).
struct WrittenCovariate {
  enum class Form { plain, factor, poly, spline };

  auto operator<=>(const WrittenCovariate&) const = default;  // NOLINT(modernize-use-nullptr): it has none

  std::size_t column = 0;
  Form form = Form::plain;
  std::string reference = {};
  std::size_t degrees = 0;  ///< N, the number of columns.
};

/// One covariate, or the product A:B of several.
using WrittenTerm = std::vector<WrittenCovariate>;

/// False if the text can only be a column's name.
inline bool may_be_term(std::string_view text) { return text.find_first_of(":(") != std::string_view::npos; }

/// A column that has the whole text as its name comes first. Throws InputError, naming `option`.
std::vector<WrittenTerm> parse_terms(const Header& header, const std::vector<std::string>& texts,
                                     std::string_view option);

/// The column of each covariate of each term, in order.
std::vector<std::size_t> columns_of(const std::vector<WrittenTerm>& terms);

}  // namespace pairfuse
