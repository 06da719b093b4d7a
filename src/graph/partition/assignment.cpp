#include "graph/partition/assignment.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "base/random.hpp"
#include "graph/partition/bisection.hpp"
#include "graph/partition/patches.hpp"
#include "graph/partition/scotch.hpp"

namespace pairfuse {
namespace {

// Work is counted in halves of what an edge costs in a sweep. A row counts 1, and so does each end of an
// edge; a rank that has one end of a cut edge does the work of both.
constexpr double kPerNode = 4;
/// What messages, and aggregates that stop at the cut, add for each end of a cut edge.
constexpr double kPerMessage = 2;

// What each method costs for each unit of work, in sweeps (docs/scaling.md).
constexpr double kBisectionPrice = 2;
constexpr double kPatchesPrice = 20;
constexpr double kScotchPrice = 120;  // For each halving of the ranks.
constexpr double kScotchStart = 2e6;  // Its fixed cost, as work.
/// The work of a patch, which touches far fewer others than single units may.
constexpr double kPerPatch = 16;
/// A sweep that costs this many times the least has most of its edges cut. Clusters then cannot be
/// contracted, and the sweeps grow in number too.
constexpr double kScatteredCost = 1.5;
/// A rank with more than this times the mean load is worth relieving,
constexpr double kMostImbalance = 1.05;
/// by units that are each below this share of it, and so cannot overload another.
constexpr double kLightShare = 1.0 / 16;

class Assigner {
 public:
  Assigner(const Communicator& comm, const Workload& workload)
      : comm_(comm), load_(workload), units_(workload.units), work_(units_.owned()) {
    std::vector<Local> degrees(load_.ends.slots());
    for (const Edge& edge : load_.edges) {
      ++degrees[units_.local(edge.from)];
      ++degrees[load_.ends.slot(edge.to)];
    }
    load_.ends.fold(degrees);
    // Neighbours beyond the units that a rank can have are cut by any method.
    const double room = static_cast<double>(units_.total()) / comm.size();
    double forced = 0;
    double heaviest = 0;
    for (std::size_t unit = 0; unit < work_.size(); ++unit) {
      work_[unit] =
          degrees[unit] + kPerNode + static_cast<double>(load_.rows.first(unit + 1) - load_.rows.first(unit));
      const double cut = std::max(degrees[unit] - room, 0.0);
      forced += cut;
      heaviest = std::max(heaviest, work_[unit] + cut);
    }
    fair_share_ = comm.sum(std::reduce(work_.begin(), work_.end())) / comm.size();
    forced = comm.sum(forced) / comm.size();
    least_cost_ = std::max(fair_share_ + forced, comm.max(heaviest)) + kPerMessage * forced;
  }

  Assignment assign() && {
    consider("input order", in_input_order());
    if (comm_.any(load_.points.columns() > 0) && repays(kBisectionPrice * fair_share_))
      consider("bisection", bisect(comm_, units_, load_.points, work_));
    consider_graph_methods();
    constexpr int kMostEvenings = 4;
    for (int round = 0; round < kMostEvenings && is_uneven(); ++round) {
      if (!consider(best_.method, evened(round))) break;
    }
    return std::move(best_);
  }

 private:
  /// PT-Scotch removes about this share of what the patches waste.
  static constexpr double kScotchGain = 0.5;

  [[nodiscard]] bool repays(double price, double gain = 1) const {
    return gain * (cost_ - least_cost_) * load_.sweeps > price;
  }

  void consider_graph_methods() {
    const Global edges = comm_.count(load_.edges.size());
    const auto units = static_cast<double>(units_.total());
    // Where a unit's neighbours would fill half a rank, no method cuts much less than another.
    if (4 * static_cast<double>(edges) * comm_.size() > units * units) return;
    // One rank partitions the patches.
    const auto patches = static_cast<double>(patch_count(comm_, units_.total()));
    const bool are_units = patches == units;
    const double patch_work = are_units ? fair_share_ * comm_.size() : kPerPatch * patches;
    const double scotch_price = kScotchPrice * std::log2(comm_.size());
    const bool is_scattered = !are_units && cost_ > kScatteredCost * least_cost_;
    if (!is_scattered && !repays(kPatchesPrice * fair_share_ + kScotchStart + scotch_price * patch_work))
      return;
    const Adjacency adjacency(comm_, units_, load_.edges, false);
    consider("patches", ranks_by_patches(comm_, units_, adjacency, work_));
    if (!are_units && scotch_can_take(comm_, units_.total(), edges) &&
        repays(comm_.size() * kScotchStart + scotch_price * fair_share_, kScotchGain))
      consider("pt-scotch", scotch_parts(comm_, adjacency, work_, comm_.size()));
  }

