#include "io/results/typed_table.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "base/cells.hpp"
#include "base/names.hpp"
#include "io/csv/csv_writer.hpp"
#include "io/csv/records.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

using Numbers = std::vector<double>;
using Integers = std::vector<Global>;

void add_cells(const TableView& view, std::size_t row, std::size_t first, std::size_t end, CsvWriter& line) {
  for (std::size_t k = first; k < end; ++k)
    std::visit([&](const auto& cell) { line << cell(row); }, view.columns[k].cell);
}

void add_lines(const TableView& view, CsvWriter& table) {
  // Formatting numbers is the main cost, and the units of a cluster have the same ones.
  struct Written {
    Global cluster = -1;
    CsvWriter cells;
  };
  constexpr std::size_t kNumbersKept = 1 << 16;
  std::vector<Written> recent(view.by_cluster == 0 ? 0
                                                   : std::min(view.rows, 1 + kNumbersKept / view.by_cluster));
  for (std::size_t row = 0; row < view.rows; ++row) {
    add_cells(view, row, 0, 1, table);
    if (view.by_cluster > 0) {
      const Global cluster = std::get<TableView::Cells<Global>>(view.columns[1].cell)(row);
      Written& written = recent[cluster % recent.size()];
      if (written.cluster != cluster) {
        written = {cluster, {}};
        add_cells(view, row, 1, 1 + view.by_cluster, written.cells);
      }
      table.cells(written.cells.text());
    }
    add_cells(view, row, 1 + view.by_cluster, view.columns.size(), table);
    table.end_line();
  }
}

[[noreturn]] void refuse_changed(const std::string& place) {
  throw InputError(fmt::format(
      "{}: it is not as pairfuse wrote it; the file is damaged, or was saved by another program", place));
}

/// Without the apostrophe that keeps a spreadsheet from running it.
std::string_view unguarded(std::string_view cell) {
  if (cell.size() < 2 || cell[0] != '\'') return cell;
  CsvWriter written;
  written << cell.substr(1);
  return written.text().starts_with("\"'") && cell[1] != '\'' ? cell.substr(1) : cell;
}

/// Gives a column of texts the type of `like`.
bool convert(const TypedColumn& like, TypedColumn& column) {
  if (std::holds_alternative<Texts>(like.cells)) return true;
  return std::holds_alternative<Integers>(like.cells) ? to_integers(column) : to_numbers(column);
}

/// `parse` gives a cell's value, if it has one.
template <class T, class Parse>
bool convert_cells(TypedColumn& column, Parse parse) {
  const auto* cells = std::get_if<Texts>(&column.cells);
  if (cells == nullptr) return std::holds_alternative<std::vector<T>>(column.cells);
  std::vector<T> values(cells->size());
  for (std::size_t row = 0; row < values.size(); ++row) {
    const std::optional<T> value = parse((*cells)[row]);
    if (!value) return false;
    values[row] = *value;
  }
  column.cells = std::move(values);
  return true;
}

}  // namespace

bool to_numbers(TypedColumn& column) {
  return convert_cells<double>(
      column, [](std::string_view cell) { return cell.empty() ? std::nan("") : plain_number(cell); });
}

bool to_integers(TypedColumn& column) {
  return convert_cells<Global>(column, [](std::string_view cell) -> std::optional<Global> {
    Global value = 0;
    const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
    if (error != std::errc() || end != cell.data() + cell.size()) return std::nullopt;
    return value;
  });
}

void append_rows(const TableView& view, TypedTable& table) {
  const bool is_new = table.empty();
  table.resize(view.columns.size());
  for (std::size_t k = 0; k < table.size(); ++k) {
    const auto append = [&]<class T>(const TableView::Cells<T>& cell) {
      using Stored = std::conditional_t<std::is_same_v<T, std::string>, Texts, std::vector<T>>;
      if (is_new) table[k] = {view.columns[k].name, Stored()};
      auto& cells = std::get<Stored>(table[k].cells);
      if constexpr (!std::is_same_v<Stored, Texts>) cells.reserve(cells.size() + view.rows);
      for (std::size_t row = 0; row < view.rows; ++row) cells.push_back(cell(row));
    };
    std::visit(append, view.columns[k].cell);
  }
}

void write_csv(const Communicator& comm, const std::string& path, const TableView& view) {
  std::vector<std::string> header(view.columns.size());
  std::ranges::transform(view.columns, header.begin(), &TableView::Column::name);
  write_csv(comm, path, header, [&](CsvWriter& table) {
    if (!view.is_alike || comm.rank() == 0) add_lines(view, table);
  });
}

TypedTable read_csv(const std::string& path, std::string_view text, const TableView& layout) {
  TypedTable table;
  std::size_t rows = 0;
  RecordParser parser(path, ',', [&](const Record& record) {
    if (table.empty()) {
      for (const std::string_view name : record.fields)
        table.push_back({std::string(unguarded(name)), Texts()});
      return;
    }
    if (record.fields.size() != table.size()) refuse_changed(fmt::format("{}, line {}", path, record.line));
    for (std::size_t k = 0; k < table.size(); ++k)
      std::get<Texts>(table[k].cells).push_back(unguarded(record.fields[k]));
    ++rows;
  });
  if (text.find('\0') != std::string_view::npos) refuse_changed(path);
  parser.feed(text);
  parser.finish();

  TypedTable known;
  append_rows({0, layout.columns}, known);
  // Columns are only ever added at the end, so an older file has the first of them, in their order.
  std::size_t present = 0;
  for (const TypedColumn& column : table) {
    if (std::ranges::count(known, column.name, &TypedColumn::name) == 0 && present > 0) continue;
    if (present == known.size() || column.name != known[present++].name) refuse_changed(path + ", line 1");
  }
  if (present == 0) refuse_changed(path);
  for (const TypedColumn& column : std::span(known).subspan(present))
    table.push_back({column.name, Texts(std::vector<std::string>(rows))});
  for (TypedColumn& column : table) {
    const auto like = std::ranges::find(known, column.name, &TypedColumn::name);
    if (like == known.end()) {
      to_numbers(column);
    } else if (!convert(*like, column)) {
      refuse_changed(fmt::format("{}, column {}", path, in_quotes(column.name)));
    }
  }
  return table;
}

}  // namespace pairfuse
