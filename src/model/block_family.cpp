#include "model/block_family.hpp"

#include <algorithm>

#include "base/vectors.hpp"

namespace pairfuse {
namespace {

/// Calls `visit(unit, start)` for each unit that has rows.
template <class Visit>
void for_each_unit(const FamilyRows& rows, Visit visit) {
  for (std::size_t unit = rows.first_unit; unit < rows.end_unit; ++unit) {
    const std::size_t start = rows.start(unit);
    const std::size_t count = rows.start(unit + 1) - start;
    if (count == 0) continue;
    visit(FamilyRows{rows.data, unit, unit + 1, rows.first + start, count,
                     rows.eta == nullptr ? nullptr : rows.eta + start, rows.y + start, rows.weights + start,
                     rows.saturated + start, rows.parameters, rows.wants_exact_curvature},
          start);
  }
}

LossTraits coupled(LossTraits traits) {
  traits.couples_rows = true;
  return traits;
}

}  // namespace

BlockFamily::BlockFamily(LossTraits traits) : Family(coupled(traits)) {}

void BlockFamily::losses(const FamilyRows& rows, double* loss) const {
  for_each_unit(rows, [&](const FamilyRows& unit, std::size_t start) { evaluate(unit, {loss + start}); });
}

void BlockFamily::moments(const FamilyRows& rows, double* residual, double* variance) const {
  for_each_unit(rows, [&](const FamilyRows& unit, std::size_t start) {
    evaluate(unit, {nullptr, residual + start, variance + start});
  });
}

double BlockFamily::constants(const FamilyRows& rows, double* saturated) const {
  double sum = 0;
  for_each_unit(rows, [&](const FamilyRows& unit, std::size_t start) {
    sum += unit_constants(unit, saturated + start);
  });
  return sum;
}

std::optional<double> BlockFamily::dual_gap(const FamilyRows& rows, const double* /*variance*/,
                                            const double* move) const {
  // The dual point multiplies each outcome's probability by 1 + δ, where δ is its move less the mean move.
  // While no δ is below −1, Kullback and Leibler's divergence is at most χ², which is move' H move.
  std::vector<double> work(3 * rows.count);
  std::optional<double> gap = 0;
  for_each_unit(rows, [&](const FamilyRows& unit, std::size_t start) {
    const auto [least, most] = std::ranges::minmax(std::span(move + start, unit.count));
    if (!(draws(unit) * (most - least) <= 1)) gap.reset();
    if (!gap) return;
    const std::span<double> centred(work.data(), unit.count);
    double* product = &work[rows.count];
    for (std::size_t row = 0; row < unit.count; ++row) centred[row] = move[start + row] - least;
    evaluate(unit, {.residual = &work[2 * rows.count], .directions = centred, .products = product});
    *gap += std::max(dot(centred.data(), product, unit.count), 0.0);
  });
  return gap;
}

void BlockFamily::clear(const FamilyRows& unit, const UnitValues& out) {
  for (double* values : {out.loss, out.residual, out.variance}) {
    if (values != nullptr) std::fill_n(values, unit.count, 0);
  }
  std::fill_n(out.products, out.directions.size(), 0);
}

}  // namespace pairfuse
