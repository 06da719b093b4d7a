#include "graph/partition/bisection.hpp"

#include <algorithm>
#include <numeric>

#include "base/random.hpp"

namespace pairfuse {
namespace {

/// This many points place a cut to within 3% of a rank's load.
constexpr double kSamplePerRank = 1024;
/// All ranks hold the sample, so its length and width are limited.
constexpr double kLargestSample = 65536;
constexpr std::size_t kMostAxes = 32;

/// Equal coordinates are told apart by the unit's number, so that duplicates can be shared out too.
using Place = std::pair<double, double>;

class BisectionTree {
 public:
  /// A row of the sample has the coordinates, then the unit's number.
  BisectionTree(const Matrix& sample, int ranks)
      : sample_(sample), axes_(sample.columns() - 1), cuts_(ranks) {
    std::vector<std::size_t> members(sample.rows());
    std::iota(members.begin(), members.end(), 0);
    split(members, 0, ranks);
  }

  [[nodiscard]] int rank_of(const double* point, Global unit) const {
    int first = 0;
    for (int end = static_cast<int>(cuts_.size()); end - first > 1;) {
      const int middle = (first + end) / 2;
      const Cut& cut = cuts_[middle];
      (Place(point[cut.axis], static_cast<double>(unit)) < cut.place ? end : first) = middle;
    }
    return first;
  }

 private:
  struct Cut {
    std::size_t axis = 0;
    Place place;
  };

  [[nodiscard]] Place place(std::size_t member, std::size_t axis) const {
    return {sample_[member][axis], sample_[member][axes_]};
  }

  Place nth(std::span<std::size_t> members, std::size_t position, std::size_t axis) const {
    std::ranges::nth_element(members, members.begin() + static_cast<std::ptrdiff_t>(position), {},
                             [&](std::size_t member) { return place(member, axis); });
    return place(members[position], axis);
  }

  void split(std::span<std::size_t> members, int first, int end) {
    if (end - first < 2 || members.empty()) return;
    const int middle = (first + end) / 2;
    const std::size_t lower = members.size() * (middle - first) / (end - first);
    // The best axis is that on which the points round the cut lie furthest apart, so that few edges cross it.
    const std::size_t margin = members.size() / 16;
    Cut& cut = cuts_[middle];
    double widest = -1;
    for (std::size_t axis = 0; axis < axes_; ++axis) {
      const double width =
          nth(members, lower + margin, axis).first - nth(members, lower - margin, axis).first;
      if (width > widest) {
        widest = width;
        cut.axis = axis;
      }
    }
    cut.place = nth(members, lower, cut.axis);
    split(members.first(lower), first, middle);
    split(members.subspan(lower), middle, end);
  }

  const Matrix& sample_;
  std::size_t axes_;
  std::vector<Cut> cuts_;  // By the first rank above the cut.
};

}  // namespace

std::vector<int> bisect(const Communicator& comm, const Ownership& units, const Matrix& points,
                        const std::vector<double>& work) {
  std::vector<int> ranks(units.owned());
  if (comm.size() == 1) return ranks;
  // Points are drawn in proportion to their work, so equal counts in the sample mean equal work.
  const std::size_t axes = std::min(points.columns(), kMostAxes);
  const double total =
      comm.sum(work.empty() ? static_cast<double>(units.owned()) : std::reduce(work.begin(), work.end()));
  const double spacing = total / std::min(kSamplePerRank * comm.size(), kLargestSample);
  Random random(0, comm.rank());
  std::vector<double> drawn;
  double reached = 0;
  double strata = 0;
  double next = random.uniform() * spacing;
  for (std::size_t unit = 0; unit < units.owned(); ++unit) {
    reached += work.empty() ? 1 : work[unit];
    while (next < reached) {
      drawn.insert(drawn.end(), points[unit], points[unit] + axes);
      drawn.push_back(static_cast<double>(units.global(unit)));
      next = (++strata + random.uniform()) * spacing;
    }
  }
  drawn = comm.gather_all(drawn);
  const std::size_t rows = drawn.size() / (axes + 1);
  const Matrix sample(rows, axes + 1, std::move(drawn));
  const BisectionTree tree(sample, comm.size());
  for (std::size_t unit = 0; unit < units.owned(); ++unit)
    ranks[unit] = tree.rank_of(points[unit], units.global(unit));
  return ranks;
}

}  // namespace pairfuse
