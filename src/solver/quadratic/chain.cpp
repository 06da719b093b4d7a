#include "solver/quadratic/chain.hpp"

#include <limits>
#include <vector>

namespace pairfuse {
namespace {

/// A jump this small, relative to the values, is a tie that rounding has broken.
constexpr double kTie = 1e-12;

struct Line {
  double slope;
  double intercept;

  [[nodiscard]] double at(double x) const { return slope * x + intercept; }
  [[nodiscard]] double reaches(double value) const { return (value - intercept) / slope; }
};

struct Interval {
  double lower;
  double upper;
};

/// The derivative in x_k of the least cost of all links up to k. It is increasing and piecewise linear, and
/// is kept as a ring of its knots. Each link adds two knots, and a knot that a search passes is dropped.
class Derivative {
 public:
  /// Adds a link's loss, and clips the sum to ±capacity. Returns the interval where it was not clipped: the
  /// best x_k is the point of it that is nearest to x_{k+1}.
  Interval add(const Chain::Link& link, double capacity) {
    if (end_ - begin_ + 2 > knots_.size()) grow();
    Line left{link.curvature, -link.linear - capacity_};
    for (; begin_ != end_ && left.at(knot(begin_).x) < -capacity; ++begin_)
      left = {left.slope + knot(begin_).change.slope, left.intercept + knot(begin_).change.intercept};
    Line right{link.curvature, -link.linear + capacity_};
    for (; begin_ != end_ && right.at(knot(end_ - 1).x) > capacity; --end_)
      right = {right.slope - knot(end_ - 1).change.slope, right.intercept - knot(end_ - 1).change.intercept};
    const Interval free{left.reaches(-capacity), right.reaches(capacity)};
    knot(--begin_) = {free.lower, {left.slope, left.intercept + capacity}};
    knot(end_++) = {free.upper, {-right.slope, capacity - right.intercept}};
    if (capacity == 0) begin_ = end_;
    capacity_ = capacity;
    return free;
  }

 private:
  struct Knot {
    double x;
    Line change;  // From the piece on its left to that on its right.
  };

  Knot& knot(std::size_t index) { return knots_[index & mask_]; }

  void grow() {
    std::vector<Knot> larger(2 * knots_.size());
    for (std::size_t index = begin_; index != end_; ++index)
      larger[index & (larger.size() - 1)] = knot(index);
    knots_ = std::move(larger);
    mask_ = knots_.size() - 1;
  }

  std::vector<Knot> knots_{2};  // A power of 2, so that the indices may wrap.
  std::size_t mask_ = 1;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  double capacity_ = 0;
};

}  // namespace

Chain::Chain(Buffer<Link> links) : links_(std::move(links)) {
  if (links_.empty()) return;
  double curvature = 0;
  double linear = 0;
  for (const Link& link : links_) {
    curvature += link.curvature;
    linear += link.linear;
  }
  const double centre = linear / curvature;
  double deviations = 0;
  for (Link& link : links_) {
    link.linear -= link.curvature * centre;
    deviations += std::abs(link.linear);
  }
  centre_ = centre;
  deviation_ = deviations / curvature;
  // No dual is above the sum of the gradients at the optimum, and a larger capacity would only cost digits.
  largest_dual_ = 4 * deviations + std::numeric_limits<double>::min();
}

/// The taut string: a segment grows for as long as some value keeps all its duals within their bounds, and
/// then ends at the unit that allowed the least. On noisy data that is several times faster than the
/// programme. But the units beyond the end are scanned again, which on a smooth trend would take quadratic
/// time.
template <class Unit>
bool Chain::pull_string(std::size_t count, Unit unit) {
  constexpr std::size_t kMostScansPerUnit = 12;  // About the cost of the programme.
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  double dual = 0;
  for (std::size_t first = 0, scans = 0; first < count;) {
    Interval allowed{-kInfinity, kInfinity};
    std::size_t lower_end = first;
    std::size_t upper_end = first;
    double curvature = 0;
    double linear = dual;
    const double tie = kTie * (deviation_ + std::abs(unit(first).sum.linear / unit(first).sum.curvature));
    std::size_t k = first;
    bool falls = false;
    for (;; ++k) {
      const Link next = unit(k).sum;
      curvature += next.curvature;
      linear += next.linear;
      const double inverse = 1 / curvature;
      const Interval own{(linear - capacity(next)) * inverse, (linear + capacity(next)) * inverse};
      falls = own.upper < allowed.lower - tie;
      if (falls || own.lower > allowed.upper + tie) break;
      lower_end = own.lower >= allowed.lower - tie ? k : lower_end;
      upper_end = own.upper <= allowed.upper + tie ? k : upper_end;
      allowed = {std::max(allowed.lower, own.lower), std::min(allowed.upper, own.upper)};
      if (next.weight > 0) continue;
      upper_end = k;
      break;
    }
    scans += k - first;
    if (scans > kMostScansPerUnit * count) return false;
    const std::size_t last = falls ? lower_end : upper_end;
    Segment segment = unit(last);
    for (; first < last; ++first) segment.absorb(unit(first));
    dual = segment.dual = (falls ? 1 : -1) * capacity(segment.sum);
    segments_.push_back(segment);
    ++first;
  }
  return true;
}

/// Dynamic programming: forward for each unit's best value given the next one's, and then back.
template <class Unit>
void Chain::run_programme(std::size_t count, Unit unit) {
  Buffer<Interval> free(count);
  Derivative derivative;
  for (std::size_t k = 0; k < count; ++k) free[k] = derivative.add(unit(k).sum, capacity(unit(k).sum));
  segments_.clear();
  double x = 0;
  for (std::size_t k = count; k-- > 0;) {
    const Segment next = unit(k);
    const double tie = kTie * (deviation_ + std::abs(x));
    if (next.sum.weight > 0 && x >= free[k].lower - tie && x <= free[k].upper + tie) {
      segments_.back().absorb(next);
      continue;
    }
    const bool falls = x < free[k].lower;
    x = falls ? free[k].lower : free[k].upper;
    segments_.push_back({next.sum, (falls ? 1 : -1) * capacity(next.sum), next.end});
  }
  std::ranges::reverse(segments_);
}

void Chain::find_segments(double lambda, bool from_segments) {
  lambda_ = lambda;
  const Buffer<Segment> last = std::exchange(segments_, {});
  const auto solve_units = [&](std::size_t count, auto unit) {
    if (!pull_string(count, unit)) run_programme(count, unit);
  };
  if (from_segments) {
    solve_units(last.size(), [&](std::size_t k) { return last[k]; });
  } else {
    solve_units(links_.size(), [&](std::size_t k) {
      return Segment{links_[k], 0, static_cast<Local>(k + 1)};
    });
  }
}

}  // namespace pairfuse
