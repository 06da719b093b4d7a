#include "api/column_summary.hpp"

#include <algorithm>
#include <cmath>

namespace pairfuse {

ColumnSummary summarise(const Communicator& comm, const Matrix& matrix) {
  const std::size_t width = matrix.columns();
  const auto for_each_cell = [&](auto visit) {
    for (std::size_t row = 0; row < matrix.rows(); ++row) {
      for (std::size_t k = 0; k < width; ++k) {
        if (!std::isnan(matrix[row][k])) visit(k, matrix[row][k]);
      }
    }
  };
  ColumnSummary summary{std::vector<double>(width), std::vector<double>(width), std::vector<double>(width)};
  for_each_cell([&](std::size_t k, double value) {
    summary.counts[k] += 1;
    summary.means[k] += value;
  });
  comm.sum(summary.counts);
  comm.sum(summary.means);
  for (std::size_t k = 0; k < width; ++k) summary.means[k] /= std::max(summary.counts[k], 1.0);
  std::vector<double> offsets(width);
  for_each_cell([&](std::size_t k, double value) {
    offsets[k] += value - summary.means[k];
    summary.deviations[k] += (value - summary.means[k]) * (value - summary.means[k]);
  });
  comm.sum(offsets);
  comm.sum(summary.deviations);
  for (std::size_t k = 0; k < width; ++k) {
    const double count = std::max(summary.counts[k], 1.0);
    const double variance = summary.deviations[k] / count - std::pow(offsets[k] / count, 2);
    summary.means[k] += offsets[k] / count;
    summary.deviations[k] = variance > std::pow(1e-14 * summary.means[k], 2) ? std::sqrt(variance) : 0;
  }
  return summary;
}

}  // namespace pairfuse
