#include "io/csv/csv_writer.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "io/csv/numbers.hpp"

namespace pairfuse {

CsvWriter& CsvWriter::cells(std::string_view written) {
  if (std::exchange(line_begun_, true)) text_ += ',';
  text_ += written;
  return *this;
}

CsvWriter& CsvWriter::operator<<(std::string_view text) {
  const auto starts_formula = [](char letter) {
    return letter == '=' || letter == '+' || letter == '-' || letter == '@' || letter == '\t' ||
           letter == '\r';
  };
  const auto needs_quotes = [](char letter) {
    return letter == ',' || letter == ';' || letter == '"' || letter == '\r' || letter == '\n' ||
           letter == '\t';
  };
  const std::optional<double> number = text.starts_with('-') ? plain_number(text) : std::nullopt;
  const bool formula = !text.empty() && starts_formula(text[0]) && !(number && std::isfinite(*number));
  if (!formula && std::ranges::none_of(text, needs_quotes)) return cells(text);
  std::string quoted = formula ? "\"'" : "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return cells(quoted + '"');
}

CsvWriter& CsvWriter::operator<<(double number) {
  if (std::isnan(number)) return cells("");
  std::array<char, 32> digits{};
  return cells({digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr});
}

void CsvWriter::end_line() {
  text_ += '\n';
  line_begun_ = false;
  constexpr std::size_t kPiece = 1 << 20;
  if (text_.size() < kPiece) return;
  sink_(text_);
  text_.clear();
}

void write_csv(const Communicator& comm, const std::string& path, const std::vector<std::string>& header,
               const std::function<void(CsvWriter&)>& add_lines) {
  write_in_rank_order(comm, path, [&](const TextSink& sink) {
    CsvWriter table(sink);
    if (comm.rank() == 0) {
      for (const std::string& name : header) table << name;
      table.end_line();
    }
    add_lines(table);
    sink(table.text());
  });
}

}  // namespace pairfuse
