#pragma once

#include <vector>

#include "select/grouped.hpp"

namespace pairfuse {

/// The largest clusters of a partition, which every rank then knows, in order of falling size.
struct ClusterTable {
  /// Collective. Of the clusters with `least_size` nodes or more, at most `most`.
  ClusterTable(const Communicator& comm, const Grouped& grouped, std::size_t most, double least_size = 1);

  Matrix centres;
  std::vector<double> sizes;
  std::vector<Local> of_node;  ///< kNoLocal for the nodes of other clusters.
};

/// The edges between two clusters.
struct Border {
  Local first;
  Local second;
  double weight;
  double edges;
};

/// Adds up the borders between the same two clusters.
std::vector<Border> add_up_borders(const std::vector<Border>& borders);

/// Collective. All borders between the clusters with these labels, of which kNoLocal ones are left out,
/// sorted, on every rank.
std::vector<Border> find_borders(const LocalGraph& graph, const Buffer<double>& weights,
                                 std::vector<Local> labels);

}  // namespace pairfuse
