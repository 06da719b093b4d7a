#include "python/conversions.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "frame/frame.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse::python {
namespace {

template <class T>
using Strided = nb::ndarray<const T, nb::ndim<1>, nb::device::cpu>;
template <class T>
using Contiguous = nb::ndarray<const T, nb::ndim<1>, nb::device::cpu, nb::c_contig>;

/// Never a converted copy, which would be gone before it is used.
template <class T>
std::span<const T> span_of(nb::handle array) {
  if (array.is_none()) return {};
  const auto view = nb::cast<Contiguous<T>>(array, false);
  return {view.data(), view.size()};
}

/// Each item as `str` gives it.
Texts texts_of(nb::handle items) {
  Texts texts;
  for (const nb::handle item : items) {
    const nb::str text(item);
    Py_ssize_t size = 0;
    const char* letters = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
    if (letters == nullptr) throw nb::python_error();
    texts.push_back({letters, static_cast<std::size_t>(size)});
  }
  return texts;
}

template <class T>
nb::object array_of(std::vector<T> values, std::initializer_list<std::size_t> shape) {
  auto* kept = new std::vector<T>(std::move(values));
  const nb::capsule owner(kept, [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
  // NumPy takes a null pointer for no array.
  kept->reserve(1);
  const nb::object array = nb::cast(nb::ndarray<nb::numpy, T>(kept->data(), shape, owner));
  // They would be C's long long, which NumPy tells from its own int64.
  return std::is_same_v<T, Global> ? array.attr("view")("int64") : array;
}

template <class T>
nb::object cells_to_python(std::vector<T> values) {
  const std::size_t size = values.size();
  return array_of(std::move(values), {size});
}

nb::object cells_to_python(const Texts& texts) {
  DistinctCells distinct = distinct_cells(texts);
  nb::list names;
  for (std::size_t k = 0; k < distinct.names.size(); ++k) names.append(to_python(distinct.names[k]));
  return nb::make_tuple(cells_to_python(std::move(distinct.of_row)), names);
}

}  // namespace

ArgumentSyntax syntax() { return {"=", "True", "False", {{"lambda", "lambda_"}}}; }

nb::str to_python(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

nb::str respelt(std::string_view message) { return to_python(respell(message, syntax())); }

nb::object to_python(std::vector<Global> values) { return cells_to_python(std::move(values)); }

nb::object to_python(Matrix matrix) {
  return array_of(std::move(matrix.values()), {matrix.rows(), matrix.columns()});
}

nb::list to_python(TypedTable table) {
  nb::list columns;
  for (TypedColumn& column : table) {
    columns.append(nb::make_tuple(
        to_python(column.name),
        std::visit([](auto& cells) { return cells_to_python(std::move(cells)); }, column.cells)));
  }
  return columns;
}

TableArgument::TableArgument(nb::handle table)
    : table_(table),
      data_{.names = texts_of(table.attr("names")).strings(),
            .rows = nb::cast<std::size_t>(table.attr("rows")),
            .first_row = 0,
            .column = [this](std::size_t column) { return fetch(column); }} {}

DataColumn TableArgument::fetch(std::size_t column) {
  const nb::gil_scoped_acquire lock;
  const nb::object cells = table_.attr("column")(column);
  fetched_.append(cells);
  const auto require_rows = [&](std::size_t rows) {
    if (rows != data_.rows) throw InputError("data: each column must have a cell in every row");
  };
  DataColumn fetched{.is_factor = nb::cast<bool>(cells.attr("is_factor")),
                     .is_date = nb::cast<bool>(cells.attr("is_date"))};
  if (const nb::object numbers = cells.attr("numbers"); !numbers.is_none()) {
    const auto view = nb::cast<Strided<double>>(numbers, false);
    require_rows(view.size());
    fetched.numbers = view.data();
    fetched.stride = view.stride(0);
  }
  if (const nb::object codes = cells.attr("codes"); !codes.is_none()) {
    const std::span<const std::int32_t> view = span_of<std::int32_t>(codes);
    require_rows(view.size());
    fetched.codes = view.data();
    fetched.levels = texts_of(cells.attr("levels"));
  }
  return fetched;
}

std::optional<EdgeList> edge_list(nb::handle edges) {
  if (edges.is_none()) return std::nullopt;
  EdgeList list{.from = span_of<std::int64_t>(edges.attr("starts")),
                .to = span_of<std::int64_t>(edges.attr("ends")),
                .weights = span_of<double>(edges.attr("weights")),
                .nodes = nb::cast<std::optional<std::int64_t>>(edges.attr("nodes")),
                .notes = texts_of(edges.attr("notes")).strings()};
  if (const nb::object names = edges.attr("names"); !names.is_none()) list.names = texts_of(names);
  return list;
}

}  // namespace pairfuse::python
