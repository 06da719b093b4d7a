#include "graph/partition/serial_parts.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <queue>
#include <tuple>

#include "base/buckets.hpp"
#include "base/random.hpp"
#include "graph/adjacency.hpp"

namespace pairfuse {
namespace {

/// The share of the load by which a bisection may miss its target. It adds up over the halvings.
constexpr double kTolerance = 0.003;
/// A graph this small is bisected directly.
constexpr std::size_t kCoarsest = 32;
/// Refinement keeps the rough course of a cut, so one of so few vertices and edges is bisected several times,
/// and the best kept.
constexpr std::size_t kCheapToRepeat = 3000;
constexpr int kTrials = 8;
/// A pass of refinement gives up after this many moves without a gain.
constexpr std::size_t kPatience = 128;

std::vector<Edge> merged(std::vector<Edge> edges) {
  for (Edge& edge : edges) {
    if (edge.from > edge.to) std::swap(edge.from, edge.to);
  }
  std::ranges::stable_sort(edges, {}, [](const Edge& edge) { return std::pair(edge.from, edge.to); });
  std::vector<Edge> distinct;
  for (const Edge& edge : edges) {
    if (distinct.empty() || distinct.back().from != edge.from || distinct.back().to != edge.to)
      distinct.push_back({edge.from, edge.to, 0});
    distinct.back().weight += edge.weight;
  }
  return distinct;
}

struct Graph {
  Graph(std::vector<Edge> given, std::vector<double> vertex_loads)
      : edges(merged(std::move(given))),
        loads(std::move(vertex_loads)),
        total(std::reduce(loads.begin(), loads.end())),
        adjacency(Communicator::alone(), Ownership(Communicator::alone(), loads.size()), edges, true) {}

  /// The graph in which each vertex has become its image, or has gone if that is kNoLocal.
  [[nodiscard]] Graph mapped(const std::vector<Local>& images, std::size_t count) const {
    std::vector<double> sums(count);
    for (std::size_t vertex = 0; vertex < size(); ++vertex) {
      if (images[vertex] != kNoLocal) sums[images[vertex]] += loads[vertex];
    }
    std::vector<Edge> kept;
    for (const Edge& edge : edges) {
      const Local from = images[edge.from];
      const Local to = images[edge.to];
      if (from != to && from != kNoLocal && to != kNoLocal) kept.push_back({from, to, edge.weight});
    }
    return {std::move(kept), std::move(sums)};
  }

  template <class Visit>
  void for_neighbours(std::size_t vertex, Visit visit) const {
    for (Local at = adjacency.starts[vertex]; at < adjacency.starts[vertex + 1]; ++at)
      visit(static_cast<Local>(adjacency.neighbours[at]), adjacency.weights[at]);
  }

  [[nodiscard]] std::size_t size() const { return loads.size(); }

  std::vector<Edge> edges;
  std::vector<double> loads;
  double total;
  Adjacency adjacency;
};

/// Two sides of a graph, of which side 0 should have a given share of the load.
class Bisection {
 public:
  Bisection(const Graph& graph, double share, std::vector<int> sides)
      : graph_(graph),
        slack_(std::max(kTolerance * graph.total, std::ranges::max(graph.loads) / 2)),
        sides_(std::move(sides)),
        gains_(graph.size()),
        cut_edges_(graph.size()),
        surplus_(-share * graph.total) {
    for (std::size_t vertex = 0; vertex < graph.size(); ++vertex)
      surplus_ += sides_[vertex] == 0 ? graph.loads[vertex] : 0;
    for (const Edge& edge : graph.edges) {
      const bool is_cut = sides_[edge.from] != sides_[edge.to];
      cut_ += is_cut ? edge.weight : 0;
      for (const Global end : {edge.from, edge.to}) {
        gains_[end] += is_cut ? edge.weight : -edge.weight;
        cut_edges_[end] += is_cut ? 1 : 0;
      }
    }
    // The first passes bring nearly all the gain.
    constexpr int kMostPasses = 8;
    for (int pass = 0; pass < kMostPasses && refine();) ++pass;
  }

  /// Balance comes before the cut.
  [[nodiscard]] std::pair<double, double> cost() const {
    return {std::max(std::abs(surplus_) - slack_, 0.0), cut_};
  }
  [[nodiscard]] const std::vector<int>& sides() const { return sides_; }

 private:
  using Priority = std::tuple<bool, double, Local>;
  [[nodiscard]] Priority priority(Local vertex) const {
    return {cut_edges_[vertex] > 0, gains_[vertex], vertex};
  }

  void move(Local vertex) {
    surplus_ += sides_[vertex] == 0 ? -graph_.loads[vertex] : graph_.loads[vertex];
    cut_ -= gains_[vertex];
    gains_[vertex] = -gains_[vertex];
    sides_[vertex] ^= 1;
    graph_.for_neighbours(vertex, [&](Local other, double weight) {
      const int change = sides_[other] != sides_[vertex] ? 1 : -1;
      gains_[other] += 2 * change * weight;
      cut_edges_[other] += change;
      cut_edges_[vertex] += change;
    });
  }

