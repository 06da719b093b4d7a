#include "api/checkpoint/archives.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/vectors.hpp"

namespace pairfuse {
namespace {

constexpr std::size_t kBatchValues = 1 << 20;
/// An edge's ends, weight and place, in the copies that are made of them on their way.
constexpr std::size_t kValuesPerEdge = 8;

/// Reads the table of edges a batch at a time, and calls `visit(first row, edges)`.
template <class Visit>
void for_saved_edges(const Communicator& comm, const TableReader& file, Global units, std::size_t batch,
                     Visit visit) {
  const Ownership shares = file.shares("edges", 3);
  in_batches(comm, shares.owned(), batch, [&](std::size_t first, std::size_t count) {
    const std::vector<double> rows = file.read("edges", shares.global(first), count);
    std::vector<double> ends(2 * count);
    for (std::size_t k = 0; k < count; ++k) copy_row(&ends[2 * k], &rows[3 * k], 2);
    const std::vector<Global> ids = file.indices(ends, units);
    std::vector<Edge> edges(count);
    for (std::size_t k = 0; k < count; ++k) edges[k] = {ids[2 * k], ids[2 * k + 1], rows[3 * k + 2]};
    visit(shares.global(first), edges);
  });
}

/// Finds the edges that a rank speaks for by their ends' node ids, of which the lower is always its own.
class EdgeFinder {
 public:
  explicit EdgeFinder(const LocalGraph& graph) : graph_(graph), ids_(graph.with_ghosts(graph.nodes().ids())) {
    const Buckets by_first_end(graph.own_edges(), graph.owned(),
                               [&](std::size_t k) { return graph.from()[graph.own_edge(k)]; });
    starts_ = by_first_end.starts();
    for (const Local k : by_first_end.order()) order_.push_back(static_cast<Local>(graph.own_edge(k)));
    for (std::size_t node = 0; node < graph.owned(); ++node) {
      std::sort(order_.begin() + starts_[node], order_.begin() + starts_[node + 1],
                [&](Local a, Local b) { return far_end(a) < far_end(b); });
    }
  }

  /// kNoLocal if there is no such edge.
  [[nodiscard]] Local find(Global lower, Global higher) const {
    const Local node = graph_.nodes().local(lower);
    const auto end = order_.begin() + starts_[node + 1];
    const auto found = std::partition_point(order_.begin() + starts_[node], end,
                                            [&](Local edge) { return far_end(edge) < higher; });
    return found != end && far_end(*found) == higher ? *found : kNoLocal;
  }

 private:
  [[nodiscard]] Global far_end(Local edge) const { return ids_[graph_.to()[edge]]; }

