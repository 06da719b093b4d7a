#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "io/results/typed_table.hpp"
#include "pairfuse/matrix.hpp"
#include "session/data.hpp"
#include "session/request.hpp"

/// Between Python's objects and the library's. A call with such an object needs the interpreter's lock.
namespace pairfuse::python {

namespace nb = nanobind;

/// How Python writes options.
ArgumentSyntax syntax();
/// Bytes that are not UTF-8, as in a file's name, are replaced.
nb::str to_python(std::string_view text);
/// A message, with its options as keywords.
nb::str respelt(std::string_view message);

/// The arrays take the numbers over, without a copy.
nb::object to_python(std::vector<Global> values);
nb::object to_python(Matrix matrix);
/// A list of names with their cells. Those are an array, or a pair: an array of codes and a list of texts.
nb::list to_python(TypedTable table);

/// A view of a `pairfuse._data.Table`, which must outlive it. Its columns may be fetched without the lock.
class TableArgument {
 public:
  explicit TableArgument(nb::handle table);
  TableArgument(const TableArgument&) = delete;
  TableArgument& operator=(const TableArgument&) = delete;

  [[nodiscard]] const Data& data() const { return data_; }

 private:
  DataColumn fetch(std::size_t column);

  nb::handle table_;
  nb::list fetched_;  // Keeps the arrays alive.
  Data data_;
};

/// A view of a `pairfuse._graphs.Edges`, which must outlive it. Unset for None.
std::optional<EdgeList> edge_list(nb::handle edges);

}  // namespace pairfuse::python
