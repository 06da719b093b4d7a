#include "select/tree/linkage.hpp"

#include <algorithm>
#include <numeric>

#include "base/numbering.hpp"
#include "graph/components.hpp"
#include "parallel/sort.hpp"
#include "select/tree/depth.hpp"

namespace pairfuse {
namespace {

/// Branches are numbered as SciPy does: first the units, then the rows.
struct Branch {
  Global id;
  Global size;
};

struct Renaming {
  Global was;
  Branch now;
};

/// Kruskal's algorithm on one rank's run of the sorted links. Ranks take their turns in order, and each tells
/// the later ones what became of the branches that it joined, so that none knows of more branches than its
/// links touch.
class Merger {
 public:
  Merger(const std::vector<Link>& links, Global units, std::size_t stages)
      : next_id_(units), per_stage_(stages) {
    // Links that reach about all units need no numbering of their own.
    if (2 * std::ssize(links) >= units) {
      for (const Link& link : links)
        joins_.push_back({static_cast<Local>(link.from), static_cast<Local>(link.to), link.stage});
      for (Global unit = 0; unit < units; ++unit) branches_.push_back({unit, 1});
      return;
    }
    Numbering ends;
    for (const Link& link : links) joins_.push_back({ends(link.from), ends(link.to), link.stage});
    for (const Global unit : ends.keys()) branches_.push_back({unit, 1});
  }

  void hear(const std::vector<Renaming>& renamings) {
    Numbering renamed;
    for (const Renaming& renaming : renamings) {
      renamed(renaming.was);
      next_id_ = std::max(next_id_, renaming.now.id + 1);
    }
    for (Branch& branch : branches_) {
      if (const Local k = renamed.find(branch.id); k != kNoLocal) branch = renamings[k].now;
    }
  }

  std::vector<Renaming> merge(Global units) {
    // Ends that earlier ranks have joined start as one set.
    UnionFind sets(branches_.size());
    Numbering joined;
    std::vector<Local> first_ends;
    std::vector<std::pair<Global, Local>> started;
    for (Local end = 0; end < branches_.size(); ++end) {
      const Local seen = branches_[end].id < units ? kNoLocal : joined(branches_[end].id);
      if (seen == first_ends.size()) first_ends.push_back(end);
      if (seen == kNoLocal || !sets.unite(first_ends[seen], end))
        started.emplace_back(branches_[end].id, end);
    }
    for (const Join& join : joins_) {
      const auto [kept, gone] = std::minmax({sets.find(join.from), sets.find(join.to)});
      if (!sets.unite(kept, gone)) continue;
      const auto [first, second] = std::minmax({branches_[kept].id, branches_[gone].id});
      branches_[kept] = {next_id_++, branches_[kept].size + branches_[gone].size};
      rows_.insert(rows_.end(), {static_cast<double>(first), static_cast<double>(second),
                                 static_cast<double>(join.stage), static_cast<double>(branches_[kept].size)});
      ++per_stage_[join.stage];
    }
    std::vector<Renaming> renamings;
    for (const auto& [id, end] : started) {
      if (const Branch& now = branches_[sets.find(end)]; now.id != id) renamings.push_back({id, now});
    }
    return renamings;
  }

  Matrix with_heights(const Communicator& comm, const std::vector<double>& heights) && {
    const std::size_t count = rows_.size() / 4;
    Matrix linkage(count, 4, std::move(rows_));
    comm.sum(per_stage_);
    std::vector<Global> ends(per_stage_.size());
    std::partial_sum(per_stage_.begin(), per_stage_.end(), ends.begin());
    const Ownership rows(comm, count);
    for (std::size_t row = 0; row < count; ++row) {
      const auto stage = static_cast<std::size_t>(linkage[row][2]);
      const double above =
          static_cast<double>(ends[stage] - 1 - rows.global(row)) / static_cast<double>(per_stage_[stage]);
      linkage[row][2] = heights[stage + 1] - above * (heights[stage + 1] - heights[stage]);
    }
    return linkage;
  }

 private:
  struct Join {
    Local from, to;
    std::uint32_t stage;
  };

