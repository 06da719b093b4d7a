#pragma once

#include <span>
#include <vector>

#include "select/regions/region_problem.hpp"

namespace pairfuse {

/// Each node's neighbours with lower places. A residual is predicted from theirs, which makes a likelihood
/// without a determinant, and on a chain that of an AR(1) series.
class Predecessors {
 public:
  explicit Predecessors(const RegionProblem& problem);

  std::span<const Local> operator[](std::size_t node) const {
    return {nodes_.data() + starts_[node], nodes_.data() + starts_[node + 1]};
  }
  [[nodiscard]] std::size_t most() const { return most_; }

 private:
  std::vector<Local> starts_;
  std::vector<Local> nodes_;
  std::size_t most_;
};

}  // namespace pairfuse
