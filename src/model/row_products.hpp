#pragma once

#include <algorithm>
#include <utility>

#include "base/products.hpp"
#include "base/vectors.hpp"

namespace pairfuse {

/// `dot` with four sums, which do not wait for each other. On a unit's few rows, which have just been
/// written, it is faster than a call of `multiply_rows`.
inline double long_dot(const double* a, const double* b, std::size_t size) {
  std::array<double, 4> sums{};
  std::size_t k = 0;
  for (; k + sums.size() <= size; k += sums.size()) {
    for (std::size_t lane = 0; lane < sums.size(); ++lane) sums[lane] += a[k + lane] * b[k + lane];
  }
  return (sums[0] + sums[2]) + (sums[1] + sums[3]) + dot(a + k, b + k, size - k);
}

/// What a row counts for in the products of its terms with each other, and in their scores.
struct RowWeights {
  double information;
  double score;
};

/// From this many terms on, a matrix product is faster than loops.
inline constexpr std::size_t kManyTerms = 8;

/// `sum_row_products` as products of matrices, each over as many rows as stay in the cache.
template <class Read>
void sum_wide_row_products(std::size_t rows, std::size_t terms, Read read, double* products) {
  constexpr std::size_t kCachedRows = 64;
  const std::size_t most = std::min(rows, kCachedRows);
  // A row's weighted values, and then its weight in the scores.
  std::vector<double> weighted(most * (terms + 1));
  std::vector<double> columns(terms * most);
  std::vector<double> part(rows > most ? terms * (terms + 1) : 0);
  for (std::size_t first = 0; first == 0 || first < rows; first += std::max<std::size_t>(most, 1)) {
    const std::size_t count = std::min(most, rows - first);
    for (std::size_t row = 0; row < count; ++row) {
      double* values = &weighted[row * (terms + 1)];
      const RowWeights weights = read(first + row, terms, values);
      for (std::size_t a = 0; a < terms; ++a)
        columns[a * count + row] = std::exchange(values[a], values[a] * weights.information);
      values[terms] = weights.score;
    }
    combine_rows(columns.data(), terms, {weighted.data(), count, terms + 1}, nullptr,
                 first == 0 ? products : part.data());
    if (first > 0) add_scaled(products, 1, part.data(), part.size());
  }
}

/// Sets a row of `products` per term: its sums of products with all terms, and then its score.
/// `read(row, terms, values)` sets a row's values and returns its weights.
template <class Read>
void sum_row_products(std::size_t rows, std::size_t term_count, Read read, double* products) {
  if (term_count >= kManyTerms) return sum_wide_row_products(rows, term_count, read, products);
  with_size(term_count, [&](auto terms) {
    auto values = scratch_row(terms);
    auto scores = scratch_row(terms);
    auto sums = scratch_row(squared(terms));
    for (std::size_t row = 0; row < rows; ++row) {
      const RowWeights weights = read(row, terms, values.data());
      add_scaled(scores.data(), weights.score, values.data(), terms);
      for (std::size_t a = 0; a < terms; ++a)
        add_scaled(&sums[a * terms], weights.information * values[a], values.data(), terms);
    }
    for (std::size_t a = 0; a < terms; ++a) {
      copy_row(products + a * (terms + 1), &sums[a * terms], terms);
      products[a * (terms + 1) + terms] = scores[a];
    }
  });
}

}  // namespace pairfuse