  std::vector<Join> joins_;
  std::vector<Branch> branches_;  // Per distinct end of a link.
  Global next_id_;
  std::vector<double> rows_;  // With the stage in place of the height.
  std::vector<Global> per_stage_;
};

/// Each row's two branches, the larger first.
std::vector<Branch> branches_of(const Communicator& comm, const Ownership& rows, const Matrix& linkage) {
  const Global units = rows.total() + 1;
  std::vector<Global> sizes(linkage.rows());
  std::vector<Branch> branches;
  std::vector<Global> wanted;
  for (std::size_t row = 0; row < linkage.rows(); ++row) {
    sizes[row] = static_cast<Global>(linkage[row][3]);
    for (const int side : {0, 1}) {
      branches.push_back({static_cast<Global>(linkage[row][side]), 1});
      if (branches.back().id >= units) wanted.push_back(branches.back().id - units);
    }
  }
  sizes = fetch_rows(comm, rows, sizes, wanted);
  auto size = sizes.begin();
  for (Branch& branch : branches) branch.size = branch.id >= units ? *size++ : 1;
  for (std::size_t k = 0; k < branches.size(); k += 2) {
    if (branches[k].size < branches[k + 1].size) std::swap(branches[k], branches[k + 1]);
  }
  return branches;
}

/// Marks the `left` highest rows that count, with the least size halved for as long as there are too few.
std::vector<bool> rows_to_undo(const Communicator& comm, const Matrix& linkage,
                               const std::vector<Branch>& branches, Global left, Global least_size,
                               double joined_above) {
  std::vector<bool> undone(linkage.rows());
  for (; left > 0; least_size /= 2) {
    std::vector<std::size_t> counting;
    for (std::size_t row = 0; row < linkage.rows(); ++row) {
      const Global set_apart = is_tied(linkage, row) ? 1 : branches[2 * row + 1].size;
      if (!undone[row] && (linkage[row][2] > joined_above || set_apart >= least_size))
        counting.push_back(row);
    }
    const Ownership places(comm, counting.size());
    for (std::size_t k = 0; k < counting.size(); ++k)
      undone[counting[k]] = places.global(k) >= places.total() - left;
    left -= places.total();
  }
  return undone;
}

}  // namespace

Matrix make_linkage(const Communicator& comm, Global units, std::vector<Link> links,
                    const std::vector<double>& heights) {
  Merger merger(sort_across_ranks(comm, std::move(links)), units, heights.size() - 1);
  for (int turn = 0; turn < comm.size(); ++turn) {
    std::vector<Renaming> renamings = turn == comm.rank() ? merger.merge(units) : std::vector<Renaming>();
    renamings = comm.broadcast(std::move(renamings), turn);
    if (turn < comm.rank()) merger.hear(renamings);
  }
  return std::move(merger).with_heights(comm, heights);
}

std::vector<Global> cut_linkage(const Communicator& comm, const Ownership& units, const Matrix& linkage,
                                Global clusters, Global least_size, double joined_above) {
  const Ownership rows(comm, linkage.rows());
  const Global first_row = units.total();
  const std::vector<Branch> branches = branches_of(comm, rows, linkage);
  const std::vector<bool> undone =
      rows_to_undo(comm, linkage, branches, clusters - 1, least_size, joined_above);
  // The smaller side of an undone merge starts a cluster, as does the root. Every other branch follows its
  // parent.
  const auto leaders = [&](const Ownership& owners, Global offset) {
    std::vector<Global> ids;
    std::vector<Global> followed;
    for (std::size_t k = 0; k < branches.size(); ++k) {
      const Global id = branches[k].id - offset;
      if (id < 0 || id >= owners.total() || (k % 2 == 1 && undone[k / 2])) continue;
      ids.push_back(id);
      followed.push_back(first_row + rows.global(k / 2));
    }
    const Route route(comm, owners, ids);
    ids = route.forward(std::move(ids));
    followed = route.forward(std::move(followed));
    std::vector<Global> found = owners.ids();
    for (Global& id : found) id += offset;
    for (std::size_t k = 0; k < ids.size(); ++k) found[owners.local(ids[k])] = followed[k];
    return found;
  };
  std::vector<Global> of_row = leaders(rows, first_row);
  for (std::size_t row = of_row.size(); row-- > 0;) {
    if (rows.owns(of_row[row] - first_row)) of_row[row] = of_row[rows.local(of_row[row] - first_row)];
  }
  const auto leaders_of = [&](std::vector<Global> followed) {
    for (Global& id : followed) id = std::max(id - first_row, Global{0});
    return fetch_rows(comm, rows, of_row, followed);
  };
  // Each step of a chain now leads to a higher rank, and each round halves the steps.
  for (int reach = 1; reach < comm.size(); reach *= 2) of_row = leaders_of(of_row);
  std::vector<Global> labels = leaders(units, 0);
  if (rows.total() == 0) return labels;
  const std::vector<Global> above = leaders_of(labels);
  for (std::size_t unit = 0; unit < labels.size(); ++unit)
    labels[unit] = labels[unit] < first_row ? labels[unit] : above[unit];
  return labels;
}

}  // namespace pairfuse
