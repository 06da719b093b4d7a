#include "select/kmle.hpp"

#include <algorithm>
#include <cmath>

#include "base/random.hpp"
#include "base/vectors.hpp"
#include "parallel/stop.hpp"

namespace pairfuse {
namespace {

/// The baseline's effort, which falls as the units grow in number so that it never outweighs the fit.
struct Effort {
  std::size_t most_clusters;
  std::size_t every_count_to;  ///< Beyond this, the number of clusters grows by a third at a time.
  std::uint64_t attempts;
  int most_steps;
};

Effort effort_for(double units) {
  constexpr double kSmall = 1000;
  constexpr double kMedium = 10000;
  if (units <= kSmall) return {.most_clusters = 1000, .every_count_to = 30, .attempts = 3, .most_steps = 50};
  return {.most_clusters = 64, .every_count_to = 10, .attempts = 1, .most_steps = units <= kMedium ? 50 : 10};
}

class KMeans {
 public:
  explicit KMeans(const SelectionProblem& problem)
      : problem_(problem),
        points_(problem.fusion.shrunken().beta),
        count_(problem.unit_of_node.size()),
        p_(problem.shape().p) {}

  /// The first k centres of one k-means++ draw serve every k.
  void draw_seeds(std::size_t most, std::uint64_t attempt) {
    seeds_.clear();
    std::vector<double> nearest(count_, 1);
    for (std::size_t drawn = 0; drawn < most; ++drawn) {
      // Each unit has an exponential clock that runs as fast as its squared distance, and the first to ring
      // wins.
      std::vector<double> winner(p_ + 1, std::numeric_limits<double>::infinity());
      for (std::size_t node = 0; node < count_; ++node) {
        const double time =
            -std::log(Random(scramble(problem_.options.seed + attempt) + drawn, problem_.unit_of_node[node])
                          .uniform()) /
            nearest[node];
        if (time < winner[0]) winner[0] = time, copy_row(&winner[1], points_[node], p_);
      }
      const std::vector<double> all = problem_.comm().gather_all(winner);
      std::size_t first = 0;
      for (std::size_t at = 0; at < all.size(); at += p_ + 1) first = all[at] < all[first] ? at : first;
      if (std::isinf(all[first])) return;
      seeds_.insert(seeds_.end(), &all[first + 1], &all[first + 1] + p_);
      for (std::size_t node = 0; node < count_; ++node) {
        const double distance = squared_distance(points_[node], &all[first + 1], p_);
        nearest[node] = drawn == 0 ? distance : std::min(nearest[node], distance);
      }
    }
  }

  /// Lloyd's algorithm.
  [[nodiscard]] Grouped cluster(std::size_t k, int most_steps) const {
    k = std::min(k, seeds_.size() / p_);
    Matrix centres(k, p_, {seeds_.data(), seeds_.data() + k * p_});
    std::vector<Global> labels(count_, -1);
    for (int step = 0; step < most_steps; ++step) {
      heed_stop(problem_.comm());
      Matrix sums(k, p_ + 1);
      bool moved = false;
      for (std::size_t node = 0; node < count_; ++node) {
        const Global nearest = nearest_centre(centres, points_[node]);
        moved |= std::exchange(labels[node], nearest) != nearest;
        add_scaled(sums[nearest], 1, points_[node], p_);
        ++sums[nearest][p_];
      }
      if (!problem_.comm().any(moved)) break;
      problem_.comm().sum(sums.values());
      for (std::size_t centre = 0; centre < k; ++centre) {
        for (std::size_t a = 0; sums[centre][p_] > 0 && a < p_; ++a)
          centres[centre][a] = sums[centre][a] / sums[centre][p_];
      }
    }
    Point point = problem_.fusion.shrunken();
    for (std::size_t node = 0; node < count_; ++node) copy_row(point.beta[node], centres[labels[node]], p_);
    return {partition_by_label(problem_.comm(), problem_.fusion.graph.nodes(), labels), point,
            problem_.shape()};
  }

 private:
  Global nearest_centre(const Matrix& centres, const double* point) const {
    return with_size(p_, [&](auto p) {
      double least = std::numeric_limits<double>::infinity();
      std::size_t nearest = 0;
      for (std::size_t centre = 0; centre < centres.rows(); ++centre) {
        const double distance = squared_distance(point, centres[centre], p);
        nearest = distance < least ? centre : nearest;
        least = std::min(least, distance);
      }
      return static_cast<Global>(nearest);
    });
  }

  const SelectionProblem& problem_;
  const Matrix& points_;
  std::size_t count_;
  std::size_t p_;
  std::vector<double> seeds_;
};

}  // namespace

Grouped kmle(const SelectionProblem& problem) {
  const Effort effort = effort_for(problem.units());
  const std::size_t most =
      std::clamp<std::size_t>(std::llround(problem.units()) - 1, 1, effort.most_clusters);
  KMeans means(problem);
  std::optional<Grouped> best;
  double least = 0;
  for (std::uint64_t attempt = 0; attempt < effort.attempts; ++attempt) {
    means.draw_seeds(most, attempt);
    for (std::size_t k = std::min<std::size_t>(2, most); k <= most;
         k += k < effort.every_count_to ? 1 : k / 3) {
      Grouped candidate = means.cluster(k, effort.most_steps);
      const Global free_values = candidate.clusters.count * static_cast<Global>(problem.shape().p);
      const double bic =
          problem.scorer.score(candidate, free_values).bic.value_or(std::numeric_limits<double>::infinity());
      if (!best || bic < least) best = std::move(candidate), least = bic;
    }
  }
  return std::move(best.value());
}

}  // namespace pairfuse
