#include "select/communities.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#ifdef PAIRFUSE_IGRAPH
#include <igraph.h>
#endif

#include "pairfuse/error.hpp"
#include "parallel/route.hpp"

namespace pairfuse {
namespace {

using Pair = std::array<Global, 2>;

#ifdef PAIRFUSE_IGRAPH
std::vector<Global> louvain(Global units, const std::vector<Pair>& edges, std::int64_t seed) {
  static_assert(sizeof(igraph_integer_t) == sizeof(Global));
  // Not every build of igraph keeps its state per thread, and a host may run several fits at once.
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  // igraph's default handler would end the process.
  igraph_error_handler_t* const handler = igraph_set_error_handler(igraph_error_handler_ignore);
  igraph_rng_seed(igraph_rng_default(), seed);
  const Pair none{};
  const auto* first = reinterpret_cast<const igraph_integer_t*>(edges.empty() ? &none : edges.data());
#if IGRAPH_VERSION_MAJOR >= 1
  const igraph_vector_int_t ends = igraph_vector_int_view(first, 2 * std::ssize(edges));
#else
  igraph_vector_int_t ends;
  igraph_vector_int_view(&ends, first, 2 * std::ssize(edges));
#endif
  igraph_t graph;
  igraph_vector_int_t membership;
  std::vector<Global> labels;
  if (igraph_create(&graph, &ends, units, IGRAPH_UNDIRECTED) == IGRAPH_SUCCESS) {
    if (igraph_vector_int_init(&membership, 0) == IGRAPH_SUCCESS) {
      if (igraph_community_multilevel(&graph, nullptr, 1, &membership, nullptr, nullptr) == IGRAPH_SUCCESS)
        labels.assign(membership.stor_begin, membership.end);
      igraph_vector_int_destroy(&membership);
    }
    igraph_destroy(&graph);
  }
  igraph_set_error_handler(handler);
  if (std::ssize(labels) != units) throw Error("igraph could not find the communities");
  return labels;
}
#else
std::vector<Global> louvain(Global /*units*/, const std::vector<Pair>& /*edges*/, std::int64_t /*seed*/) {
  throw Error("this build lacks igraph");
}
#endif

}  // namespace

bool has_communities() {
#ifdef PAIRFUSE_IGRAPH
  return true;
#else
  return false;
#endif
}

Grouped find_communities(const SelectionProblem& problem, const Grouped& fused) {
  constexpr Global kMostEdges = 20'000'000;
  const LocalGraph& graph = problem.fusion.graph;
  const Communicator& comm = problem.comm();
  const std::vector<Global> names = group_names(graph, fused.clusters);
  const std::vector<Global> units = graph.with_ghosts(problem.unit_of_node);
  std::vector<Pair> edges;
  for (std::size_t k = 0; k < graph.own_edges(); ++k) {
    const Local from = graph.from()[graph.own_edge(k)];
    const Local to = graph.to()[graph.own_edge(k)];
    if (names[from] == names[to])
      edges.push_back({std::min(units[from], units[to]), std::max(units[from], units[to])});
  }
  if (const Global count = comm.count(edges.size()); std::max(count, graph.nodes().total()) > kMostEdges) {
    throw InputError(
        fmt::format("--communities works on one rank, with at most {} units and as many fused edges, but "
                    "there are {} and {}",
                    kMostEdges, graph.nodes().total(), count));
  }
  const Route to_first(comm, std::vector<int>(edges.size()));
  edges = to_first.forward(std::move(edges));
  std::vector<Global> labels;
  comm.together([&] {
    std::ranges::sort(edges);
    if (comm.rank() == 0) labels = louvain(graph.nodes().total(), edges, problem.options.seed);
  });
  labels = fetch_rows(comm, Ownership(comm, labels.size()), labels, problem.unit_of_node);
  return {partition_by_label(comm, graph.nodes(), labels), fused.on_nodes(problem.shape()), problem.shape()};
}

}  // namespace pairfuse
