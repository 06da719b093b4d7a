#include "select/regions/given_count.hpp"

#include <cmath>
#include <queue>

#include "parallel/stop.hpp"

namespace pairfuse {
namespace {

/// No fit makes up for this share of a floor.
constexpr double kLeastShortfall = 0.01;
/// Changes below this share of the whole deviance are rounding error.
constexpr double kRounding = 1e-11;
/// The work, in visits to blocks: enough for a small map to settle, and a few passes over a large one.
constexpr std::size_t kLeastVisits = 3'000'000;
constexpr std::size_t kVisitsPerBlock = 30;

/// Moves single blocks across borders while that helps. To leave a local optimum it merges two neighbouring
/// regions and splits one along a random spanning tree, and undoes that if the moves do not make it pay.
class LocalSearch {
 public:
  LocalSearch(const Blocks& blocks, const Labels& start, std::uint64_t seed)
      : blocks_(blocks),
        form_(blocks.form),
        labels_(start.of_block),
        regions_(blocks.sums(start)),
        random_(seed, 0),
        marks_(blocks.size()),
        is_queued_(blocks.size()),
        scratch_(form_.width()),
        per_shortfall_(blocks.squares / kLeastShortfall + 1),
        tolerance_(kRounding * blocks.squares) {
    for (std::size_t region = 0; region < start.count; ++region) costs_.push_back(cost(regions_[region]));
  }

  std::optional<Labels> run() && {
    const std::size_t budget = kLeastVisits + kVisitsPerBlock * blocks_.size();
    // Uphill steps start at about this share of a block's deviance, and fall to nothing.
    constexpr double kFirstUphill = 0.5;
    for (Local block = 0; block < blocks_.size(); ++block) enqueue(block);
    descend();
    std::vector<Local> best = labels_;
    double least = change_;
    const double uphill =
        kFirstUphill * blocks_.deviance({labels_, costs_.size()}) / static_cast<double>(blocks_.size());
    for (; work_ < budget && !blocks_.borders.empty(); ++work_) {
      const Border& border = blocks_.borders[random_.below(blocks_.borders.size())];
      if (labels_[border.first] == labels_[border.second]) continue;
      const double before = change_;
      moves_.clear();
      if (recombine(border)) {
        descend();
        const double left = 1 - static_cast<double>(work_) / static_cast<double>(budget);
        if (change_ < least - tolerance_) best = labels_, least = change_;
        if (change_ < before - uphill * left * std::log(random_.uniform())) continue;
      }
      const auto made = std::exchange(moves_, {});
      for (std::size_t k = made.size(); k-- > 0;) move(made[k].first, made[k].second);
      change_ = before;
    }
    Labels found = blocks_.pieces(best);
    const Matrix regions = blocks_.sums(found);
    for (std::size_t region = 0; region < found.count; ++region) {
      if (blocks_.shortfall(regions[region]) > 0) return std::nullopt;
    }
    return found;
  }

 private:
  double cost(const double* record) const {
    return per_shortfall_ * blocks_.shortfall(record) -
           (record[form_.size_at()] > 0 ? form_.gain(record) : 0);
  }
  double cost(const double* record, double sign, const double* other) {
    for (std::size_t k = 0; k < scratch_.size(); ++k) scratch_[k] = record[k] + sign * other[k];
    return cost(scratch_.data());
  }

  void move(Local block, Local to) {
    const Local from = std::exchange(labels_[block], to);
    moves_.emplace_back(block, from);
    for (const auto& [region, sign] : {std::pair(from, -1.0), std::pair(to, 1.0)}) {
      add_scaled(regions_[region], sign, blocks_.records[block], form_.width());
      change_ -= std::exchange(costs_[region], cost(regions_[region]));
      change_ += costs_[region];
    }
  }

  void enqueue(Local block) {
    if (!is_queued_[block]) queue_.push_back(block);
    is_queued_[block] = true;
  }

  void descend() {
    for (std::size_t next = 0; next < queue_.size(); ++next, ++work_) {
      const Local block = queue_[next];
      is_queued_[block] = false;
      const Local from = labels_[block];
      const double* record = blocks_.records[block];
      if (regions_[from][form_.size_at()] == record[form_.size_at()]) continue;
      Local to = from;
      double least = 0;
      for (const Blocks::Link& link : blocks_.links(block)) {
        const Local region = labels_[link.block];
        if (region == from || region == to) continue;
        const double rise = cost(regions_[region], 1, record) - costs_[region];
        if (to == from || rise < least) to = region, least = rise;
      }
      if (to == from || least + cost(regions_[from], -1, record) - costs_[from] >= -tolerance_ ||
          !can_leave(block))
        continue;
      move(block, to);
      for (const Blocks::Link& link : blocks_.links(block)) enqueue(link.block);
    }
    queue_.clear();
  }

