#include "select/shapes/ellipse_search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/numbering.hpp"
#include "base/random.hpp"
#include "base/vectors.hpp"

namespace pairfuse {
namespace {

/// So many of the most promising splits, and of the merges, are tried from each mixture.
constexpr std::size_t kMovesTried = 2;

struct Split {
  double gain = -std::numeric_limits<double>::infinity();
  std::vector<Local> leaving;
};

/// The cut across one direction that raises the likelihood of the points and their labels most, with a normal
/// distribution on either side.
Split split_along(const Matrix& points, const std::vector<Local>& members,
                  const std::vector<double>& direction) {
  std::vector<std::pair<double, Local>> places;
  double total = 0;
  for (const Local member : members) {
    total += places.emplace_back(dot(points[member], direction.data(), direction.size()), member).first;
  }
  std::ranges::sort(places);
  const auto count = static_cast<double>(places.size());
  double squares = 0;
  for (auto& [place, member] : places) place -= total / count, squares += place * place;
  Split best;
  std::size_t cut = 0;
  double sum = 0;
  // A few points at one end are a tail, which the mixture has another account of.
  constexpr std::size_t kPointsPerTailPoint = 10;
  // Keeps the logarithm finite where the two sides are two values.
  constexpr double kLeastWithin = 1e-12;
  const std::size_t margin = std::max<std::size_t>(places.size() / kPointsPerTailPoint, 1);
  for (std::size_t left = 1; left + margin <= places.size() && squares > 0; ++left) {
    sum += places[left - 1].first;
    if (left < margin) continue;
    const double share = static_cast<double>(left) / count;
    const double within = std::max(1 - sum * sum / (count * share * (1 - share) * squares), kLeastWithin);
    const double gain =
        count * (share * std::log(share) + (1 - share) * std::log(1 - share) - std::log(within) / 2);
    if (gain > best.gain) best.gain = gain, cut = left;
  }
  for (std::size_t k = 0; k < cut; ++k) best.leaving.push_back(places[k].second);
  return best;
}

/// The best cut across a cluster's longest axis, or across one of the coordinates.
Split best_split(const Matrix& points, const std::vector<Local>& members, const double* centre) {
  constexpr int kPowerSteps = 8;
  const std::size_t p = points.columns();
  std::vector<double> axis(p);
  Random random(0, members.size());
  for (double& entry : axis) entry = random.normal();
  std::vector<double> away(p);
  for (int step = 0; step < kPowerSteps; ++step) {
    std::vector<double> next(p);
    for (const Local member : members) {
      for (std::size_t k = 0; k < p; ++k) away[k] = points[member][k] - centre[k];
      add_scaled(next.data(), dot(away.data(), axis.data(), p), away.data(), p);
    }
    const double length = std::sqrt(dot(next.data(), next.data(), p));
    for (std::size_t k = 0; k < p && length > 0; ++k) axis[k] = next[k] / length;
  }
  Split best = split_along(points, members, axis);
  for (std::size_t k = 0; k < p; ++k) {
    axis.assign(p, 0);
    axis[k] = 1;
    Split other = split_along(points, members, axis);
    // Along any direction of a normal cloud a cut loses 0.19 a point, so only a gain speaks against the axis.
    if (other.gain > std::max(best.gain, 0.0)) best = std::move(other);
  }
  return best;
}

}  // namespace

bool EllipseSearch::offer(const std::vector<Local>& labels) {
  Numbering numbering;
  std::vector<Local> start(labels.size());
  std::uint64_t hash = 0;
  for (std::size_t point = 0; point < labels.size(); ++point)
    hash = scramble(hash + (start[point] = labels[point] == kNoLocal ? kNoLocal : numbering(labels[point])));
  const std::size_t count = numbering.keys().size();
  if (count == 0 || !tried_.insert(hash).second) return false;
  const auto known = fits_.find(count);
  // A gain of less than 1 is the same optimum again.
  const double to_beat =
      known == fits_.end() ? std::numeric_limits<double>::infinity() : known->second.criterion - 1;
  std::optional<EllipseFit> fit = fit_ellipses(cloud_, start, count, to_beat);
  if (fit) fit->criterion += penalty_(fit->labels);
  if (!fit || fit->criterion >= to_beat) return false;
  std::vector<std::size_t> sizes(count);
  for (const Local label : fit->labels) ++sizes[label];
  if (count > 1 && std::ranges::min(sizes) < least_size_) return false;
  fits_.insert_or_assign(count, std::move(*fit));
  return true;
}

void EllipseSearch::offer_k_means(std::size_t count, std::uint64_t seed) {
  constexpr int kSteps = 10;
  const Matrix& points = cloud_.points;
  const std::size_t p = points.columns();
  std::vector<Local> labels(points.rows());
  std::vector<double> squares(points.rows(), std::numeric_limits<double>::infinity());
  const auto offer_centre = [&](Local cluster, const double* centre) {
    with_size(p, [&](auto size) {
      for (std::size_t point = 0; point < labels.size(); ++point) {
        const double found = squared_distance(points[point], centre, size);
        if (found < squares[point]) squares[point] = found, labels[point] = cluster;
      }
    });
  };
  Random random(seed, count);
  offer_centre(0, points[random.below(labels.size())]);
  std::vector<double> running(labels.size());
  for (Local cluster = 1; cluster < count; ++cluster) {
    std::partial_sum(squares.begin(), squares.end(), running.begin());
    offer_centre(
        cluster,
        points[std::ranges::lower_bound(running, random.uniform() * running.back()) - running.begin()]);
  }
  for (int step = 0; step < kSteps; ++step) {
    Matrix sums(count, p + 1);
    for (std::size_t point = 0; point < labels.size(); ++point) {
      add_scaled(sums[labels[point]], 1, points[point], p);
      ++sums[labels[point]][p];
    }
    std::ranges::fill(squares, std::numeric_limits<double>::infinity());
    for (Local cluster = 0; cluster < count; ++cluster) {
      for (std::size_t k = 0; k < p; ++k) sums[cluster][k] /= sums[cluster][p];
      if (sums[cluster][p] > 0) offer_centre(cluster, sums[cluster]);
    }
  }
  offer(labels);
}

const EllipseFit* EllipseSearch::best() const {
  const auto found =
      std::ranges::min_element(fits_, {}, [](const auto& entry) { return entry.second.criterion; });
  return found == fits_.end() ? nullptr : &found->second;
}

void EllipseSearch::offer_splits(std::size_t count) {
  if (!fits_.contains(count)) return;
  const EllipseFit& fit = fits_.at(count);
  std::vector<std::vector<Local>> members(count);
  for (Local point = 0; point < fit.labels.size(); ++point) members[fit.labels[point]].push_back(point);
  std::vector<Split> splits;
  for (std::size_t cluster = 0; cluster < count; ++cluster) {
    if (members[cluster].size() >= 2 * least_size_)
      splits.push_back(best_split(cloud_.points, members[cluster], fit.mixture.centres[cluster]));
  }
  std::ranges::stable_sort(splits, std::greater<>(), &Split::gain);
  // All splits that pay by themselves are also made at once.
  const double penalty = cloud_.parameter_cost * static_cast<double>(cloud_.points.columns() + 1) / 2;
  std::vector<Local> all = fit.labels;
  for (std::size_t k = 0; k < splits.size(); ++k) {
    for (const Local point : splits[k].leaving)
      all[point] = splits[k].gain > penalty ? count + k : all[point];
    if (k >= kMovesTried) continue;
    std::vector<Local> labels = fit.labels;
    for (const Local point : splits[k].leaving) labels[point] = static_cast<Local>(count);
    offer(labels);
  }
  if (splits.size() > 1 && splits[1].gain > penalty) offer(all);
}

void EllipseSearch::offer_merges(std::size_t count) {
  if (count == 1 || !fits_.contains(count)) return;
  const EllipseFit& fit = fits_.at(count);
  const auto offer_moved = [&](Local from, Local to) {
    std::vector<Local> labels = fit.labels;
    std::ranges::replace(labels, from, to);
    offer(labels);
  };
  std::vector<Local> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater<>(),
                           [&](Local cluster) { return fit.overlaps[cluster].first; });
  for (std::size_t k = 0; k < kMovesTried; ++k) offer_moved(order[k], fit.overlaps[order[k]].second);
  // The flattest cluster may be tails or background.
  const std::vector<double>& heights = fit.mixture.log_heights;
  offer_moved(static_cast<Local>(std::ranges::min_element(heights) - heights.begin()), kNoLocal);
}

void EllipseSearch::split_and_merge() {
  for (double last = std::numeric_limits<double>::infinity();
       best() != nullptr && best()->criterion < last;) {
    last = best()->criterion;
    const std::size_t count = best()->mixture.size();
    offer_splits(count);
    if (best()->criterion == last) offer_merges(count);
    if (best()->criterion == last) offer_merges(count + 1);
    if (best()->criterion == last) offer_splits(count + 1);
  }
}

void EllipseSearch::exchange(std::size_t count) {
  for (double last = std::numeric_limits<double>::infinity();
       fits_.contains(count) && fits_.at(count).criterion < last;) {
    last = fits_.at(count).criterion;
    offer_splits(count);
    offer_merges(count + 1);
    offer_merges(count);
    offer_splits(count - 1);
  }
}

}  // namespace pairfuse
