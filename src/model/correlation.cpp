#include "model/correlation.hpp"

#include <array>
#include <cmath>

#include "base/names.hpp"
#include "model/row_products.hpp"

namespace pairfuse {
namespace {

/// R has the eigenvalue 1 + (n − 1) r along the mean and 1 − r across it.
void whiten_exchangeable(double r, std::size_t count, double* rows, std::size_t width) {
  const auto n = static_cast<double>(count);
  const double across = 1 / std::sqrt(1 - r);
  const double along = 1 / std::sqrt(1 + (n - 1) * r);
  with_size(width, [&](auto columns) {
    auto sums = scratch_row(columns);
    for (std::size_t row = 0; row < count; ++row) add_scaled(sums.data(), 1, rows + row * columns, columns);
    for (double& sum : sums) sum *= (along - across) / n;
    for (std::size_t row = 0; row < count; ++row) {
      for (std::size_t k = 0; k < columns; ++k)
        rows[row * columns + k] = across * rows[row * columns + k] + sums[k];
    }
  });
}

/// An AR(1) series is Markov, so each row's innovation depends on the row before it only.
void whiten_ar1(const WorkingCorrelation& correlation, std::span<const double> times, double* rows,
                std::size_t width) {
  for (std::size_t row = times.size(); row-- > 1;) {
    const double carried = correlation.across(times[row] - times[row - 1]);
    const double scale = 1 / std::sqrt(1 - carried * carried);
    double* values = rows + row * width;
    const double* before = values - width;
    for (std::size_t k = 0; k < width; ++k) values[k] = (values[k] - carried * before[k]) * scale;
  }
}

}  // namespace

WorkingCorrelation::Kind WorkingCorrelation::find(std::string_view name) {
  struct Named {
    std::string_view name;
    Kind kind;
  };
  static constexpr std::array kKinds{Named{"independence", Kind::independence},
                                     Named{"exchangeable", Kind::exchangeable}, Named{"ar1", Kind::ar1}};
  return find_named(kKinds, "--correlation", name).kind;
}

double WorkingCorrelation::across(double gap) const {
  const double size = gap == 1 ? std::abs(value) : std::pow(std::abs(value), gap);
  return value < 0 && std::llround(gap / step) % 2 != 0 ? -size : size;
}

void WorkingCorrelation::whiten(std::span<const double> times, double* rows, std::size_t width) const {
  if (is_identity() || times.size() < 2) return;
  if (kind == Kind::exchangeable) {
    whiten_exchangeable(value, times.size(), rows, width);
  } else {
    whiten_ar1(*this, times, rows, width);
  }
}

void WorkingCorrelation::sum_products(std::span<const double> times, double trust, double* rows,
                                      std::size_t terms, double* products) const {
  // The independent share is a second set of rows, which is not whitened.
  const std::size_t size = times.size() * (terms + 1);
  const std::size_t count = times.size() * (trust < 1 ? 2 : 1);
  for (std::size_t k = 0; trust < 1 && k < size; ++k) {
    rows[size + k] = std::sqrt(1 - trust) * rows[k];
    rows[k] *= std::sqrt(trust);
  }
  whiten(times, rows, terms + 1);
  const auto read = [&](std::size_t row, auto columns, double* values) {
    copy_row(values, rows + row * (columns + 1), columns);
    return RowWeights{1, rows[row * (columns + 1) + columns]};
  };
  sum_row_products(count, terms, read, products);
}

}  // namespace pairfuse
