#include "select/regions/chain.hpp"

#include <cmath>

#include "parallel/stop.hpp"

namespace pairfuse {
namespace {

constexpr double kImpossible = -std::numeric_limits<double>::infinity();

/// Gains that differ by less than this share of the whole deviance are equal.
constexpr double kRounding = 1e-12;

constexpr std::size_t kPiecesPerStopCheck = 64;

/// The first block of each segment, and the number of blocks.
using Starts = std::vector<Local>;

Starts starts_of(const Labels& labels) { return run_starts(labels.of_block, labels.count); }

Labels labels_of(const Starts& starts) {
  Labels labels{{}, starts.size() - 1};
  for (Local segment = 0; segment < labels.count; ++segment)
    labels.of_block.resize(starts[segment + 1], segment);
  return labels;
}

double gain_of(const Blocks& blocks, const double* record) {
  return blocks.shortfall(record) > 0 ? kImpossible : blocks.form.gain(record);
}

/// The gain of two segments from `first` to `end`, for each block after `first` that the second may start at.
std::vector<double> split_gains(const Blocks& blocks, Local first, Local end) {
  std::vector<double> gains(end - first - 1);
  std::vector<double> left(blocks.form.width());
  std::vector<double> right(left.size());
  for (std::size_t k = 0; k < gains.size(); ++k) {
    add_scaled(left.data(), 1, blocks.records[first + k], left.size());
    add_scaled(right.data(), 1, blocks.records[end - 1 - k], right.size());
    gains[k] += gain_of(blocks, left.data());
    gains[gains.size() - 1 - k] += gain_of(blocks, right.data());
  }
  return gains;
}

/// The best segments made of whole pieces, among those whose kth break lies within `band` breaks of the kth
/// of `near`. That keeps the work linear in the number of segments. Both are in pieces.
std::optional<Starts> best_within(const Blocks& blocks, const Matrix& pieces, const Starts& near,
                                  std::size_t band) {
  const std::size_t count = near.size() - 1;
  // The numbers of segments that may end where piece j starts.
  std::vector<std::size_t> fewest(pieces.rows() + 1);
  std::vector<std::size_t> most(pieces.rows() + 1);
  for (std::size_t j = 1, segment = 0; j < pieces.rows(); ++j) {
    if (near[segment + 1] == j) ++segment;
    fewest[j] = std::max(segment + 1, band + 1) - band;
    most[j] = std::min(segment + band, count - 1);
  }
  fewest.back() = most.back() = count;
  const std::size_t width = std::min(2 * band, count);
  std::vector<double> best(fewest.size() * width, kImpossible);
  std::vector<Local> previous(best.size());
  const auto cell = [&](std::size_t j, std::size_t segments) { return j * width + segments - fewest[j]; };
  best[0] = 0;
  std::vector<double> record(pieces.columns());
  for (std::size_t j = 1; j <= pieces.rows(); ++j) {
    if (j % kPiecesPerStopCheck == 0) heed_stop();
    std::ranges::fill(record, 0);
    for (std::size_t i = j; i-- > 0;) {
      if (most[i] + 1 < fewest[j]) break;
      add_scaled(record.data(), 1, pieces[i], record.size());
      const std::size_t first = std::max(fewest[j], fewest[i] + 1);
      const std::size_t last = std::min(most[j], most[i] + 1);
      if (first > last) continue;
      const double gain = gain_of(blocks, record.data());
      for (std::size_t segments = first; segments <= last; ++segments) {
        if (const double total = best[cell(i, segments - 1)] + gain; total > best[cell(j, segments)]) {
          best[cell(j, segments)] = total;
          previous[cell(j, segments)] = static_cast<Local>(i);
        }
      }
    }
  }
  if (best[cell(pieces.rows(), count)] == kImpossible) return std::nullopt;
  Starts starts(count + 1, static_cast<Local>(pieces.rows()));
  for (std::size_t k = count; k > 0; --k) starts[k - 1] = previous[cell(starts[k], k)];
  return starts;
}

/// Segments that keep the floors, if any do: all but the last are as short as they may be.
std::optional<Labels> shortest_segments(const Blocks& blocks, std::size_t count) {
  Starts starts{0};
  std::vector<double> record(blocks.form.width());
  for (Local block = 0; block < blocks.size(); ++block) {
    add_scaled(record.data(), 1, blocks.records[block], record.size());
    if (blocks.shortfall(record.data()) > 0) continue;
    starts.push_back(block + 1);
    std::ranges::fill(record, 0);
  }
  if (starts.size() <= count) return std::nullopt;
  // Spare ones are spread evenly.
  Starts kept(count + 1, static_cast<Local>(blocks.size()));
  for (std::size_t k = 0; k < count; ++k) kept[k] = starts[k * (starts.size() - 1) / count];
  return labels_of(kept);
}

/// True if the blocks on either side of a break differ by less than half the step between the segments, and
/// by less than noise could make of that step. `before` and `after` are the segments' coefficients.
bool drifts(const Blocks& blocks, Local first, const double* before, const double* after) {
  // Three standard deviations of the difference of two residuals, whose variance is at most 2.
  constexpr double kSignificant = 3 * 3 * 2;
  const RecordForm& form = blocks.form;
  std::vector<double> middle(form.shape().p);
  for (std::size_t k = 0; k < middle.size(); ++k) middle[k] = (before[k] + after[k]) / 2;
  // The squared step over a block's variance, and the block's own estimate along it, from −1/2 to 1/2.
  const auto measure = [&](const double* record) {
    const double from = form.deviance(record, before);
    const double to = form.deviance(record, after);
    const double step = 2 * (from + to - 2 * form.deviance(record, middle.data()));
    return std::pair(step, (from - to) / (2 * step));
  };
  const auto [left_step, left] = measure(blocks.records[first - 1]);
  const auto [right_step, right] = measure(blocks.records[first]);
  const double missing = 1 - (right - left);
  // Student's weights discount the block after a step that is not in the data, so the other one counts.
  return missing > 0.5 && missing * missing * std::max(left_step, right_step) > kSignificant;
}

}  // namespace

std::optional<Labels> best_segments(const Blocks& blocks, const MergeTree& tree, const Labels& start) {
  // The work grows with the square of the pieces, and beyond a few segments with the square of the band.
  constexpr std::size_t kLeastPieces = 1000;
  constexpr std::size_t kPiecesPerSegment = 4;
  constexpr std::size_t kFewSegments = 50;
  constexpr std::size_t kBand = 4;
  const std::size_t count = start.count;
  if (count == 1) return start;
  const Labels fine = tree.cut(std::max(kLeastPieces, kPiecesPerSegment * count));
  const std::size_t band = count <= kFewSegments ? count : kBand;
  const auto from = [&](const Labels& near) -> std::optional<Labels> {
    Starts breaks;
    std::ranges::set_union(starts_of(fine), starts_of(near), std::back_inserter(breaks));
    Starts starts = starts_of(near);
    for (Local& block : starts)
      block = static_cast<Local>(std::ranges::lower_bound(breaks, block) - breaks.begin());
    const std::optional<Starts> best = best_within(blocks, blocks.sums(labels_of(breaks)), starts, band);
    if (!best) return std::nullopt;
    return move_breaks(blocks, labels_of(take_rows(breaks, *best)));
  };
  std::optional<Labels> best = from(start);
  if (!best && (best = shortest_segments(blocks, count))) best = from(*best);
  // The band moves with the breaks.
  while (best && band < count) {
    std::optional<Labels> next = from(*best);
    if (!next || !(blocks.deviance(*next) < blocks.deviance(*best) - kRounding * blocks.squares)) break;
    best = std::move(next);
  }
  return best;
}

Labels move_breaks(const Blocks& blocks, const Labels& labels) {
  Starts starts = starts_of(labels);
  std::vector<bool> is_due(starts.size(), true);
  for (bool has_moved = true; std::exchange(has_moved, false);) {
    for (std::size_t k = 1; k < labels.count; ++k) {
      if (!is_due[k]) continue;
      is_due[k] = false;
      const std::vector<double> gains = split_gains(blocks, starts[k - 1], starts[k + 1]);
      const auto best = std::ranges::max_element(gains);
      if (!(*best - kRounding * blocks.squares > gains[starts[k] - starts[k - 1] - 1])) continue;
      starts[k] = starts[k - 1] + 1 + static_cast<Local>(best - gains.begin());
      has_moved = is_due[k - 1] = is_due[k + 1] = true;
    }
  }
  return labels_of(starts);
}

std::vector<BreakPlace> break_places(const Blocks& blocks, const Labels& labels, double correlation,
                                     std::vector<double>& probabilities) {
  // On each side of a 95% range.
  constexpr double kTail = 0.025;
  const Starts starts = starts_of(labels);
  probabilities.assign(blocks.size(), 1);
  const Matrix departures = blocks.form.minimisers(blocks.sums(labels));
  std::vector<BreakPlace> found;
  for (std::size_t k = 1; k < labels.count; ++k) {
    const Local base = starts[k - 1] + 1;
    std::vector<double> odds = split_gains(blocks, starts[k - 1], starts[k + 1]);
    const double own = odds[starts[k] - base];
    const bool is_gradual = correlation > 0 && drifts(blocks, starts[k], departures[k - 1], departures[k]);
    for (Local block = base; block < starts[k + 1]; ++block) {
      // Under AR(1) noise, a break that is m units off costs m (1 − ρ)² squared steps, and 2ρ more for
      // missing the jump, if there is one.
      const double m =
          std::max<double>(std::abs(blocks.first_places[block] - blocks.first_places[starts[k]]), 1);
      const double share = std::pow(1 - correlation, 2) + (is_gradual ? 0 : 2 * correlation / m);
      const double places = block == starts[k] ? 1 : blocks.records[block][blocks.form.size_at()];
      odds[block - base] = places * std::exp(std::min(share * (odds[block - base] - own) / 2, 0.0));
    }
    const double total = std::reduce(odds.begin(), odds.end());
    BreakPlace& place =
        found.emplace_back(BreakPlace{starts[k], starts[k], starts[k], 1 / total, is_gradual});
    double before = 0;
    for (Local block = base; block < starts[k + 1]; ++block) {
      if (before < 1 - kTail) place.latest = std::max(place.latest, block);
      before += odds[block - base] / total;
      if (before > kTail) place.earliest = std::min(place.earliest, block);
      probabilities[block] *= std::clamp(block < starts[k] ? 1 - before : before, 0.0, 1.0);
    }
  }
  return found;
}

}  // namespace pairfuse
