#pragma once

#include <cpp11.hpp>

#include "session/data.hpp"
#include "session/request.hpp"

/// R's values as the library's. The package's R code has given each the type that is read here.
namespace pairfuse::r {

/// In UTF-8, with NA as an empty text.
Texts texts_from(SEXP strings);
std::string text_from(SEXP string);

/// `words` has the caller's own word for some options, by the library's names.
Wording wording_from(SEXP words);

/// From a list of options by name, each of strings, doubles or logicals.
Request request_from(SEXP options);

/// A view of a list with a table's `source`, `names` and `rows`, and a function `column` of a position
/// from 1. That gives doubles, NULL, or a list of `codes`, `levels`, `is_factor` and perhaps `numbers`.
class DataView {
 public:
  explicit DataView(SEXP table);
  DataView(const DataView&) = delete;
  DataView& operator=(const DataView&) = delete;

  [[nodiscard]] const Data& data() const { return data_; }

 private:
  DataColumn fetch(SEXP function, std::size_t position);

  Data data_;
  std::vector<cpp11::sexp> fetched_;  // Keeps the columns from the garbage collector.
};

/// A view of NULL, or of a list of `from` and `to`, which count from 1, `weights`, and `names` or `nodes`.
class GraphView {
 public:
  explicit GraphView(SEXP graph);
  GraphView(const GraphView&) = delete;
  GraphView& operator=(const GraphView&) = delete;

  [[nodiscard]] const EdgeList* edges() const { return edges_ ? &*edges_ : nullptr; }

 private:
  std::vector<std::int64_t> from_;
  std::vector<std::int64_t> to_;
  std::optional<EdgeList> edges_;
};

}  // namespace pairfuse::r
