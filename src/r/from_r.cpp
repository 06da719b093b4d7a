#include "r/from_r.hpp"

#include <fmt/format.h>

namespace pairfuse::r {
namespace {

// R may have to expand a compact vector here, and can fail.
std::span<const double> doubles_from(SEXP values) {
  return {cpp11::safe[REAL_RO](values), static_cast<std::size_t>(Rf_xlength(values))};
}

std::span<const int> integers_from(SEXP values) {
  return {cpp11::safe[INTEGER_RO](values), static_cast<std::size_t>(Rf_xlength(values))};
}

std::vector<std::int64_t> counted_from_zero(SEXP nodes) {
  std::vector<std::int64_t> ends;
  for (const int node : integers_from(nodes)) ends.push_back(std::int64_t{node} - 1);
  return ends;
}

std::vector<std::string> option_texts(SEXP value) {
  if (Rf_isString(value) == TRUE) return texts_from(value).strings();
  std::vector<std::string> texts;
  if (Rf_isLogical(value) == TRUE) {
    for (const int truth : integers_from(value)) texts.emplace_back(truth != 0 ? "true" : "false");
  } else {
    for (const double number : doubles_from(value)) texts.push_back(fmt::format("{}", number));
  }
  return texts;
}

}  // namespace

Texts texts_from(SEXP strings) {
  std::vector<const char*> letters(Rf_xlength(strings));
  cpp11::unwind_protect([&] {
    for (std::size_t k = 0; k < letters.size(); ++k) {
      SEXP string = STRING_ELT(strings, k);
      letters[k] = string == NA_STRING ? "" : Rf_translateCharUTF8(string);
    }
  });
  Texts texts;
  for (const char* text : letters) texts.push_back(text);
  return texts;
}

std::string text_from(SEXP string) { return texts_from(string).strings().at(0); }

Wording wording_from(SEXP words) {
  ArgumentSyntax syntax{" = ", "TRUE", "FALSE"};
  const Texts options = texts_from(cpp11::strings(words).names());
  const Texts own = texts_from(words);
  for (std::size_t k = 0; k < own.size(); ++k) syntax.words.emplace(options[k], own[k]);
  return {syntax, "fit$", 1};
}

Request request_from(SEXP options) {
  const cpp11::list values(options);
  const Texts names = texts_from(values.names());
  Request request;
  for (std::size_t k = 0; k < names.size(); ++k) request.set(names[k], option_texts(VECTOR_ELT(options, k)));
  return request;
}

DataView::DataView(SEXP table) {
  const cpp11::list parts(table);
  data_.source = text_from(parts["source"]);
  data_.names = texts_from(parts["names"]).strings();
  data_.rows = cpp11::as_cpp<int>(parts["rows"]);
  data_.column = [this, function = parts["column"]](std::size_t position) {
    return fetch(function, position);
  };
}

DataColumn DataView::fetch(SEXP function, std::size_t position) {
  SEXP column = fetched_.emplace_back(cpp11::function(function)(static_cast<int>(position) + 1));
  if (column == R_NilValue) return {};
  if (Rf_isReal(column) == TRUE) return {.numbers = doubles_from(column).data()};
  const cpp11::list parts(column);
  return {.numbers = parts["numbers"] == R_NilValue ? nullptr : doubles_from(parts["numbers"]).data(),
          .codes = integers_from(parts["codes"]).data(),
          .first_code = 1,
          .levels = texts_from(parts["levels"]),
          .is_factor = cpp11::as_cpp<bool>(parts["is_factor"])};
}

GraphView::GraphView(SEXP graph) {
  if (graph == R_NilValue) return;
  const cpp11::list parts(graph);
  from_ = counted_from_zero(parts["from"]);
  to_ = counted_from_zero(parts["to"]);
  EdgeList& edges = edges_.emplace(EdgeList{from_, to_, doubles_from(parts["weights"])});
  if (parts["names"] != R_NilValue) edges.names = texts_from(parts["names"]);
  if (parts["nodes"] != R_NilValue) edges.nodes = cpp11::as_cpp<int>(parts["nodes"]);
}

}  // namespace pairfuse::r
