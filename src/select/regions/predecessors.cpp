#include "select/regions/predecessors.hpp"

#include "base/buckets.hpp"

namespace pairfuse {

Predecessors::Predecessors(const RegionProblem& problem) {
  const LocalGraph& graph = problem.graph;
  const auto later_end = [&](std::size_t edge) -> std::size_t {
    const Local from = graph.from()[edge];
    const Local to = graph.to()[edge];
    const Local later = problem.places[from] > problem.places[to] ? from : to;
    return problem.weights[edge] > 0 ? std::min<std::size_t>(later, graph.owned()) : graph.owned();
  };
  const Buckets edges(graph.edges(), graph.owned() + 1, later_end);
  starts_ = edges.starts();
  std::size_t most = 0;
  for (std::size_t node = 0; node < graph.owned(); ++node) {
    most = std::max(most, edges[node].size());
    for (const Local edge : edges[node])
      nodes_.push_back(graph.from()[edge] == node ? graph.to()[edge] : graph.from()[edge]);
  }
  most_ = static_cast<std::size_t>(problem.comm().max(static_cast<double>(most)));
}

}  // namespace pairfuse
