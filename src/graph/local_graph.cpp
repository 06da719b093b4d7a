#include "graph/local_graph.hpp"

#include <algorithm>

#include "base/buckets.hpp"
#include "base/numbering.hpp"

namespace pairfuse {
namespace {

std::vector<Global> ghosts_of(const std::vector<CutEdge>& cut) {
  Numbering seen;
  for (const CutEdge& edge : cut) seen(edge.to);
  std::vector<Global> ghosts = seen.keys();
  std::ranges::sort(ghosts);
  return ghosts;
}

Numbering numbering_of(const std::vector<Global>& ghosts) {
  Numbering numbering;
  for (const Global ghost : ghosts) numbering(ghost);
  return numbering;
}

}  // namespace

void sort_cut_edges(const Ownership& nodes, std::vector<CutEdge>& cut) {
  if (cut.empty()) return;
  // By the other rank, then by the lower rank's node, then by the higher's: stable counting sorts, last key
  // first.
  const auto sort_by = [&](std::size_t keys, auto key_of) {
    cut = take_rows(cut, Buckets(cut.size(), keys, [&](std::size_t e) { return key_of(cut[e]); }).order());
  };
  const std::vector<Global> ghosts = ghosts_of(cut);
  const Numbering numbering = numbering_of(ghosts);
  for (CutEdge& edge : cut) edge.to = numbering.find(edge.to);
  const Global first_higher = std::ranges::lower_bound(ghosts, nodes.first()) - ghosts.begin();
  const std::size_t keys = std::max(ghosts.size(), nodes.owned());
  sort_by(keys, [&](const CutEdge& edge) { return edge.to < first_higher ? edge.from : edge.to; });
  sort_by(keys, [&](const CutEdge& edge) { return edge.to < first_higher ? edge.to : edge.from; });
  std::vector<int> owners(ghosts.size());
  std::ranges::transform(ghosts, owners.begin(), [&](Global ghost) { return nodes.owner(ghost); });
  if (owners.front() != owners.back())
    sort_by(owners.back() + 1, [&](const CutEdge& edge) { return owners[edge.to]; });
  for (CutEdge& edge : cut) edge.to = ghosts[edge.to];
}

LocalGraph::LocalGraph(const Communicator& comm, const Ownership& nodes, Buffer<Local> from, Buffer<Local> to,
                       const std::vector<CutEdge>& cut)
    : LocalGraph(comm, nodes, std::move(from), std::move(to), cut, ghosts_of(cut)) {}

LocalGraph::LocalGraph(const Communicator& comm, const Ownership& nodes, Buffer<Local> from, Buffer<Local> to,
                       const std::vector<CutEdge>& cut, const std::vector<Global>& ghosts)
    : comm_(comm),
      nodes_(nodes),
      halo_(comm, nodes, ghosts),
      from_(std::move(from)),
      to_(std::move(to)),
      interior_(from_.size()),
      first_upward_(interior_),
      edges_(interior_ + cut.size()),
      total_edges_(comm.count(2 * interior_ + cut.size()) / 2),
      cut_counts_(halo_.neighbours().size()) {
  from_.resize(round_up(edges_, kBlock), 0);
  to_.resize(from_.size(), 0);
  const Numbering numbering = numbering_of(ghosts);
  std::size_t neighbour = 0;
  for (std::size_t k = 0; k < cut.size(); ++k) {
    from_[interior_ + k] = cut[k].from;
    to_[interior_ + k] = static_cast<Local>(owned()) + numbering.find(cut[k].to);
    while (cut[k].to >= nodes.first_of(halo_.neighbours()[neighbour].rank + 1)) ++neighbour;
    ++cut_counts_[neighbour];
    first_upward_ += cut[k].to < nodes.first() ? 1 : 0;
  }
}

void LocalGraph::copy_upward(char* rows, std::size_t row_bytes) const {
  Transfer transfer;
  for (std::size_t k = 0; k < cut_counts_.size(); ++k) {
    const int rank = halo_.neighbours()[k].rank;
    const std::size_t bytes = cut_counts_[k] * row_bytes;
    if (rank < comm_.rank()) {
      transfer.receive(comm_, rank, rows, bytes);
    } else {
      transfer.send(comm_, rank, rows, bytes);
    }
    rows += bytes;
  }
  transfer.wait();
}

}  // namespace pairfuse