  /// Lists the blocks that `start` reaches within its region, apart from marked ones, until `is_enough()`.
  template <class IsEnough>
  void explore(Local start, IsEnough is_enough) {
    found_ = {start};
    marks_[start] = mark_;
    for (std::size_t next = 0; next < found_.size() && !is_enough(); ++next, ++work_) {
      for (const Blocks::Link& link : blocks_.links(found_[next])) {
        if (labels_[link.block] == labels_[start] && std::exchange(marks_[link.block], mark_) != mark_)
          found_.push_back(link.block);
      }
    }
  }

  /// True if a short search shows that the block's region stays connected without it.
  bool can_leave(Local block) {
    constexpr std::size_t kShortSearch = 200;
    const auto links = blocks_.links(block);
    const auto is_cut_off = [&](const Blocks::Link& link) {
      return labels_[link.block] == labels_[block] && marks_[link.block] != mark_;
    };
    marks_[block] = ++mark_;
    const auto is_whole = [&] { return std::ranges::none_of(links, is_cut_off); };
    explore(std::ranges::find_if(links, is_cut_off)->block,
            [&] { return found_.size() > kShortSearch || is_whole(); });
    return is_whole();
  }

  std::vector<Local> region_of(Local block) {
    ++mark_;
    explore(block, [] { return false; });
    return found_;
  }

  /// False if the region that was to be split is one block.
  bool recombine(const Border& border) {
    const Local freed = labels_[border.second];
    for (const Local block : region_of(border.second)) move(block, labels_[border.first]);
    const bool is_local = random_.uniform() < 0.5;
    const std::vector<Local> members =
        region_of(is_local ? border.first : static_cast<Local>(random_.below(blocks_.size())));
    if (members.size() < 2) return false;
    for (const Local block : best_branch(members)) move(block, freed);
    for (const Local block : members) enqueue(block);
    for (const auto& [block, region] : moves_) {
      for (const Blocks::Link& link : blocks_.links(block)) enqueue(link.block);
    }
    return true;
  }

  /// The branch that is best cut from a spanning tree of a region. The tree tends to join blocks that are
  /// alike.
  std::vector<Local> best_branch(const std::vector<Local>& members) {
    struct Offer {
      double length;
      Local block, parent;

      bool operator<(const Offer& other) const { return length > other.length; }
    };
    heed_stop();
    std::priority_queue<Offer> offers;
    offers.push({0, members[0], 0});
    std::vector<Offer> tree;
    for (++mark_; !offers.empty(); ++work_) {
      const Offer top = offers.top();
      offers.pop();
      if (std::exchange(marks_[top.block], mark_) == mark_) continue;
      for (const Blocks::Link& link : blocks_.links(top.block)) {
        if (labels_[link.block] != labels_[top.block] || marks_[link.block] == mark_) continue;
        const double rise = form_.rise(blocks_.records[top.block], blocks_.records[link.block]);
        offers.push({(rise + tolerance_) * random_.uniform(), link.block, static_cast<Local>(tree.size())});
      }
      tree.push_back(top);
    }
    Matrix below(tree.size(), form_.width());
    std::size_t best = 0;
    double least = 0;
    for (std::size_t k = tree.size() - 1; k > 0; --k) {
      add_scaled(below[k], 1, blocks_.records[tree[k].block], form_.width());
      add_scaled(below[tree[k].parent], 1, below[k], form_.width());
      const double both = cost(below[k]) + cost(regions_[labels_[members[0]]], -1, below[k]);
      if (best == 0 || both < least - tolerance_) best = k, least = both;
    }
    std::vector<bool> is_cut(tree.size());
    std::vector<Local> branch;
    for (std::size_t k = best; k < tree.size(); ++k) {
      is_cut[k] = k == best || is_cut[tree[k].parent];
      if (is_cut[k]) branch.push_back(tree[k].block);
    }
    return branch;
  }

  const Blocks& blocks_;
  const RecordForm& form_;
  std::vector<Local> labels_;
  Matrix regions_;
  std::vector<double> costs_;
  double change_ = 0;                           // Of the sum of the costs, since the start.
  std::vector<std::pair<Local, Local>> moves_;  // Blocks and the regions that they left.
  Random random_;
  std::vector<std::size_t> marks_;
  std::size_t mark_ = 0;
  std::vector<Local> found_, queue_;
  std::vector<bool> is_queued_;
  std::vector<double> scratch_;
  double per_shortfall_;
  double tolerance_;
  std::size_t work_ = 0;
};

}  // namespace

std::optional<Labels> improve_regions(const Blocks& blocks, const Labels& start, std::uint64_t seed) {
  return LocalSearch(blocks, start, seed).run();
}

}  // namespace pairfuse
