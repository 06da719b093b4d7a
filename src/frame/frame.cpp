#include "frame/frame.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/buckets.hpp"
#include "base/cells.hpp"
#include "base/names.hpp"
#include "frame/text_numbering.hpp"
#include "pairfuse/error.hpp"
#include "parallel/ownership.hpp"

namespace pairfuse {

DistinctCells distinct_cells(const Texts& cells) {
  TextNumbering numbering;
  std::vector<Local> of_row = numbering.add(cells);
  return {std::move(numbering).texts(), std::move(of_row)};
}

Frame::Frame(Communicator comm, Header header, std::vector<Column> columns, std::size_t rows, Place place)
    : comm_(std::move(comm)),
      header_(std::move(header)),
      columns_(std::move(columns)),
      rows_(rows),
      place_(std::move(place)) {
  bool whole = columns_.size() == header_.names().size();
  for (const auto& [numbers, texts, missing, levels, is_date] : columns_) {
    whole = whole && (!numbers || numbers->size() == rows) && (!texts || texts->size() == rows) &&
            (missing.empty() || missing.size() == rows);
    is_numeric_.push_back(numbers.has_value());
  }
  if (!comm_.all(whole))
    throw InputError(
        fmt::format("{}: each column must have a name, and a cell in every row", header_.source()));
  if (place_) return;
  place_ = [first = Ownership(comm_, rows).first(), header = header_](std::size_t row, std::size_t column) {
    return fmt::format("{}, row {}, column {}", header.source(), first + row + 1,
                       in_quotes(header.names()[column]));
  };
}

bool Frame::is_missing(std::size_t row, std::size_t column) const {
  const auto& [numbers, texts, missing, levels, is_date] = columns_[column];
  return numbers ? std::isnan((*numbers)[row]) : !missing.empty() && missing[row];
}

std::vector<Local> Frame::missing_rows(std::size_t column) const {
  std::vector<Local> rows;
  for (Local row = 0; row < rows_; ++row) {
    if (is_missing(row, column)) rows.push_back(row);
  }
  return rows;
}

std::vector<bool> Frame::lack_any(const std::vector<std::size_t>& columns) const {
  std::vector<bool> lacks(rows_);
  for (const std::size_t column : columns) {
    for (const Local row : missing_rows(column)) lacks[row] = true;
  }
  return lacks;
}

const std::vector<double>& Frame::numbers(std::size_t column) const {
  std::optional<std::vector<double>>& known = columns_[column].numbers;
  if (known) return *known;
  const Texts& cells = texts(column);
  std::vector<double> values(rows_, std::nan(""));
  comm_.together([&] {
    for (std::size_t row = 0; row < rows_; ++row) {
      if (is_missing(row, column)) continue;
      values[row] = plain_number(cells[row]).value_or(std::nan(""));
      if (!std::isfinite(values[row]))
        refuse(row, column, fmt::format("{} is not a number", in_quotes(cells[row])));
    }
  });
  return known.emplace(std::move(values));
}

const Texts& Frame::texts(std::size_t column) const {
  Column& cells = columns_[column];
  if (cells.texts) return *cells.texts;
  if (!cells.numbers) refuse(column, "it holds neither numbers nor texts");
  Texts written;
  for (const double value : *cells.numbers) {
    // Ids and years are whole, and integers are written several times as fast.
    if (std::abs(value) < 0x1p53 && value == std::floor(value)) {
      const fmt::format_int digits(static_cast<std::int64_t>(value));
      written.push_back({digits.data(), digits.size()});
    } else {
      written.push_back(std::isnan(value) ? "" : fmt::format("{}", value));
    }
  }
  return cells.texts.emplace(std::move(written));
}

const DistinctCells& Frame::distinct(std::size_t column) const {
  if (!distinct_.contains(column)) distinct_.emplace(column, distinct_cells(texts(column)));
  return distinct_.at(column);
}

void Frame::keep_rows(const std::vector<Local>& rows) {
  if (rows.size() == rows_) return;
  for (Column& cells : columns_) {
    if (cells.numbers) cells.numbers = take_rows(*cells.numbers, rows);
    if (cells.texts) cells.texts = cells.texts->take(rows);
    if (!cells.missing.empty()) cells.missing = take_rows(cells.missing, rows);
  }
  distinct_.clear();
  rows_ = rows.size();
  place_ = [rows, before = std::move(place_)](std::size_t row, std::size_t column) {
    return before(rows[row], column);
  };
}

void Frame::refuse(std::size_t row, std::size_t column, std::string_view cause) const {
  throw InputError(fmt::format("{}: {}", place_(row, column), cause));
}

void Frame::refuse(std::size_t column, std::string_view cause) const {
  throw InputError(fmt::format("{}, column {}: {}", header_.source(), in_quotes(name(column)), cause));
}

void Frame::refuse_value(std::size_t row, std::size_t column, std::string_view cause) const {
  refuse(row, column, fmt::format("{}, but this is {}", cause, in_quotes(texts(column)[row])));
}

void Frame::require_filled(std::size_t column, std::string_view why) const {
  comm_.together([&] {
    if (const std::vector<Local> rows = missing_rows(column); !rows.empty())
      refuse(rows[0], column, fmt::format("the value is missing; {}", why));
  });
}

}  // namespace pairfuse
