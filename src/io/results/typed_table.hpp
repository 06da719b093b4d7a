#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "base/texts.hpp"
#include "parallel/communicator.hpp"

/// Tables of results. Each is defined once, and then written as a CSV file or handed to Python or R.
namespace pairfuse {

/// A number that is missing is NaN.
struct TypedColumn {
  std::string name;
  std::variant<std::vector<double>, std::vector<Global>, Texts> cells;
};
using TypedTable = std::vector<TypedColumn>;

/// Each turns a column of texts into its type if all cells are of it, and says whether the column now is.
bool to_numbers(TypedColumn& column);
bool to_integers(TypedColumn& column);

/// This rank's rows of a table, whose cells are made when they are asked for.
struct TableView {
  template <class T>
  using Cells = std::function<T(std::size_t row)>;
  struct Column {
    std::string name;
    std::variant<Cells<double>, Cells<Global>, Cells<std::string>> cell;
  };

  void numbers(std::string name, Cells<double> cell) {
    columns.push_back({std::move(name), std::move(cell)});
  }
  void integers(std::string name, Cells<Global> cell) {
    columns.push_back({std::move(name), std::move(cell)});
  }
  void texts(std::string name, Cells<std::string> cell) {
    columns.push_back({std::move(name), std::move(cell)});
  }

  std::size_t rows = 0;
  std::vector<Column> columns = {};
  /// If not 0: this many columns, from the second on, depend only on the second, which is a cluster.
  std::size_t by_cluster = 0;
  /// Every rank has all the rows.
  bool is_alike = false;
};

/// The cells that are one member of each item. The items must outlive them.
template <class Item, class Member>
auto member_of(const std::vector<Item>& items, Member member) {
  return [&items, member](std::size_t row) { return items[row].*member; };
}

/// Adds the view's rows to a table that is empty, or has the same columns.
void append_rows(const TableView& view, TypedTable& table);

/// Collective.
void write_csv(const Communicator& comm, const std::string& path, const TableView& view);
/// Reads the text of such a file. A column has the type of its namesake in `layout`, or else is of numbers if
/// all its cells are. Columns of `layout` that an older file lacks are empty. Errors are InputError.
TypedTable read_csv(const std::string& path, std::string_view text, const TableView& layout);

}  // namespace pairfuse
