#include "graph/components.hpp"

#include <algorithm>
#include <limits>

namespace pairfuse {
namespace {

/// Gives each set on a cut the least node id of its component, in O(log) rounds: a set takes its
/// neighbours' least id, so does every set that shared its old one, and then it takes that id's id.
void spread_least_ids(const LocalGraph& graph, const Buffer<Local>& set_of,
                      const std::vector<Local>& cut_edges, const std::vector<Local>& on_cut,
                      std::vector<Global>& ids) {
  const Communicator& comm = graph.comm();
  const Ownership& nodes = graph.nodes();
  Buffer<Global> id_of_node(graph.padded_nodes());
  while (true) {
    for (const Local edge : cut_edges) id_of_node[graph.from()[edge]] = ids[set_of[graph.from()[edge]]];
    graph.halo().update(id_of_node.data());
    std::vector<Global> least = ids;
    for (const Local edge : cut_edges) {
      Global& id = least[set_of[graph.from()[edge]]];
      id = std::min(id, id_of_node[graph.to()[edge]]);
    }
    if (comm.all(least == ids)) return;
    Groups(comm, ids, on_cut).min(least);

    const std::vector<Global> parents = take_rows(least, on_cut);
    const Route route(comm, nodes, parents);
    std::vector<Global> answers = route.forward(parents);
    for (Global& id : answers) id = least[set_of[nodes.local(id)]];
    answers = route.backward(std::move(answers));
    for (std::size_t k = 0; k < on_cut.size(); ++k) ids[on_cut[k]] = answers[k];
  }
}

}  // namespace

Buffer<Local> UnionFind::number(std::vector<Local>& roots) && {
  // A parent comes before its children, so it has its number by the time they need it.
  Buffer<Local> found(parent_.size());
  Local count = 0;
  for (Local member = 0; member < parent_.size(); ++member) {
    const Local parent = parent_[member];
    parent_[member] = count;
    parent_[member] = parent_[parent];
    found[count] = member;
    count += parent == member ? 1 : 0;
  }
  roots.insert(roots.end(), found.begin(), found.begin() + count);
  return std::move(parent_);
}

Partition join_across_ranks(const LocalGraph& graph, UnionFind sets, const std::vector<Local>& cut_edges) {
  const Ownership& nodes = graph.nodes();
  std::vector<Local> roots;
  Buffer<Local> part_of = std::move(sets).number(roots);
  std::vector<Global> ids(roots.size());
  std::ranges::transform(roots, ids.begin(), [&](Local root) { return nodes.global(root); });

  std::vector<std::uint8_t> is_on_cut(ids.size());
  std::vector<Local> on_cut;
  for (const Local edge : cut_edges) {
    const Local set = part_of[graph.from()[edge]];
    if (std::exchange(is_on_cut[set], 1) == 0) on_cut.push_back(set);
  }
  if (graph.comm().any(!on_cut.empty())) spread_least_ids(graph, part_of, cut_edges, on_cut, ids);

  // Sets that met by way of another rank become one part.
  std::vector<Local> shared;
  if (!on_cut.empty()) {
    Numbering seen;
    std::vector<Local> part_of_set(ids.size());
    Local parts = 0;
    for (std::size_t set = 0; set < ids.size(); ++set) {
      const Local group = is_on_cut[set] != 0 ? seen(ids[set]) : kNoLocal;
      if (group < shared.size()) {
        part_of_set[set] = shared[group];
        continue;
      }
      if (group != kNoLocal) shared.push_back(parts);
      part_of_set[set] = parts;
      ids[parts++] = ids[set];
    }
    ids.resize(parts);
    for (Local& part : part_of) part = part_of_set[part];
  }
  const Global count =
      graph.comm().count(std::ranges::count_if(ids, [&](Global id) { return nodes.owns(id); }));
  Groups groups(graph.comm(), ids, std::move(shared));
  return {std::move(part_of), ids.size(), std::move(groups), count};
}

std::vector<double> group_sizes(const Partition& partition) {
  std::vector<double> sizes(partition.parts);
  for (const Local part : partition.part_of) ++sizes[part];
  partition.groups.sum(sizes);
  return sizes;
}

std::vector<Global> part_names(const Communicator& comm, const Partition& partition) {
  std::vector<Global> names = Ownership(comm, partition.parts).ids();
  partition.groups.min(names);
  return names;
}

std::vector<Global> group_names(const LocalGraph& graph, const Partition& partition) {
  return graph.with_ghosts(take_rows(part_names(graph.comm(), partition), partition.part_of));
}

std::vector<Local> first_nodes(const Partition& partition, const std::vector<Global>& unit_of_node) {
  std::vector<Global> least(partition.parts, std::numeric_limits<Global>::max());
  for (std::size_t node = 0; node < unit_of_node.size(); ++node)
    least[partition.part_of[node]] = std::min(least[partition.part_of[node]], unit_of_node[node]);
  partition.groups.min(least);
  std::vector<Local> nodes;
  for (Local node = 0; node < unit_of_node.size(); ++node) {
    if (unit_of_node[node] == least[partition.part_of[node]]) nodes.push_back(node);
  }
  return nodes;
}

Partition single_group(const Communicator& comm, const Ownership& nodes) {
  const std::size_t parts = std::min<std::size_t>(nodes.owned(), 1);
  const std::vector<Global> ids(parts, 0);
  return {Buffer<Local>(nodes.owned(), 0), parts, Groups(comm, ids, std::vector<Local>(parts, 0)), 1};
}

Partition partition_by_label(const Communicator& comm, const Ownership& nodes,
                             const std::vector<Global>& labels) {
  Numbering numbering;
  Buffer<Local> part_of(labels.size());
  std::vector<Global> ids;
  for (std::size_t node = 0; node < labels.size(); ++node) {
    part_of[node] = numbering(labels[node]);
    if (part_of[node] == ids.size()) ids.push_back(nodes.global(node));
  }
  std::vector<Local> all(ids.size());
  std::iota(all.begin(), all.end(), 0);
  Groups groups(comm, numbering.keys(), std::move(all));
  groups.min(ids);
  const Global count = comm.count(std::ranges::count_if(ids, [&](Global id) { return nodes.owns(id); }));
  return {std::move(part_of), ids.size(), std::move(groups), count};
}

}  // namespace pairfuse
