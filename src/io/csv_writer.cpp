#include "io/csv_writer.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/files.hpp"
#include "io/numbers.hpp"
#include "pairfuse/error.hpp"
#include "parallel/ownership.hpp"

namespace pairfuse {
namespace {

bool write_part(const std::string& path, std::string_view text, Global offset) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  if (file < 0) return false;
  const bool written = write_at(file, std::as_bytes(std::span(text)), offset);
  return close(file) == 0 && written;
}

}  // namespace

void write_in_rank_order(const Communicator& comm, const std::string& path, std::string_view text) {
  const Ownership bytes(comm, text.size());
  comm.together([&] {
    if (text.empty() && comm.rank() > 0) return;
    if (!write_part(path, text, bytes.first()))
      throw Error(fmt::format("{}: {}", path, std::strerror(errno)));
  });
}

CsvWriter::CsvWriter(const Communicator& comm, const std::vector<std::string>& header) {
  if (comm.rank() != 0) return;
  for (const std::string& name : header) *this << name;
  end_line();
}

CsvWriter& CsvWriter::cells(std::string_view written) {
  if (std::exchange(line_begun_, true)) text_ += ',';
  text_ += written;
  return *this;
}

CsvWriter& CsvWriter::operator<<(std::string_view text) {
  const std::optional<double> number = text.starts_with('-') ? plain_number(text) : std::nullopt;
  const bool formula = text.find_first_of("=+-@\t\r") == 0 && !(number && std::isfinite(*number));
  if (!formula && text.find_first_of(",;\"\r\n\t") == std::string_view::npos) return cells(text);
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
}

}  // namespace pairfuse
