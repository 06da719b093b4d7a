#include "api/shares.hpp"

#include <algorithm>

#include "base/rows.hpp"

namespace pairfuse {
namespace {

// Each of these moves the entries from `first` on out of a field.

template <class T>
std::vector<T> split_off(std::vector<T>& values, std::size_t first) {
  first = std::min(first, values.size());
  std::vector<T> tail(values.begin() + first, values.end());
  values.resize(first);
  return tail;
}

template <class T>
std::optional<T> split_off(std::optional<T>& values, std::size_t first) {
  return values ? std::optional(split_off(*values, first)) : std::nullopt;
}

Matrix split_off(Matrix& matrix, std::size_t first) {
  const std::size_t columns = matrix.columns();
  first = std::min(first, matrix.rows());
  Matrix tail(matrix.rows() - first, columns, split_off(matrix.values(), first * columns));
  matrix = Matrix(first, columns, std::move(matrix.values()));
  return tail;
}

Rows split_off(Rows& rows, std::size_t first_unit) {
  Rows tail;
  const std::size_t first_row = rows.first(first_unit);
  for (const auto field : kMatrixFields) tail.*field = split_off(rows.*field, first_row);
  for (const auto field : kColumnFields) tail.*field = split_off(rows.*field, first_row);
  if (rows.starts.empty()) return tail;
  tail.starts = split_off(rows.starts, first_unit);
  for (std::size_t& start : tail.starts) start -= first_row;
  rows.starts.push_back(first_row);
  return tail;
}

template <class T>
void append(std::vector<T>& whole, std::vector<T>& share) {
  whole.insert(whole.end(), share.begin(), share.end());
  release(share);
}

void append(Matrix& whole, Matrix& share) {
  append(whole.values(), share.values());
  whole = Matrix(whole.rows() + share.rows(), std::max(whole.columns(), share.columns()),
                 std::move(whole.values()));
}

void append(Clustering& whole, Clustering& share) {
  append(whole.labels, share.labels);
  append(whole.coefficients, share.coefficients);
}

void append(Selection& whole, Selection& share) {
  append(whole.evidence.probabilities, share.evidence.probabilities);
  append(whole.evidence.memberships, share.evidence.memberships);
  append(whole.estimate, share.estimate);
  append(whole.unit_coefficients, share.unit_coefficients);
  append(whole.unit_intercepts, share.unit_intercepts);
  append(whole.flags, share.flags);
  append(whole.sizes, share.sizes);
  append(whole.std_errors, share.std_errors);
  append(whole.error_kinds, share.error_kinds);
  append(whole.inferences, share.inferences);
  append(whole.steadied, share.steadied);
}

}  // namespace

std::vector<Problem> split_problem(Problem whole, int ranks) {
  const std::size_t units = whole.rows.units();
  const std::size_t edges = whole.edges ? whole.edges->size() : 0;
  std::vector<Problem> shares(ranks);
  for (int rank = ranks - 1; rank > 0; --rank) {
    const std::size_t first = units * rank / ranks;
    shares[rank] = {.rows = split_off(whole.rows, first),
                    .y_names = whole.y_names,
                    .x_names = whole.x_names,
                    .z_names = whole.z_names,
                    .coordinates = split_off(whole.coordinates, first),
                    .on_sphere = whole.on_sphere,
                    .edges = split_off(whole.edges, edges * rank / ranks),
                    .groups = split_off(whole.groups, first),
                    .truth = split_off(whole.truth, first),
                    .membership = split_off(whole.membership, first),
                    .membership_names = whole.membership_names,
                    .totals = split_off(whole.totals, first)};
  }
  // A copy, unlike a move, leaves behind the memory that the other shares had.
  shares[0] = whole;
  return shares;
}

Result join_results(std::vector<Result> shares) {
  Result whole = std::move(shares[0]);
  for (Result& share : std::span(shares).subspan(1)) {
    append(whole.graph, share.graph);
    for (std::size_t k = 0; k < whole.fits.size(); ++k)
      append(whole.fits[k].estimate, share.fits[k].estimate);
    append(whole.selected, share.selected);
    append(whole.tree, share.tree);
    append(whole.baseline_labels, share.baseline_labels);
    append(whole.places, share.places);
    append(whole.chain_positions, share.chain_positions);
    append(whole.times, share.times);
  }
  return whole;
}

}  // namespace pairfuse