  /// Keeps the assignment if a sweep would be quicker with it. Cut edges are counted on a sample.
  bool consider(std::string method, std::optional<std::vector<int>> offered) {
    if (!offered) return false;
    std::vector<int>& ranks = *offered;
    constexpr std::size_t kEdgesSampled = 8192;
    const std::size_t count = comm_.size();
    std::vector<double> loads(count + 1);  // The last entry counts the ends of cut edges.
    for (std::size_t unit = 0; unit < work_.size(); ++unit) loads[ranks[unit]] += work_[unit];
    const std::vector<int> extended = load_.ends.extend(ranks);
    // The step is odd, to avoid a grid's period.
    const std::size_t step = load_.edges.size() / kEdgesSampled | 1U;
    for (std::size_t e = 0; e < load_.edges.size(); e += step) {
      const std::size_t from = extended[units_.local(load_.edges[e].from)];
      const std::size_t to = extended[load_.ends.slot(load_.edges[e].to)];
      for (const std::size_t entry : {from, to, count, count})
        loads[entry] += from != to ? static_cast<double>(step) : 0;
    }
    comm_.sum(loads);
    const double cut_ends = loads.back() / comm_.size();
    loads.pop_back();
    const double cost = std::ranges::max(loads) + kPerMessage * cut_ends;
    if (cost >= cost_) return false;
    cost_ = cost;
    loads_ = std::move(loads);
    best_ = {std::move(ranks), std::move(method)};
    return true;
  }

  [[nodiscard]] std::vector<int> in_input_order() const {
    const std::vector<double> totals = comm_.gather_all(std::vector{std::reduce(work_.begin(), work_.end())});
    double before = std::reduce(totals.begin(), totals.begin() + comm_.rank());
    std::vector<int> ranks(work_.size());
    for (std::size_t unit = 0; unit < work_.size(); ++unit) {
      ranks[unit] = std::min(static_cast<int>((before + work_[unit] / 2) / fair_share_), comm_.size() - 1);
      before += work_[unit];
    }
    return ranks;
  }

  [[nodiscard]] double mean_load() const { return std::reduce(loads_.begin(), loads_.end()) / comm_.size(); }
  [[nodiscard]] bool is_uneven() const { return std::ranges::max(loads_) > kMostImbalance * mean_load(); }

  /// Light units, drawn at random, move from the ranks above the mean load to those below it. That only pays
  /// round hubs and in dense graphs, where most edges are cut anyway.
  [[nodiscard]] std::vector<int> evened(int round) const {
    const double mean = mean_load();
    const auto is_light = [&](std::size_t unit) { return work_[unit] < kLightShare * mean; };
    std::vector<int> ranks = best_.ranks;
    std::vector<double> movable(loads_.size());
    for (std::size_t unit = 0; unit < ranks.size(); ++unit)
      movable[ranks[unit]] += is_light(unit) ? work_[unit] : 0;
    comm_.sum(movable);
    std::vector<double> room(loads_.size());
    std::transform_inclusive_scan(loads_.begin(), loads_.end(), room.begin(), std::plus<>(),
                                  [&](double load) { return std::max(mean - load, 0.0); });
    for (std::size_t unit = 0; unit < ranks.size(); ++unit) {
      Random random(scramble(round), units_.global(unit));
      // A unit that moves brings the work of its cut edges too.
      constexpr double kShareMoved = 0.7;
      if (!is_light(unit) ||
          random.uniform() * movable[ranks[unit]] >= kShareMoved * (loads_[ranks[unit]] - mean))
        continue;
      ranks[unit] =
          static_cast<int>(std::ranges::lower_bound(room, random.uniform() * room.back()) - room.begin());
    }
    return ranks;
  }

  const Communicator& comm_;
  const Workload& load_;
  const Ownership& units_;
  std::vector<double> work_;
  double fair_share_ = 0;
  double least_cost_ = 0;  // No method can do better.
  Assignment best_;
  double cost_ = std::numeric_limits<double>::infinity();  // Of a sweep with `best_`,
  std::vector<double> loads_;                              // and each rank's work in it.
};

}  // namespace

Assignment assign_ranks(const Communicator& comm, const Workload& workload) {
  if (comm.size() == 1) return {std::vector<int>(workload.units.owned()), "none"};
  return Assigner(comm, workload).assign();
}

double imbalance(const LocalGraph& graph, const Rows& rows) {
  const double work =
      static_cast<double>(2 * graph.edges() + rows.y.rows()) + kPerNode * static_cast<double>(graph.owned());
  return graph.comm().max(work) * graph.comm().size() / graph.comm().sum(work);
}

}  // namespace pairfuse
