#include "frame/matrices.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "pairfuse/error.hpp"
#include "parallel/memory.hpp"

namespace pairfuse {

Matrix zeros_if_room(const Frame& frame, std::size_t rows, std::size_t columns) {
  const Communicator& comm = frame.comm();
  constexpr double kGibibyte = 1 << 30;
  const Global all_rows = comm.count(rows);
  const double needed = sizeof(double) * static_cast<double>(all_rows) * static_cast<double>(columns);
  if (const double present = total_memory(comm); needed > present) {
    throw InputError(fmt::format("{}: {} rows of {} numbers need {:.1f} GiB, but this job has {:.1f} GiB",
                                 frame.header().source(), all_rows, columns, needed / kGibibyte,
                                 present / kGibibyte));
  }
  Matrix zeros;
  comm.together([&] { zeros = Matrix(rows, columns); });
  return zeros;
}

void set_columns(Matrix& matrix, const std::vector<std::pair<std::size_t, const double*>>& columns) {
  // A few rows at a time, so that they stay in the cache.
  constexpr std::size_t kRows = 128;
  for (std::size_t first = 0; first < matrix.rows(); first += kRows) {
    const std::size_t end = std::min(first + kRows, matrix.rows());
    for (const auto& [position, values] : columns) {
      for (std::size_t row = first; row < end; ++row) matrix[row][position] = values[row];
    }
  }
}

std::pair<double, double> extremes(const Communicator& comm, const std::vector<double>& values) {
  constexpr double kNone = std::numeric_limits<double>::infinity();
  if (values.empty()) return {comm.min(kNone), comm.max(-kNone)};
  const auto [least, most] = std::ranges::minmax(values);
  return {comm.min(least), comm.max(most)};
}

}  // namespace pairfuse
