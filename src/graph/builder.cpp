#include "graph/builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/names.hpp"
#include "base/vectors.hpp"
#include "graph/edges.hpp"
#include "graph/far_ends.hpp"
#include "graph/neighbours/knn.hpp"
#include "graph/neighbours/threshold.hpp"
#include "pairfuse/error.hpp"
#include "parallel/memory.hpp"

namespace pairfuse {
namespace {

using Kind = GraphSpec::Kind;
using Weights = GraphSpec::Weights;

template <class Value>
struct Named {
  std::string_view name;
  Value value;
};

constexpr std::array<Named<Kind>, 5> kKinds{{{"knn", Kind::knn},
                                             {"threshold", Kind::threshold},
                                             {"complete", Kind::complete},
                                             {"chain", Kind::chain},
                                             {"grid", Kind::grid}}};
constexpr std::array<Named<Weights>, 3> kWeights{
    {{"unit", Weights::unit}, {"gaussian", Weights::gaussian}, {"adaptive", Weights::adaptive}}};

std::string_view name_of(std::string_view graph) { return graph.substr(0, graph.find(':')); }

double parameter_of(std::string_view graph, Kind kind) {
  const std::string_view text = graph.substr(std::min(name_of(graph).size() + 1, graph.size()));
  double value = std::nan("");
  if (std::from_chars(text.begin(), text.end(), value).ptr != text.end()) value = std::nan("");
  const auto require = [&](bool holds, std::string_view form) {
    if (!holds) throw InputError(fmt::format("--graph: {} should be {}", in_quotes(graph), form));
  };
  if (kind == Kind::knn) {
    require(value >= 1 && value == std::floor(value), "knn:K, with a whole K of 1 or more");
  } else if (kind == Kind::threshold) {
    require(value >= 0 && value <= 1, "threshold:Q, with a quantile Q from 0 to 1");
  } else {
    require(graph == name_of(graph), name_of(graph));
  }
  return value;
}

std::array<Global, 2> sides_of(std::string_view graph) {
  std::string_view rest = graph.substr(name_of(graph).size());
  const auto side_after = [&](char mark) {
    Global side = 0;
    if (rest.starts_with(mark)) rest = {std::from_chars(rest.begin() + 1, rest.end(), side).ptr, rest.end()};
    return side;
  };
  const std::array sides{side_after(':'), side_after(',')};
  if (!rest.empty() || sides[0] < 1 || sides[1] < 1)
    throw InputError(
        fmt::format("--graph: {} should be grid:H,W, with a whole height and width", in_quotes(graph)));
  return sides;
}

/// Joins each unit to those right of it and below it. The units lie row by row.
std::vector<Edge> grid_edges(const Ownership& units, Global height, Global width) {
  if (units.total() % width != 0 || units.total() / width != height) {
    throw InputError(
        fmt::format("--graph grid:{},{} needs a unit for each cell, row by row, but there are {} units",
                    height, width, units.total()));
  }
  std::vector<Edge> edges;
  edges.reserve(2 * units.owned());
  for (Global from = units.first(); units.owns(from); ++from) {
    if ((from + 1) % width != 0) edges.push_back({from, from + 1, 1});
    if (from + width < units.total()) edges.push_back({from, from + width, 1});
  }
  return edges;
}

std::vector<Edge> all_pairs(const Ownership& units) {
  Global count = 0;
  for (Global from = units.first(); units.owns(from); ++from) count += units.total() - from - 1;
  std::vector<Edge> edges;
  edges.reserve(count);
  for (Global from = units.first(); units.owns(from); ++from) {
    for (Global to = from + 1; to < units.total(); ++to) edges.push_back({from, to, 1});
  }
  return edges;
}

void weigh_by_distance(const Communicator& comm, const Ownership& units, const Matrix& points, Metric metric,
                       Weights weights, std::vector<Edge>& edges) {
  const std::size_t width = points.columns();
  const FarEnds ends(comm, units, edges);
  const Matrix extended(ends.slots(), width, ends.extend(points.values(), width));
  double squares = 0;
  for (Edge& edge : edges) {
    const double* a = extended[units.local(edge.from)];
    const double* b = extended[ends.slot(edge.to)];
    edge.weight = metric == Metric::euclidean ? squared_distance(a, b, width) : 0;
    for (std::size_t k = 0; metric == Metric::sup && k < width; ++k) {
      edge.weight = std::max(edge.weight, (a[k] - b[k]) * (a[k] - b[k]));
    }
    squares += edge.weight;
  }
  squares = comm.sum(squares);
  const auto count = static_cast<double>(comm.count(edges.size()));
  const double mean_square = squares > 0 ? squares / count : 1;
  // Duplicates get a thousand times the weight of a typical edge.
  const double least_square = 1e-6 * mean_square;
  for (Edge& edge : edges) {
    edge.weight = weights == Weights::gaussian ? std::exp(-edge.weight / (2 * mean_square))
                                               : 1 / std::sqrt(std::max(edge.weight, least_square));
  }
}

}  // namespace

bool GraphSpec::is_built_in(const std::string& graph) {
  return std::ranges::any_of(kKinds, [&](const Named<Kind>& known) { return known.name == name_of(graph); });
}

GraphSpec GraphSpec::parse(const std::string& graph, const std::string& weights, bool has_edges) {
  constexpr double kDefaultNeighbours = 10;
  GraphSpec spec;
  if (!graph.empty()) {
    spec.kind = find_named(kKinds, "--graph", name_of(graph)).value;
    if (spec.kind == Kind::grid) {
      spec.grid = sides_of(graph);
    } else {
      spec.parameter = parameter_of(graph, spec.kind);
    }
  } else if (!has_edges) {
    spec = {Kind::knn, Weights::own, kDefaultNeighbours};
  }
  if (!weights.empty()) {
    spec.weights = find_named(kWeights, "--graph-weights", weights).value;
  } else if (spec.kind == Kind::knn) {
    spec.weights = Weights::gaussian;
  }
  return spec;
}

BuiltGraph build_graph(const Communicator& comm, const Ownership& units, const GraphSpec& spec,
                       std::vector<Edge> given, const Matrix& points, Metric metric, std::size_t stride) {
  const auto m = static_cast<double>(units.total());
  BuiltGraph graph{std::move(given)};
  if (spec.kind == Kind::complete || (spec.kind == Kind::knn && spec.parameter >= m - 1)) {
    require_room(comm, m * (m - 1) / 2, stride);
    graph.edges = all_pairs(units);
  } else if (spec.kind == Kind::grid) {
    graph.edges = grid_edges(units, spec.grid[0], spec.grid[1]);
  } else if (spec.kind == Kind::knn) {
    require_room(comm, m * spec.parameter, stride);
    graph = knn_graph(comm, units, points, spec);
  } else if (spec.kind == Kind::threshold) {
    graph.edges = threshold_edges(comm, units, points, metric, spec.parameter, stride);
  }
  graph.self_loops = canonicalise(comm, units, graph.edges);
  if (spec.weights == Weights::unit) {
    for (Edge& edge : graph.edges) edge.weight = 1;
  } else if (spec.weights != Weights::own) {
    weigh_by_distance(comm, units, points, metric, spec.weights, graph.edges);
  }
  return graph;
}

}  // namespace pairfuse