  const LocalGraph& graph_;
  std::vector<Global> ids_;
  std::vector<Local> starts_;
  std::vector<Local> order_;
};

/// So that values from a file are finite in the precision that they are given to.
template <class Real>
bool fits_in(const std::vector<double>& values) {
  return std::ranges::all_of(
      values, [](double value) { return std::abs(value) <= std::numeric_limits<Real>::max(); });
}

}  // namespace

SavingArchive::SavingArchive(TableWriter& file, const Layout& layout, const Shape& shape)
    : file_(file), graph_(layout.graph()), shape_(shape) {
  const std::vector<Global> units = layout.unit_of_nodes();
  const auto edge_at = layout.edges_between_units();
  file_.write("units", graph_.owned(), 1,
              [&](std::size_t node, double* row) { copy_row(row, &units[node], 1); });
  file_.write("edges", graph_.own_edges(), 3, [&](std::size_t k, double* row) {
    const Edge edge = edge_at(k);
    row[0] = static_cast<double>(edge.from);
    row[1] = static_cast<double>(edge.to);
    row[2] = edge.weight;
  });
}

void SavingArchive::nodes(std::string_view name, Values rows) {
  file_.write(name, graph_.owned(), shape_.p, [&](std::size_t node, double* row) {
    std::visit([&](const auto* values) { copy_row(row, values + node * shape_.stride(), shape_.p); }, rows);
  });
}

void SavingArchive::edges(std::string_view name, Values rows) {
  file_.write(name, graph_.own_edges(), shape_.p, [&](std::size_t k, double* row) {
    std::visit(
        [&](const auto* values) { copy_row(row, values + graph_.own_edge(k) * shape_.stride(), shape_.p); },
        rows);
  });
}

void SavingArchive::estimate(const std::string& name, const Grouped& grouped) {
  // A group's name is the row of its first part.
  const std::vector<Global> names = part_names(graph_.comm(), grouped.clusters);
  file_.write(name + " labels", graph_.owned(), 1, [&](std::size_t node, double* row) {
    copy_row(row, &names[grouped.clusters.part_of[node]], 1);
  });
  file_.write(name + " centres", names.size(), shape_.p,
              [&](std::size_t part, double* row) { copy_row(row, grouped.coefficients[part], shape_.p); });
  file_.numbers(name + " shared", grouped.shared);
}

LoadingArchive::LoadingArchive(const TableReader& file, const Layout& layout, const Shape& shape)
    : file_(file), layout_(layout), graph_(layout.graph()), shape_(shape) {
  const Ownership& units = layout.units();
  const Ownership rows = file_.shares("units", 1);
  const std::vector<Global> unit_of_row =
      file_.indices(file_.read("units", rows.first(), rows.owned()), units.total());
  const Route route(graph_.comm(), units, unit_of_row);
  const std::vector<Global> arrived_units = route.forward(unit_of_row);
  const std::vector<Global> arrived_rows = route.forward(rows.ids());
  std::vector<Global> row_of_unit(units.owned(), -1);
  for (std::size_t k = 0; k < arrived_rows.size(); ++k)
    row_of_unit[units.local(arrived_units[k])] = arrived_rows[k];
  file_.require(std::ranges::count(row_of_unit, -1) == 0);
  row_of_node_ = layout.to_nodes(std::move(row_of_unit));
}

std::vector<double> LoadingArchive::fetch(std::string_view name, std::size_t columns,
                                          const std::vector<Global>& rows) const {
  const Ownership shares = file_.shares(name, columns);
  file_.require(rows.empty() || std::ranges::max(rows) < shares.total());
  return fetch_rows(graph_.comm(), shares, file_.read(name, shares.first(), shares.owned()), rows, columns);
}

void LoadingArchive::numbers(std::string_view name, std::span<double> values) {
  const std::vector<double> saved = file_.numbers(name);
  file_.require(saved.size() == values.size() && fits_in<double>(saved));
  std::ranges::copy(saved, values.begin());
}

void LoadingArchive::nodes(std::string_view name, Values rows) {
  const std::vector<double> saved = fetch(name, shape_.p, row_of_node_);
  std::visit(
      [&]<class Real>(Real* values) {
        file_.require(fits_in<Real>(saved));
        for (std::size_t node = 0; node < graph_.owned(); ++node)
          copy_row(values + node * shape_.stride(), &saved[node * shape_.p], shape_.p);
      },
      rows);
}

void LoadingArchive::edges(std::string_view name, Values rows) {
  const Communicator& comm = graph_.comm();
  const std::size_t p = shape_.p;
  file_.require(file_.shares(name, p).total() == graph_.total_edges() &&
                file_.shares("edges", 3).total() == graph_.total_edges());
  const std::vector<Global> node_of_unit = layout_.to_units(graph_.nodes().ids());
  const EdgeFinder finder(graph_);
  const auto load = [&]<class Real>(Real* values) {
    for_saved_edges(comm, file_, layout_.units().total(), kBatchValues / (p + kValuesPerEdge),
                    [&](Global first, const std::vector<Edge>& edges) {
                      std::vector<double> saved = file_.read(name, first, edges.size());
                      std::vector<Global> ends;
                      for (const Edge& edge : edges) ends.insert(ends.end(), {edge.from, edge.to});
                      ends = fetch_rows(comm, layout_.units(), node_of_unit, ends);
                      std::vector<Global> lower(edges.size());
                      for (std::size_t k = 0; k < edges.size(); ++k) {
                        if (ends[2 * k] > ends[2 * k + 1]) {
                          std::swap(ends[2 * k], ends[2 * k + 1]);
                          for (double& value : std::span(saved).subspan(k * p, p)) value = -value;
                        }
                        lower[k] = ends[2 * k];
                      }
                      const Route route(comm, graph_.nodes(), lower);
                      ends = route.forward(std::move(ends), 2);
                      saved = route.forward(std::move(saved), p);
                      std::vector<Local> places(route.arrivals());
                      for (std::size_t k = 0; k < places.size(); ++k)
                        places[k] = finder.find(ends[2 * k], ends[2 * k + 1]);
                      file_.require(fits_in<Real>(saved) && std::ranges::count(places, kNoLocal) == 0);
                      for (std::size_t k = 0; k < places.size(); ++k)
                        copy_row(values + places[k] * shape_.stride(), &saved[k * p], p);
                    });
    graph_.mirror_cut(values + graph_.interior() * shape_.stride(), shape_.stride());
  };
  std::visit(load, rows);
}

Grouped LoadingArchive::estimate(const std::string& name) {
  const std::vector<Global> labels = file_.indices(fetch(name + " labels", 1, row_of_node_),
                                                   file_.shares(name + " centres", shape_.p).total());
  Grouped grouped(partition_by_label(graph_.comm(), graph_.nodes(), labels), Point(graph_.owned(), shape_),
                  shape_);
  std::vector<Global> label_of_part(grouped.clusters.parts);
  for (std::size_t node = 0; node < labels.size(); ++node)
    label_of_part[grouped.clusters.part_of[node]] = labels[node];
  grouped.coefficients.values() = fetch(name + " centres", shape_.p, label_of_part);
  file_.require(fits_in<double>(grouped.coefficients.values()));
  numbers(name + " shared", grouped.shared);
  return grouped;
}

std::vector<Edge> saved_edges(const Communicator& comm, const TableReader& file, Global units) {
  std::vector<Edge> edges;
  edges.reserve(file.shares("edges", 3).owned());
  for_saved_edges(comm, file, units, kBatchValues / kValuesPerEdge,
                  [&](Global /*first*/, const std::vector<Edge>& batch) {
                    edges.insert(edges.end(), batch.begin(), batch.end());
                  });
  return edges;
}

}  // namespace pairfuse