  /// A pass of Fiduccia and Mattheyses: the best vertex of the heavier side moves, each at most once, and the
  /// best state on the way is kept. True if that is a new one.
  bool refine() {
    std::array<std::priority_queue<Priority>, 2> queues;
    for (Local vertex = 0; vertex < graph_.size(); ++vertex) queues[sides_[vertex]].push(priority(vertex));
    std::vector<bool> has_moved(graph_.size());
    std::vector<Local> since_best;
    const std::pair first = cost();
    std::pair best = first;
    while (since_best.size() < kPatience) {
      auto& queue = queues[surplus_ > 0 ? 0 : 1];
      if (queue.empty()) break;
      const Priority top = queue.top();
      queue.pop();
      const Local vertex = std::get<Local>(top);
      if (has_moved[vertex] || top != priority(vertex)) continue;
      move(vertex);
      has_moved[vertex] = true;
      since_best.push_back(vertex);
      graph_.for_neighbours(vertex, [&](Local other, double /*weight*/) {
        if (!has_moved[other]) queues[sides_[other]].push(priority(other));
      });
      if (cost() < best) {
        best = cost();
        since_best.clear();
      }
    }
    for (const Local vertex : since_best) move(vertex);
    return best < first;
  }

  const Graph& graph_;
  double slack_;
  std::vector<int> sides_;
  std::vector<double> gains_;  // How much the cut falls if a vertex changes sides.
  std::vector<int> cut_edges_;
  double surplus_;  // Of side 0 over its share.
  double cut_ = 0;
};

/// Joins each vertex with the free neighbour along its heaviest edge, and returns the number of images.
Local match(const Graph& graph, Random& random, std::vector<Local>& images) {
  const double most_load = 2 * graph.total / kCoarsest;
  Local count = 0;
  const std::size_t first = random.below(graph.size());
  for (std::size_t k = 0; k < graph.size(); ++k) {
    const auto vertex = static_cast<Local>((first + k) % graph.size());
    if (images[vertex] != kNoLocal) continue;
    Local mate = vertex;
    double heaviest = 0;
    graph.for_neighbours(vertex, [&](Local other, double weight) {
      const double load = graph.loads[vertex] + graph.loads[other];
      if (images[other] != kNoLocal || load > most_load || weight / load <= heaviest) return;
      mate = other;
      heaviest = weight / load;
    });
    images[vertex] = images[mate] = count++;
  }
  return count;
}

Bisection bisect(const Graph& graph, double share, Random& random, int trials) {
  if (trials > 1 && graph.size() + graph.edges.size() <= kCheapToRepeat) {
    std::vector<Bisection> tried;
    std::generate_n(std::back_inserter(tried), trials, [&] { return bisect(graph, share, random, 1); });
    return *std::ranges::min_element(tried, {}, &Bisection::cost);
  }
  if (graph.size() > kCoarsest) {
    std::vector<Local> images(graph.size(), kNoLocal);
    const Local count = match(graph, random, images);
    // A star, or a graph with few edges, hardly shrinks.
    constexpr double kLeastShrinking = 0.9;
    if (count < kLeastShrinking * static_cast<double>(graph.size()))
      return {graph, share,
              take_rows(bisect(graph.mapped(images, count), share, random, trials).sides(), images)};
  }
  // From a single vertex, refinement grows the side greedily.
  std::vector<int> sides(graph.size(), 1);
  sides[random.below(graph.size())] = 0;
  return {graph, share, std::move(sides)};
}

std::vector<int> parts_of(const Graph& graph, int parts) {
  std::vector<int> found(graph.size());
  if (parts == 1 || graph.size() == 0) return found;
  const std::array counts{parts / 2, parts - parts / 2};
  Random random(0, graph.size());
  const std::vector<int> sides =
      bisect(graph, static_cast<double>(counts[0]) / parts, random, kTrials).sides();
  for (const int side : {0, 1}) {
    std::vector<Local> images(graph.size());
    Local count = 0;
    for (std::size_t vertex = 0; vertex < graph.size(); ++vertex)
      images[vertex] = sides[vertex] == side ? count++ : kNoLocal;
    const std::vector<int> within = parts_of(graph.mapped(images, count), counts[side]);
    for (std::size_t vertex = 0; vertex < graph.size(); ++vertex) {
      if (sides[vertex] == side) found[vertex] = side * counts[0] + within[images[vertex]];
    }
  }
  return found;
}

}  // namespace

std::vector<int> serial_parts(std::vector<Edge> edges, const std::vector<double>& loads, int parts) {
  return parts_of(Graph(std::move(edges), loads), parts);
}

}  // namespace pairfuse
