#pragma once

#include <cpp11.hpp>

#include "frame/encoder.hpp"
#include "io/results/typed_table.hpp"

/// The library's values as R's. A failure in R is thrown as cpp11::unwind_exception.
namespace pairfuse::r {

cpp11::sexp to_r(const Texts& texts);
cpp11::sexp to_r(const std::vector<std::string>& texts);
cpp11::sexp to_r(const std::string& text);
/// NaN becomes NA.
cpp11::sexp to_r(const std::vector<double>& numbers);
cpp11::sexp to_r(const std::vector<Global>& integers);
cpp11::sexp to_r(const Matrix& matrix);
/// A list of columns by name.
cpp11::sexp to_r(const TypedTable& table);
/// The model, and which columns a prediction reads.
cpp11::sexp to_r(const Encoder& encoder);

/// Objects and arrays become lists.
cpp11::sexp json_to_r(const std::string& text);

cpp11::sexp named_list(const std::vector<std::pair<std::string, cpp11::sexp>>& items);

}  // namespace pairfuse::r
