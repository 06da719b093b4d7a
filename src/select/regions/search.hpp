#pragma once

#include <map>
#include <optional>

#include "pairfuse/evidence.hpp"
#include "select/path/path.hpp"
#include "select/regions/criterion.hpp"
#include "select/regions/merging.hpp"

namespace pairfuse {

/// Proposes partitions by least squares, and keeps the one that the criterion scores lowest. All calls are
/// collective.
class RegionSearch {
 public:
  RegionSearch(const RegionProblem& problem, const Point& pooled, std::vector<double> local_variances);

  /// With any number of regions. The fits of `path` are candidates too.
  void run(std::span<const PathFit> path);
  /// The `count` regions of least loss that are found under these floors, if there are any.
  std::optional<RegionFit> with_count(std::size_t count, const RegionRules& floors, std::uint64_t seed);

  [[nodiscard]] const RegionFit& best() const { return best_.value(); }
  [[nodiscard]] RegionCriterion& criterion() { return criterion_; }
  [[nodiscard]] RegionLoss& loss() { return criterion_.loss(); }
  /// The best score for each number of regions.
  [[nodiscard]] const std::map<std::size_t, ScoredModel>& scores() const { return scores_; }
  /// Blocks that are single units along the borders of this fit.
  [[nodiscard]] Partition fine_partition(const RegionFit& fit) const;
  /// The same, weighted by its noise.
  Blocks blocks_of(const RegionFit& fit);

 private:
  RegionFit score(const Blocks& blocks, const Labels& labels);
  /// Scores a partition, unless that was done before, and returns its criterion.
  double consider(const Blocks& blocks, const Labels& labels);
  void propose(const RegionFit& fit, Weighting weighting);
  /// The best fit's records on its `fine_partition`. They are kept until there is a better fit.
  struct Weighted {
    UnitRecords units;
    Blocks blocks;
  };
  const Weighted& weighted_best();
  void offer_path(std::span<const PathFit> path);
  void refine_borders();

  const RegionProblem& problem_;
  RegionCriterion criterion_;
  RegionFit whole_;
  std::optional<RegionFit> best_;
  std::optional<Weighted> weighted_best_;
  std::optional<Partition> coarse_;
  std::map<std::uint64_t, double> seen_;
  std::map<std::size_t, ScoredModel> scores_;
};

}  // namespace pairfuse
