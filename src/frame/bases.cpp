#include "frame/bases.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "base/vectors.hpp"
#include "parallel/sort.hpp"

namespace pairfuse {
namespace {

/// Collective. Interpolates between order statistics, as R and NumPy do by default.
std::vector<double> quantiles(const Communicator& comm, const std::vector<double>& sorted,
                              std::size_t pieces) {
  const Ownership order(comm, sorted.size());
  const auto divisor = static_cast<Global>(pieces);
  std::vector<double> neighbours;
  for (Global k = 0; k <= divisor; ++k) {
    const Global below = (order.total() - 1) * k / divisor;
    for (const Global place : {below, std::min(below + 1, order.total() - 1)})
      neighbours.push_back(order.owns(place) ? sorted[order.local(place)] : 0);
  }
  comm.sum(neighbours);
  std::vector<double> found;
  for (Global k = 0; k <= divisor; ++k) {
    const double share = static_cast<double>((order.total() - 1) * k % divisor) / static_cast<double>(pieces);
    found.push_back(std::lerp(neighbours[2 * k], neighbours[2 * k + 1], share));
  }
  return found;
}

/// Householder's reflection that leaves `column` zero below the entry `pivot`.
class Reflection {
 public:
  Reflection(std::vector<double> column, std::size_t pivot) : normal_(std::move(column)) {
    std::fill_n(normal_.begin(), pivot, 0);
    normal_[pivot] += (normal_[pivot] < 0 ? -1 : 1) * std::sqrt(along(normal_));
  }

  void apply(std::vector<double>& vector) const {
    add_scaled(vector.data(), -2 * along(vector) / along(normal_), normal_.data(), normal_.size());
  }

 private:
  [[nodiscard]] double along(const std::vector<double>& vector) const {
    return dot(normal_.data(), vector.data(), normal_.size());
  }

  std::vector<double> normal_;
};

}  // namespace

bool has_distinct(const Communicator& comm, const std::vector<double>& values, std::size_t count) {
  std::set<double> seen;
  for (std::size_t k = 0; k < values.size() && seen.size() < count; ++k) seen.insert(values[k]);
  for (const double value : comm.gather_all(std::vector(seen.begin(), seen.end()))) seen.insert(value);
  return seen.size() >= count;
}

Polynomials Polynomials::fit(const Communicator& comm, const std::vector<double>& values,
                             std::size_t degree) {
  const std::size_t rows = values.size();
  Polynomials basis{{}, {std::sqrt(static_cast<double>(comm.count(rows)))}};
  std::vector<double> last(rows);
  std::vector<double> now(rows, 1 / basis.norms[0]);
  for (std::size_t k = 0; k < degree; ++k) {
    // Summing about the last centre keeps the digits of a covariate that lies far from zero.
    const double near = k > 0 ? basis.centres.back() : 0;
    double shift = 0;
    for (std::size_t row = 0; row < rows; ++row) shift += (values[row] - near) * now[row] * now[row];
    const double centre = basis.centres.emplace_back(near + comm.sum(shift));
    for (std::size_t row = 0; row < rows; ++row)
      last[row] = (values[row] - centre) * now[row] - basis.norms[k] * last[row];
    const double norm = basis.norms.emplace_back(std::sqrt(comm.sum(dot(last.data(), last.data(), rows))));
    for (double& value : last) value /= norm;
    std::swap(last, now);
  }
  return basis;
}

void Polynomials::operator()(double x, double* out) const {
  double last = 0;
  double now = 1 / norms[0];
  for (std::size_t k = 0; k < centres.size(); ++k) {
    out[k] = ((x - centres[k]) * now - norms[k] * last) / norms[k + 1];
    last = std::exchange(now, out[k]);
  }
}

std::vector<double> quantile_knots(const Communicator& comm, const std::vector<double>& values,
                                   std::size_t pieces) {
  // Equal values end on one rank.
  std::vector<double> sorted = sort_across_ranks(comm, values);
  std::vector<double> knots = quantiles(comm, sorted, pieces);
  if (std::ranges::adjacent_find(knots) == knots.end()) return knots;
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  return quantiles(comm, sorted, pieces);
}

NaturalSplines::NaturalSplines(const std::vector<double>& knots) : knots_(knots) {
  knots_.insert(knots_.begin(), 3, knots.front());
  knots_.insert(knots_.end(), 3, knots.back());
  // The first B-spline is left out for the intercept. Of the others, the natural splines are the combinations
  // that are orthogonal to the second derivatives at both ends, which are these up to a factor.
  const std::size_t kept = knots.size() + 1;
  const double left_ratio = (knots_[4] - knots.front()) / (knots_[5] - knots.front());
  const double right_ratio = (knots.back() - knots_[kept]) / (knots.back() - knots_[kept - 1]);
  std::vector<double> left{-1 - left_ratio, left_ratio};
  std::vector<double> right{right_ratio, -1 - right_ratio, 1};
  left.resize(kept);
  right.insert(right.begin(), kept - right.size(), 0);
  const Reflection first(left, 0);
  first.apply(right);
  const Reflection second(right, 1);
  weights_.emplace_back(kept - 2);
  for (std::size_t k = 0; k < kept; ++k) {
    std::vector<double> unit(kept);
    unit[k] = 1;
    first.apply(unit);
    second.apply(unit);
    weights_.emplace_back(unit.begin() + 2, unit.end());
  }
}

std::size_t NaturalSplines::b_splines(double x, std::array<double, 4>& values) const {
  const std::size_t last_piece = knots_.size() - 5;
  if (x <= knots_.front()) {
    const double rise = 3 * (x - knots_.front()) / (knots_[4] - knots_.front());
    values = {1 - rise, rise, 0, 0};
    return 0;
  }
  if (x >= knots_.back()) {
    const double rise = 3 * (x - knots_.back()) / (knots_.back() - knots_[last_piece]);
    values = {0, 0, -rise, 1 + rise};
    return last_piece - 3;
  }
  // The recurrence of Cox and de Boor.
  const auto piece = static_cast<std::size_t>(std::ranges::upper_bound(knots_, x) - knots_.begin()) - 1;
  values = {1, 0, 0, 0};
  for (std::size_t degree = 1; degree <= 3; ++degree) {
    double carried = 0;
    for (std::size_t k = 0; k < degree; ++k) {
      const double from = knots_[piece + 1 + k - degree];
      const double to = knots_[piece + 1 + k];
      const double scaled = values[k] / (to - from);
      values[k] = carried + (to - x) * scaled;
      carried = (x - from) * scaled;
    }
    values[degree] = carried;
  }
  return piece - 3;
}

void NaturalSplines::operator()(double x, double* out) const {
  std::array<double, 4> values{};
  const std::size_t first = b_splines(x, values);
  const std::size_t width = weights_[0].size();
  std::fill_n(out, width, 0);
  for (std::size_t k = 0; k < values.size(); ++k)
    add_scaled(out, values[k], weights_[first + k].data(), width);
}

}  // namespace pairfuse
