#pragma once

#include <map>

#include "select/mixture_fit.hpp"

namespace pairfuse {

/// Improves mixtures by splitting clusters, merging them and reassigning units. All calls are collective.
class Search {
 public:
  /// `estimates` has a finite estimate per local unit, along which clusters are split. No cluster may have
  /// fewer than `least_size` of the fit's units.
  Search(const MixtureFit& fit, const Matrix& estimates, double least_size)
      : fit_(fit), estimates_(estimates), least_size_(least_size) {}

  /// Fits a starting point, and keeps it if it is the best of its size.
  void offer(Mixture mixture);
  /// Splits and merges from the best so far, until the sizes on both sides are worse.
  void explore();
  /// Splits or merges up to this size, and then swaps clusters while that helps.
  void reach(std::size_t size);

  [[nodiscard]] const Mixture& best() const;
  /// The best mixture of each size that has been tried. It may lack its costs and memberships.
  [[nodiscard]] const std::map<std::size_t, Mixture>& by_size() const { return by_size_; }

 private:
  void try_splits(std::size_t size);
  void try_merges(std::size_t size);
  [[nodiscard]] std::vector<Mixture> splits(const Mixture& mixture) const;
  [[nodiscard]] Mixture with_tables(std::size_t size) const;
  [[nodiscard]] std::vector<Local> halves(const Mixture& mixture) const;
  [[nodiscard]] double score_of(std::size_t size) const;

  const MixtureFit& fit_;
  const Matrix& estimates_;
  double least_size_;
  std::map<std::size_t, Mixture> by_size_;
  // The score that each size had when it was last split or merged.
  std::map<std::size_t, double> split_at_, merged_at_;
};

}  // namespace pairfuse
