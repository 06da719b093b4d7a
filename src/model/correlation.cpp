#include "model/correlation.hpp"

#include <array>
#include <cmath>

#include "base/names.hpp"
#include "base/vectors.hpp"

namespace pairfuse {
namespace {

double power(double value, double gap) { return gap == 1 ? value : std::pow(value, gap); }

/// R has the eigenvalue 1 + (n − 1) r along the mean and 1 − r across it.
void whiten_exchangeable(double r, std::size_t count, double* rows, std::size_t width) {
  const auto n = static_cast<double>(count);
  const double across = 1 / std::sqrt(1 - r);
  const double along = 1 / std::sqrt(1 + (n - 1) * r);
  for (std::size_t k = 0; k < width; ++k) {
    double sum = 0;
    for (std::size_t row = 0; row < count; ++row) sum += rows[row * width + k];
    const double shift = (along - across) * sum / n;
    for (std::size_t row = 0; row < count; ++row)
      rows[row * width + k] = across * rows[row * width + k] + shift;
  }
}

/// An AR(1) series is Markov, so each row's innovation depends on the row before it only.
void whiten_ar1(double r, std::span<const double> times, double* rows, std::size_t width) {
  for (std::size_t row = times.size(); row-- > 1;) {
    const double carried = power(r, times[row] - times[row - 1]);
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

void WorkingCorrelation::whiten(std::span<const double> times, double* rows, std::size_t width) const {
  if (is_identity() || times.size() < 2) return;
  if (kind == Kind::exchangeable) {
    whiten_exchangeable(value, times.size(), rows, width);
  } else {
    whiten_ar1(value, times, rows, width);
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
  with_size(terms, [&](auto columns) {
    const std::size_t width = columns + 1;
    for (std::size_t a = 0; a < columns; ++a) {
      auto sums = scratch_row(columns);
      double score = 0;
      for (std::size_t row = 0; row < count; ++row) {
        const double* values = rows + row * width;
        add_scaled(sums.data(), values[a], values, columns);
        score += values[a] * values[columns];
      }
      copy_row(products + a * width, sums.data(), columns);
      products[a * width + columns] = score;
    }
  });
}

}  // namespace pairfuse
