#include "api/column_summary.hpp"

#include <algorithm>
#include <cmath>

#include "base/vectors.hpp"
#include "model/dense.hpp"

namespace pairfuse {

ColumnSummary summarise(const Communicator& comm, const Matrix& matrix) {
  // A deviation below this share of the mean is the rounding of a constant.
  constexpr double kRounding = 1e-14;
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
    summary.deviations[k] = variance > std::pow(kRounding * summary.means[k], 2) ? std::sqrt(variance) : 0;
  }
  return summary;
}

std::optional<std::size_t> first_collinear(const Communicator& comm,
                                           std::initializer_list<const Matrix*> matrices,
                                           const std::vector<double>& centres) {
  const std::size_t width = centres.size();
  std::vector<double> gram(width * width);
  std::vector<double> centred(width);
  for (std::size_t row = 0; row < (*matrices.begin())->rows(); ++row) {
    double* next = centred.data();
    for (const Matrix* matrix : matrices) next = std::copy_n((*matrix)[row], matrix->columns(), next);
    add_scaled(centred.data(), -1, centres.data(), width);
    for (std::size_t k = 0; k < width; ++k) add_scaled(&gram[k * width], centred[k], centred.data(), width);
  }
  comm.sum(gram);
  std::vector<double> diagonal(width);
  for (std::size_t k = 0; k < width; ++k) diagonal[k] = gram[k * width + k];
  const std::vector<std::size_t> dependent = dependent_columns(gram, diagonal);
  return dependent.empty() ? std::nullopt : std::optional(dependent[0]);
}

}  // namespace pairfuse
