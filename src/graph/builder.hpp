#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "graph/neighbours/distances.hpp"
#include "pairfuse/problem.hpp"
#include "parallel/ownership.hpp"

namespace pairfuse {

struct GraphSpec {
  enum class Kind { given, knn, threshold, complete, chain, grid };
  enum class Weights { own, unit, gaussian, adaptive };

  /// Reads `Options::graph` and `Options::graph_weights`. Throws InputError.
  static GraphSpec parse(const std::string& graph, const std::string& weights, bool has_edges);
  /// True if the text is meant as one of the built-in graphs, and so not as a file.
  static bool is_built_in(const std::string& graph);
  static bool is_chain(const std::string& graph) { return graph == "chain"; }

  [[nodiscard]] bool needs_points() const {
    return kind == Kind::knn || kind == Kind::threshold || weights == Weights::gaussian ||
           weights == Weights::adaptive;
  }

  Kind kind = Kind::given;
  Weights weights = Weights::own;
  double parameter = 0;          ///< K or Q.
  std::array<Global, 2> grid{};  ///< H and W.
  /// For kNN on estimates, of which many may be equal: they count as one, or they would be an island.
  bool distinct = false;
  double recall = 1;  ///< What an approximate kNN must reach.
};

struct BuiltGraph {
  std::vector<Edge> edges;  ///< Canonical.
  Global self_loops = 0;
  std::optional<double> recall = std::nullopt;  ///< What an approximate kNN did reach.
};

/// Collective. `given` are the edges of a chain, too. `points` has a row per owned unit if the graph needs
/// any. `stride` is the length of a stored row of coefficients, to refuse a graph that would not fit.
BuiltGraph build_graph(const Communicator& comm, const Ownership& units, const GraphSpec& spec,
                       std::vector<Edge> given, const Matrix& points, Metric metric, std::size_t stride);

}  // namespace pairfuse
