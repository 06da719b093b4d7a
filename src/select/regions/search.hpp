#pragma once

#include <map>
#include <optional>

#include "pairfuse/evidence.hpp"
#include "select/path/path.hpp"
#include "select/regions/merging.hpp"

namespace pairfuse {

/// Proposes partitions by least squares, and keeps the one that the criterion likes best. All calls are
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
  /// The best score for each number of regions.
  [[nodiscard]] const std::map<std::size_t, ScoredModel>& scores() const { return scores_; }
  /// Atoms that are single units along the borders of this fit.
  [[nodiscard]] Partition fine_partition(const RegionFit& fit) const;
  /// The same, weighted by its noise.
  Atoms atoms_of(const RegionFit& fit);

 private:
  RegionFit score(const Atoms& atoms, const Labels& labels);
  /// Scores a partition, unless that was done before, and returns its criterion.
  double consider(const Atoms& atoms, const Labels& labels);
  void propose(const RegionFit& fit, bool robust);
  void offer_path(std::span<const PathFit> path);
  void polish();

  const RegionProblem& problem_;
  RegionCriterion criterion_;
  RegionFit whole_;
  std::optional<RegionFit> best_;
  std::optional<Partition> coarse_;
  std::map<std::uint64_t, double> seen_;
  std::map<std::size_t, ScoredModel> scores_;
};

}  // namespace pairfuse
