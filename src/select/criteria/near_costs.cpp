#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/buckets.hpp"
#include "base/matrix_rows.hpp"
#include "model/forms.hpp"
#include "select/criteria/reassignment.hpp"

/// The part of `Reassigner` that prices each unit in the clusters near its own.
namespace pairfuse {
namespace {

/// Bounds the memory of a table of costs.
constexpr std::size_t kTableUnits = 1024;

}  // namespace

std::size_t Reassigner::Costs::runner_up() const {
  std::size_t best = own == 0 ? 1 : 0;
  for (std::size_t k = best + 1; k < clusters.size(); ++k)
    best = k != own && values[k] < values[best] ? k : best;
  return best;
}

std::vector<Local> Reassigner::nearest(const Matrix& centres, std::size_t most) const {
  const std::size_t count = centres.rows();
  std::vector<Global> lists(count * most);
  with_form(model_.shape(), [&](const auto& form) {
    Matrix products(count, form.p);
    for (Local k = 0; k < count; ++k) form.multiply(metric_.data(), centres[k], products[k]);
    std::vector<std::pair<double, Local>> others(count);
    // The work grows as the square of the count, so the ranks share it.
    for (std::size_t own = comm().rank(); own < count; own += comm().size()) {
      for (Local other = 0; other < count; ++other) {
        double distance = 0;
        for (std::size_t k = 0; k < form.p; ++k)
          distance += (centres[other][k] - centres[own][k]) * (products[other][k] - products[own][k]);
        others[other] = {other == own ? -1 : std::abs(distance), other};
      }
      const auto end = others.begin() + static_cast<std::ptrdiff_t>(most);
      std::ranges::nth_element(others, end);
      std::sort(others.begin(), end);
      for (std::size_t k = 0; k < most; ++k) lists[own * most + k] = others[k].second;
    }
  });
  comm().sum(lists);
  return {lists.begin(), lists.end()};
}

void Reassigner::for_quadratic_costs(const Labelling& state,
                                     const std::function<void(const Costs&)>& visit) const {
  const std::size_t width = std::min(neighbours_, state.count());
  const std::vector<Local> near = nearest(state.centres, width);
  std::vector<double> values(width);
  with_form(model_.shape(), [&](const auto& form) {
    auto gradient = scratch_row(form.p);
    auto move = scratch_row(form.p);
    auto product = scratch_row(form.p);
    for (Local unit = 0; unit < model_.units(); ++unit) {
      const std::span<const Local> clusters(&near[state.labels[unit] * width], width);
      const double* own = state.centres[clusters[0]];
      node_gradient(form, units_, unit, own, state.shared, gradient.data());
      for (std::size_t other = 1; other < width; ++other) {
        for (std::size_t k = 0; k < form.p; ++k) move[k] = state.centres[clusters[other]][k] - own[k];
        form.multiply(units_.curvature(unit), move.data(), product.data());
        values[other] =
            dot(gradient.data(), move.data(), form.p) + dot(product.data(), move.data(), form.p) / 2;
      }
      visit({unit, clusters, values.data(), 0});
    }
  });
}

void Reassigner::for_costs(const Labelling& state, const std::function<void(const Costs&)>& visit) const {
  if (model_.is_quadratic()) return for_quadratic_costs(state, visit);
  // If every cluster is near, the units keep their order, in which a table is fastest.
  const bool takes_all = state.count() <= neighbours_;
  const std::size_t lists = takes_all ? 1 : state.count();
  const Buckets members(model_.units(), lists,
                        [&](std::size_t unit) { return takes_all ? 0 : state.labels[unit]; });
  const std::size_t width = std::min(neighbours_, state.count());
  std::vector<Local> near = takes_all ? std::vector<Local>(width) : nearest(state.centres, width);
  if (takes_all) std::iota(near.begin(), near.end(), 0);
  for (Local list = 0; list < lists; ++list) {
    const std::span<const Local> listed = members[list];
    const std::span<const Local> clusters(&near[list * width], width);
    const Matrix centres = rows_of(state.centres, clusters);
    for (std::size_t first = 0; first < listed.size(); first += kTableUnits) {
      const std::span<const Local> part = listed.subspan(first, std::min(kTableUnits, listed.size() - first));
      Matrix table = model_.loss_table({part.begin(), part.end()}, centres, state.shared);
      for (std::size_t k = 0; k < clusters.size() && model_.has_ridge(); ++k) {
        const double ridge = model_.ridge_term(centres[k]);
        for (std::size_t row = 0; row < part.size(); ++row) table[row][k] += ridge;
      }
      for (std::size_t row = 0; row < part.size(); ++row)
        visit({part[row], clusters, table[row], takes_all ? state.labels[part[row]] : 0});
    }
  }
}

}  // namespace pairfuse
