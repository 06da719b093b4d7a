#include "r/to_r.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

namespace pairfuse::r {
namespace {

using Json = nlohmann::ordered_json;
using Names = std::vector<std::string>;

cpp11::sexp allocate(SEXPTYPE type, std::size_t size) {
  return cpp11::safe[Rf_allocVector](type, static_cast<R_xlen_t>(size));
}

double or_na(double number) { return std::isnan(number) ? NA_REAL : number; }

cpp11::sexp convert(const Json& json) {
  if (json.is_null()) return R_NilValue;
  if (json.is_boolean()) return cpp11::as_sexp(json.get<bool>());
  if (json.is_number()) return cpp11::as_sexp(json.get<double>());
  if (json.is_string()) return to_r(json.get<std::string>());
  std::vector<std::pair<std::string, cpp11::sexp>> items;
  for (const auto& item : json.items()) items.emplace_back(item.key(), convert(item.value()));
  cpp11::sexp list = named_list(items);
  if (json.is_array()) list.names() = R_NilValue;
  return list;
}

Names columns_of(const Terms& terms) {
  Names names;
  for (const Covariate* part : parts_of(terms)) names.push_back(part->column);
  return names;
}

/// A role that no column has is left out.
cpp11::sexp given(std::initializer_list<Names> lists) {
  Names names;
  for (const Names& list : lists) names.insert(names.end(), list.begin(), list.end());
  std::erase(names, "");
  return to_r(names);
}

}  // namespace

cpp11::sexp to_r(const Texts& texts) {
  cpp11::sexp strings = allocate(STRSXP, texts.size());
  cpp11::unwind_protect([&] {
    for (std::size_t k = 0; k < texts.size(); ++k) {
      const std::string_view text = texts[k];
      SET_STRING_ELT(strings, k,
                     text.empty() ? R_BlankString : Rf_mkCharLenCE(text.data(), text.size(), CE_UTF8));
    }
  });
  return strings;
}

cpp11::sexp to_r(const Names& texts) { return to_r(Texts(texts)); }
cpp11::sexp to_r(const std::string& text) { return to_r(Names{text}); }

cpp11::sexp to_r(const std::vector<double>& numbers) {
  cpp11::sexp values = allocate(REALSXP, numbers.size());
  std::ranges::transform(numbers, REAL(values), or_na);
  return values;
}

cpp11::sexp to_r(const std::vector<Global>& integers) {
  // A data frame's rows, and so the units, are numbered within an int; a limit on iterations need not be.
  if (std::ranges::any_of(integers, [](Global value) { return value > std::numeric_limits<int>::max(); }))
    return to_r(std::vector<double>(integers.begin(), integers.end()));
  cpp11::sexp values = allocate(INTSXP, integers.size());
  std::ranges::copy(integers, INTEGER(values));
  return values;
}

cpp11::sexp to_r(const Matrix& matrix) {
  cpp11::sexp values = cpp11::safe[Rf_allocMatrix](REALSXP, matrix.rows(), matrix.columns());
  double* next = REAL(values);
  for (std::size_t column = 0; column < matrix.columns(); ++column) {
    for (std::size_t row = 0; row < matrix.rows(); ++row) *next++ = or_na(matrix[row][column]);
  }
  return values;
}

cpp11::sexp to_r(const TypedTable& table) {
  std::vector<std::pair<std::string, cpp11::sexp>> columns;
  for (const TypedColumn& column : table)
    columns.emplace_back(column.name,
                         std::visit([](const auto& cells) { return to_r(cells); }, column.cells));
  return named_list(columns);
}

cpp11::sexp to_r(const Encoder& encoder) {
  const ColumnRoles& roles = encoder.roles;
  const bool is_regression = encoder.model.outcome == Outcome::response;
  return named_list(
      {{"model", to_r(std::string(encoder.model.name))},
       {"is_regression", cpp11::as_sexp(is_regression)},
       {"unit", to_r(roles.unit)},
       {"time", given({{roles.time}})},
       {"coordinates", to_r(roles.coordinates)},
       {"outcomes", to_r(encoder.outcomes)},
       {"required",
        given({columns_of(encoder.varying), columns_of(encoder.shared), {roles.offset, roles.exposure}})},
       {"response", given({{roles.response, roles.status, roles.trials}})},
       {"optional", given({columns_of(encoder.membership), {roles.weights}})}});
}

cpp11::sexp json_to_r(const std::string& text) { return convert(Json::parse(text)); }

cpp11::sexp named_list(const std::vector<std::pair<std::string, cpp11::sexp>>& items) {
  cpp11::sexp list = allocate(VECSXP, items.size());
  Texts names;
  for (const auto& [name, value] : items) {
    SET_VECTOR_ELT(list, names.size(), value);
    names.push_back(name);
  }
  list.names() = to_r(names);
  return list;
}

}  // namespace pairfuse::r
