#include "select/cluster_table.hpp"

#include <algorithm>
#include <numeric>

#include "base/vectors.hpp"

namespace pairfuse {

std::vector<Border> add_up_borders(const std::vector<Border>& borders) {
  Numbering pairs;
  std::vector<Border> sums;
  for (const Border& border : borders) {
    const Local at = pairs(static_cast<Global>(border.first) << 32 | border.second);
    if (at == sums.size()) sums.push_back({border.first, border.second, 0, 0});
    sums[at].weight += border.weight;
    sums[at].edges += border.edges;
  }
  return sums;
}

ClusterTable::ClusterTable(const Communicator& comm, const Grouped& grouped, std::size_t most,
                           double least_size) {
  // A group is known by the least of its parts' numbers, and that part speaks for it. Equal sizes are ordered
  // by their coefficients, which do not depend on the rank count.
  struct Entry {
    double size;
    double first_coefficient;
    Global name;
  };
  const Partition& clusters = grouped.clusters;
  const Ownership parts(comm, clusters.parts);
  const std::vector<Global> names = part_names(comm, clusters);
  const std::vector<double> part_sizes = group_sizes(clusters);
  std::vector<Entry> entries;
  for (Local part = 0; part < clusters.parts; ++part) {
    if (names[part] == parts.global(part) && part_sizes[part] >= least_size)
      entries.push_back({part_sizes[part], grouped.coefficients[part][0], names[part]});
  }
  const auto keep_largest = [&] {
    const std::size_t kept = std::min(most, entries.size());
    std::ranges::partial_sort(
        entries, entries.begin() + static_cast<std::ptrdiff_t>(kept), {},
        [](const Entry& entry) { return std::tuple(-entry.size, entry.first_coefficient, entry.name); });
    entries.resize(kept);
  };
  keep_largest();
  entries = comm.gather_all(entries);
  keep_largest();

  centres = Matrix(entries.size(), grouped.coefficients.columns());
  Numbering positions;
  for (const Entry& entry : entries) {
    const Local position = positions(entry.name);
    sizes.push_back(entry.size);
    if (parts.owns(entry.name))
      copy_row(centres[position], grouped.coefficients[parts.local(entry.name)], centres.columns());
  }
  comm.sum(centres.values());
  std::vector<Local> of_part(clusters.parts);
  std::ranges::transform(names, of_part.begin(), [&](Global name) { return positions.find(name); });
  of_node = take_rows(of_part, clusters.part_of);
}

std::vector<Border> find_borders(const LocalGraph& graph, const Buffer<double>& weights,
                                 std::vector<Local> labels) {
  labels = graph.with_ghosts(std::move(labels));
  std::vector<Border> borders;
  std::size_t merged_size = 1 << 16;
  for (std::size_t edge = 0; edge < graph.edges(); ++edge) {
    const auto [first, second] = std::minmax(labels[graph.from()[edge]], labels[graph.to()[edge]]);
    if (first == second || second == kNoLocal || weights[edge] == 0) continue;
    borders.push_back({first, second, graph.share(edge) * weights[edge], graph.share(edge)});
    if (borders.size() > 4 * merged_size)
      merged_size = std::max(merged_size, (borders = add_up_borders(borders)).size());
  }
  borders = add_up_borders(graph.comm().gather_all(add_up_borders(borders)));
  std::ranges::sort(borders, {}, [](const Border& border) { return std::pair(border.first, border.second); });
  return borders;
}

}  // namespace pairfuse
