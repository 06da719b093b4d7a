#include "select/regions/blocks.hpp"

#include <limits>

#include "parallel/stop.hpp"

namespace pairfuse {
namespace {

Matrix sum_by(const Matrix& records, std::span<const Local> labels, std::size_t count) {
  Matrix sums(count, records.columns());
  with_size(records.columns(), [&](auto width) {
    for (std::size_t row = 0; row < records.rows(); ++row)
      add_scaled(sums[labels[row]], 1, records[row], width);
  });
  return sums;
}

/// Collective. The first place of each part's group. Islands come after all others.
std::vector<Global> first_places_of(const RegionProblem& problem, const Partition& partition) {
  std::vector<Global> firsts(partition.parts, std::numeric_limits<Global>::max());
  for (std::size_t node = 0; node < partition.part_of.size(); ++node) {
    Global& first = firsts[partition.part_of[node]];
    first =
        std::min(first, problem.places[node] + (problem.is_island[node] ? problem.graph.nodes().total() : 0));
  }
  partition.groups.min(firsts);
  return firsts;
}

/// Collective. Keeps the edges of islands, and those for which `joins(from, to)` holds.
template <class Joins>
Partition joined(const RegionProblem& problem, Joins joins) {
  const LocalGraph& graph = problem.graph;
  return components(graph, [&](std::size_t edge) {
    const Local from = graph.from()[edge];
    return problem.weights[edge] > 0 && (problem.is_island[from] || joins(from, graph.to()[edge]));
  });
}

/// Names in a scrambled order, so that ties do not all lean one way and join long rows of blocks.
Global tie_rank(Global name) { return static_cast<Global>(scramble(name) >> 1U); }

/// Collective. Joins each block to its most similar neighbour, if that raises the deviance by less than
/// `limit`.
Partition join_nearest(const RegionProblem& problem, const RecordForm& form, const Matrix& records,
                       const Partition& blocks, double limit) {
  const LocalGraph& graph = problem.graph;
  const std::size_t width = form.width();
  Matrix sums = sum_by(records, blocks.part_of, blocks.parts);
  blocks.groups.sum(sums.values(), width);
  std::vector<double> gains(blocks.parts);
  for (std::size_t block = 0; block < blocks.parts; ++block) gains[block] = form.gain(sums[block]);
  // Only the edges to other ranks need a record per node.
  const std::vector<double> of_node =
      graph.comm().all(graph.edges() == graph.interior())
          ? std::vector<double>()
          : graph.with_ghosts(take_rows(sums.values(), blocks.part_of, width), width);
  const std::vector<Global> names =
      graph.with_ghosts(take_rows(first_places_of(problem, blocks), blocks.part_of));
  struct Offer {
    double rise;
    Global name;
  };
  const auto better = [](Offer a, Offer b) {
    return std::tie(a.rise, a.name) < std::tie(b.rise, b.name) ? a : b;
  };
  std::vector<Offer> nearest(blocks.parts, {limit, -1});
  for (std::size_t edge = 0; edge < graph.edges(); ++edge) {
    const Local from = graph.from()[edge];
    const Local to = graph.to()[edge];
    if (names[from] == names[to] || problem.weights[edge] == 0) continue;
    // Rises that are mere rounding error count as ties, which the names decide alike on any number of ranks.
    constexpr double kTie = 1e-6;
    const auto [first, second] =
        std::pair(blocks.part_of[from], to < graph.owned() ? blocks.part_of[to] : kNoLocal);
    const double rise =
        std::max(second == kNoLocal ? form.rise(sums[first], &of_node[to * width])
                                    : gains[first] + gains[second] - form.gain(sums[first], 1, sums[second]),
                 kTie);
    for (const auto& [end, other] : {std::pair(from, to), std::pair(to, from)}) {
      if (end < graph.owned() && rise <= nearest[blocks.part_of[end]].rise)
        nearest[blocks.part_of[end]] = better(nearest[blocks.part_of[end]], {rise, tie_rank(names[other])});
    }
  }
  blocks.groups.combine(nearest, 1, better);
  std::vector<Global> chosen(graph.owned());
  for (std::size_t node = 0; node < chosen.size(); ++node) chosen[node] = nearest[blocks.part_of[node]].name;
  chosen = graph.with_ghosts(std::move(chosen));
  return joined(problem, [&](Local from, Local to) {
    return names[from] == names[to] || chosen[from] == tie_rank(names[to]) ||
           chosen[to] == tie_rank(names[from]);
  });
}

}  // namespace

Partition coarsen(const RegionProblem& problem, const RecordForm& form, const Matrix& records,
                  Global enough) {
  // A difference worth a quarter of a region's cost is far from being a border.
  const double limit = problem.rules.per_region / 4;
  // A round that leaves more than this share of the blocks has found most neighbours to differ.
  constexpr double kStalled = 0.9;
  Partition blocks = joined(problem, [](Local, Local) { return false; });
  while (blocks.count > enough) {
    heed_stop(problem.comm());
    const Global before = blocks.count;
    blocks = join_nearest(problem, form, records, blocks, limit);
    if (static_cast<double>(blocks.count) > kStalled * static_cast<double>(before)) break;
  }
  return blocks;
}

Partition open_borders(const RegionProblem& problem, const Partition& blocks, std::vector<Local> labels) {
  const LocalGraph& graph = problem.graph;
  labels = graph.with_ghosts(std::move(labels));
  std::vector<int> is_inner(blocks.parts, 1);
  for (std::size_t edge = 0; edge < graph.edges(); ++edge) {
    if (labels[graph.from()[edge]] == labels[graph.to()[edge]]) continue;
    for (const Local end : {graph.from()[edge], graph.to()[edge]}) {
      if (end < graph.owned()) is_inner[blocks.part_of[end]] = 0;
    }
  }
  blocks.groups.min(is_inner);
  const std::vector<Global> names = group_names(graph, blocks);
  return joined(problem, [&](Local from, Local to) {
    return names[from] == names[to] && is_inner[blocks.part_of[from]] != 0;
  });
}

Blocks::Blocks(const RegionProblem& problem, const RecordForm& record_form, const UnitRecords& units,
               const Partition& partition)
    : form(record_form),
      rules(problem.rules),
      is_chain(problem.is_chain),
      squares(units.squares),
      values(units.values) {
  const Communicator& comm = problem.comm();
  const std::vector<Global> firsts = first_places_of(problem, partition);
  first_places = comm.gather_all(firsts);
  std::ranges::sort(first_places);
  first_places.erase(std::unique(first_places.begin(), first_places.end()), first_places.end());
  const auto position = [&](Global first) {
    return static_cast<Local>(std::ranges::lower_bound(first_places, first) - first_places.begin());
  };
  std::vector<Local> of_part(firsts.size());
  std::ranges::transform(firsts, of_part.begin(), position);
  of_node = take_rows(of_part, partition.part_of);
  std::vector<double> all = std::move(sum_by(units.records, of_node, first_places.size()).values());
  comm.sum(all);
  const std::size_t count = position(problem.graph.nodes().total());
  const std::size_t width = form.width();
  islands = Matrix(first_places.size() - count, width, {all.data() + count * width, all.data() + all.size()});
  all.resize(count * width);
  records = Matrix(count, width, std::move(all));
  first_places.resize(count);

  borders = find_borders(problem.graph, problem.weights, of_node);
  std::erase_if(borders, [&](const Border& border) { return border.second >= count; });
  const Buckets ends(2 * borders.size(), count, [&](std::size_t end) {
    return end % 2 == 0 ? borders[end / 2].first : borders[end / 2].second;
  });
  starts_ = ends.starts();
  for (const Local end : ends.order()) {
    const Border& border = borders[end / 2];
    links_.push_back({end % 2 == 0 ? border.second : border.first, static_cast<float>(border.edges)});
  }
}

Labels Blocks::apart() const {
  Labels labels{std::vector<Local>(size()), size()};
  std::iota(labels.of_block.begin(), labels.of_block.end(), 0);
  return labels;
}

Labels Blocks::pieces(const std::vector<Local>& labels) const {
  UnionFind sets(size());
  for (const Border& border : borders) {
    if (labels[border.first] == labels[border.second]) sets.unite(border.first, border.second);
  }
  std::vector<Local> roots;
  const Buffer<Local> numbers = std::move(sets).number(roots);
  return {{numbers.begin(), numbers.end()}, roots.size()};
}

Matrix Blocks::sums(const Labels& labels) const { return sum_by(records, labels.of_block, labels.count); }

std::vector<Border> Blocks::borders_of(const Labels& labels) const {
  std::vector<Border> found;
  for (const Border& border : borders) {
    const auto [first, second] = std::minmax(labels.of_block[border.first], labels.of_block[border.second]);
    if (first != second) found.push_back({first, second, border.weight, border.edges});
  }
  return add_up_borders(found);
}

double Blocks::cut_edges(const Labels& labels) const {
  double edges = 0;
  for (const Border& border : borders)
    edges += labels.of_block[border.first] == labels.of_block[border.second] ? 0 : border.edges;
  return edges;
}

double Blocks::deviance(const Labels& labels) const {
  const Matrix regions = sums(labels);
  double left = squares;
  for (std::size_t region = 0; region < labels.count; ++region) left -= form.gain(regions[region]);
  return left;
}

std::vector<Local> Blocks::on_nodes(const Labels& labels) const {
  std::vector<Local> extended = labels.of_block;
  const Matrix departures = islands.rows() > 0 ? form.minimisers(sums(labels)) : Matrix();
  std::vector<double> deviances(departures.rows());
  for (std::size_t island = 0; island < islands.rows(); ++island) {
    for (std::size_t region = 0; region < labels.count; ++region)
      deviances[region] = form.deviance(islands[island], departures[region]);
    extended.push_back(static_cast<Local>(std::ranges::min_element(deviances) - deviances.begin()));
  }
  return take_rows(extended, of_node);
}

Labels Blocks::on_blocks(const Communicator& comm, const std::vector<Local>& labels) const {
  std::vector<double> found(size());
  for (std::size_t node = 0; node < labels.size(); ++node) {
    if (of_node[node] < size()) found[of_node[node]] = labels[node];
  }
  comm.max(found);
  return pieces({found.begin(), found.end()});
}

}  // namespace pairfuse
