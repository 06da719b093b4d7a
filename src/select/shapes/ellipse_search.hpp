#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>

#include "select/shapes/ellipse_fit.hpp"

namespace pairfuse {

/// Keeps the best mixture of each size that it has been led to.
class EllipseSearch {
 public:
  /// What a partition adds to the criterion; never negative.
  using Penalty = std::function<double(const std::vector<Local>&)>;

  /// A mixture with a cluster of fewer than `least_size` points is not kept.
  EllipseSearch(Cloud cloud, std::size_t least_size, Penalty penalty)
      : cloud_(std::move(cloud)), least_size_(least_size), penalty_(std::move(penalty)) {}

  /// Fits a mixture from these labels, which count from 0. True if it is the best of its size so far.
  bool offer(const std::vector<Local>& labels);
  /// Offers the partition of k-means, from centres that are spread as k-means++ spreads them.
  void offer_k_means(std::size_t count, std::uint64_t seed);
  /// Splits and merges the clusters of the best mixture for as long as that improves it.
  void split_and_merge();
  /// The same for the mixture of this size, with a merge for every split.
  void exchange(std::size_t count);

  [[nodiscard]] const Cloud& cloud() const { return cloud_; }
  [[nodiscard]] const std::map<std::size_t, EllipseFit>& by_size() const { return fits_; }
  /// Null if there is none.
  [[nodiscard]] const EllipseFit* best() const;

 private:
  void offer_splits(std::size_t count);
  void offer_merges(std::size_t count);

  Cloud cloud_;
  std::size_t least_size_;
  Penalty penalty_;
  std::map<std::size_t, EllipseFit> fits_;
  std::set<std::uint64_t> tried_;  // Hashes of the labels offered.
};

}  // namespace pairfuse
