#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "parallel/communicator.hpp"

namespace pairfuse {

/// Items numbered in rank order: each rank owns one range, which may be empty.
class Ownership {
 public:
  /// Collective.
  Ownership(const Communicator& comm, std::size_t owned)
      : starts_(comm.gather_all(std::vector{static_cast<Global>(owned)})) {
    starts_.insert(starts_.begin(), 0);
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    first_ = starts_[comm.rank()];
    end_ = starts_[comm.rank() + 1];
  }

  /// Collective. Ranges of nearly equal length.
  static Ownership even(const Communicator& comm, Global total) {
    return {comm,
            static_cast<std::size_t>(total / comm.size() + (comm.rank() < total % comm.size() ? 1 : 0))};
  }

  [[nodiscard]] Global total() const { return starts_.back(); }
  [[nodiscard]] Global first() const { return first_; }
  [[nodiscard]] Global first_of(int rank) const { return starts_[rank]; }
  [[nodiscard]] std::size_t owned() const { return static_cast<std::size_t>(end_ - first_); }
  [[nodiscard]] bool owns(Global item) const { return item >= first_ && item < end_; }
  [[nodiscard]] Local local(Global item) const { return static_cast<Local>(item - first_); }
  [[nodiscard]] Global global(std::size_t item) const { return first_ + static_cast<Global>(item); }
  /// Those of all owned items.
  [[nodiscard]] std::vector<Global> ids() const {
    std::vector<Global> all(owned());
    std::iota(all.begin(), all.end(), first_);
    return all;
  }
  [[nodiscard]] int owner(Global item) const {
    return static_cast<int>(std::ranges::upper_bound(starts_, item) - starts_.begin()) - 1;
  }

 private:
  std::vector<Global> starts_;
  Global first_ = 0;
  Global end_ = 0;
};

}  // namespace pairfuse
