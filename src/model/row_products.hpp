#pragma once

#include "base/vectors.hpp"

namespace pairfuse {

/// What a row counts for in the products of its terms with each other, and in their scores.
struct RowWeights {
  double information;
  double score;
};

/// Sets a row of `products` per term: its sums of products with all terms, and then its score.
/// `read(row, terms, values)` sets a row's values and returns its weights.
template <class Read>
void sum_row_products(std::size_t rows, std::size_t term_count, Read read, double* products) {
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
