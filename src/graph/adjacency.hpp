#pragma once

#include <span>
#include <vector>

#include "pairfuse/problem.hpp"
#include "parallel/ownership.hpp"

namespace pairfuse {

/// All neighbours of each owned unit, so that every edge is listed at both its ends.
struct Adjacency {
  /// Collective. `edges` are canonical. If `weighted`, their weights are kept.
  Adjacency(const Communicator& comm, const Ownership& units, const std::vector<Edge>& edges, bool weighted);

  std::span<const Global> operator[](std::size_t unit) const {
    return {neighbours.data() + starts[unit], neighbours.data() + starts[unit + 1]};
  }

  std::vector<Local> starts;
  Buffer<Global> neighbours;
  Buffer<double> weights;
};

}  // namespace pairfuse
