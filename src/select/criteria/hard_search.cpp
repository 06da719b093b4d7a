#include "select/criteria/hard_search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "select/cluster_table.hpp"
#include "select/criteria/cluster_moves.hpp"
#include "select/criteria/unit_moves.hpp"

namespace pairfuse {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// How hard to search. A small problem has many local optima but is cheap, and gets many tries. In a large
/// one, single units matter little and the local optima are nearly alike. Each count is a budget of
/// arithmetic over the cost of a pass, so it does not depend on the machine. The upper ends give the
/// published optima of the democracy panel, and those of tiny problems by enumeration.
struct Effort {
  static constexpr double kStartsBudget = 3e4;
  static constexpr double kMostStarts = 6;
  static constexpr double kSwapsBudget = 1e6;
  static constexpr double kLeastPatience = 2;
  static constexpr double kMostPatience = 40;
  static constexpr double kTriesBudget = 3e5;
  static constexpr double kMostTries = 60;
  static constexpr double kSharePerCost = 1e-9;
  static constexpr double kGreatestShare = 2e-3;

  explicit Effort(double pass_cost)
      : starts(static_cast<int>(std::clamp(kStartsBudget / pass_cost, 1.0, kMostStarts))),
        patience(static_cast<int>(std::clamp(kSwapsBudget / pass_cost, kLeastPatience, kMostPatience))),
        single_tries(static_cast<std::size_t>(std::min(kTriesBudget / pass_cost, kMostTries))),
        share(std::min(kGreatestShare, kSharePerCost * pass_cost)) {}

  int starts;                ///< Runs of splits from one cluster.
  int patience;              ///< Swaps in a row that may fail.
  std::size_t single_tries;  ///< As `move_single_units` takes them. With none, there are no single moves.
  double share;              ///< As `Reassigner::tolerance` takes it.
};

/// The first splits only have to find about the right number of clusters, and a swap must gain more than the
/// passes that it brings would have. Both take this multiple of the effort's share.
constexpr double kRough = 5;

struct Scored {
  Labelling state;
  double criterion = kInfinity;  ///< Infinite if the options ask for another number of clusters.
};

class HardSearch {
 public:
  explicit HardSearch(const SelectionProblem& problem)
      : problem_(problem),
        fitter_(problem),
        effort_(fitter_.pass_cost(1)),
        is_mbic_(problem.options.select == "mbic"),
        wanted_(problem.options.clusters.value_or(0)),
        most_(static_cast<std::size_t>(std::max(1.0, problem.units() / problem.least_size()))) {
    if (wanted_ == 0) most_ = std::min<std::size_t>(most_, problem.scorer.most_clusters());
  }

  Choice run() && {
    const Labelling one = fitter_.one_cluster();
    keep(score(one));
    if (wanted_ != 1 && most_ > 1) {
      Scored first = split_upward(one);
      effort_ = Effort(fitter_.pass_cost(first.state.count()));
      keep(swap_clusters(std::move(first)));
      for (int start = 1; start < effort_.starts; ++start) keep(swap_clusters(split_upward(one)));
      // The path's fits hold only to the solver's tolerance, so they come last, and count only if they win.
      for (Labelling& start : path_starts()) {
        if (keep(resize(settle(std::move(start), effort_.share), best_.state.count())))
          keep(swap_clusters(best_));
      }
      finish();
    }
    return choice();
  }

 private:
  [[nodiscard]] double criterion_of(double loss, std::size_t count) const {
    const Scorer::Criteria criteria =
        problem_.scorer.score_loss(loss, static_cast<Global>(count * problem_.shape().p));
    return (is_mbic_ ? criteria.mbic : criteria.bic).value_or(kInfinity);
  }

  /// Of a fitted partition, which is entered among the candidates.
  Scored score(Labelling state) {
    const Model& model = fitter_.model();
    const double loss =
        model.has_ridge() ? problem_.comm().sum(model.loss(fitter_.on_nodes(state))) : state.objective;
    double criterion = criterion_of(loss, state.count());
    double& least = least_by_count_.try_emplace(state.count(), criterion).first->second;
    least = std::min(least, criterion);
    if (wanted_ != 0 && state.count() != wanted_) criterion = kInfinity;
    return {std::move(state), criterion};
  }

  /// True if `trial` is better by more than the tolerance with this share.
  [[nodiscard]] bool beats(const Scored& trial, const Scored& other, double share = 0) const {
    const double objective = trial.state.objective;
    return trial.criterion <
           other.criterion - 2 * fitter_.tolerance(objective, share) / problem_.scorer.scale_at(objective);
  }

  bool keep(const Scored& trial) {
    if (!beats(trial, best_)) return false;
    best_ = trial;
    return true;
  }

  Scored settle(Labelling state, double share) {
    fitter_.relax(state, share);
    if (effort_.single_tries > 0) move_single_units(fitter_, state, share, 0);
    return score(std::move(state));
  }

  /// Settled, with this many clusters: at most twice as many as it has.
  Scored change_count(Labelling state, std::size_t count, bool by_seeds, double share) {
    if (count < state.count()) {
      dissolve_clusters(fitter_, state, state.count() - count, ++draws_);
    } else {
      (by_seeds ? seed_clusters : split_clusters)(fitter_, state, count - state.count(), ++draws_);
    }
    return settle(std::move(state), share);
  }

  /// The best of some partitions on the way to this many clusters.
  Scored resize(Scored from, std::size_t count) {
    Scored best = from;
    while (from.state.count() != count) {
      const std::size_t now = from.state.count();
      const std::size_t next = std::clamp(count, now - std::max<std::size_t>(now / 4, 1), 2 * now);
      from = change_count(std::move(from.state), next, false, effort_.share);
      if (beats(from, best)) best = from;
    }
    return best;
  }

  /// Splits from one cluster up to the wanted number, or well past the best.
  Scored split_upward(const Labelling& one) {
    constexpr std::size_t kLeastOvershoot = 3;
    Scored best = score(one);
    for (Scored current = best;;) {
      const std::size_t count = current.state.count();
      const std::size_t top = wanted_ != 0 ? wanted_ : most_;
      const std::size_t found = best.state.count();
      if (count == top || (wanted_ == 0 && count >= found + std::max(kLeastOvershoot, found / 4)))
        return best;
      current =
          change_count(std::move(current.state), std::min(top, count + std::max<std::size_t>(count / 3, 1)),
                       false, kRough * effort_.share);
      if (beats(current, best)) best = current;
    }
  }

  /// Adds some clusters and takes as many away, or the reverse, until that has long been in vain. If the
  /// number of clusters is free, the partition in between competes too, and so does one a cluster off.
  Scored swap_clusters(Scored current) {
    if (effort_.single_tries == 0) current = settle(std::move(current.state), effort_.share);
    for (int failures = 0, turn = 0; failures < effort_.patience; ++turn) {
      const std::size_t count = current.state.count();
      Random random(++draws_, 0);
      const std::size_t size = 1 + random.below(std::max<std::size_t>(count / 4, 2));
      const std::size_t above = std::min({count + size, 2 * count, most_});
      const std::size_t below = count - std::min(size, count / 2);
      const bool grows_first = below == count || (above > count && turn % 2 == 0);
      const bool by_seeds = turn % 4 >= 2;
      const std::size_t halfway = grows_first ? above : below;
      Scored trial = change_count(current.state, halfway, by_seeds, effort_.share);
      std::size_t back = count;
      if (wanted_ == 0)
        back = std::clamp<std::size_t>(count + random.below(3) - 1, 1, std::min(most_, 2 * halfway));
      if (back != halfway) {
        Scored returned = change_count(trial.state, back, by_seeds, effort_.share);
        if (!beats(trial, returned)) trial = std::move(returned);
      }
      failures = beats(trial, current, kRough * effort_.share) ? 0 : failures + 1;
      if (beats(trial, current)) current = std::move(trial);
    }
    return current;
  }

  [[nodiscard]] double criterion_of(const PathFit& fit) const {
    return (is_mbic_ ? fit.summary.mbic : fit.summary.bic).value_or(kInfinity);
  }

  /// The largest clusters of the path's fits, best fit first: all of them in a fit that scores best as it is.
  /// A large problem takes one fit, whose largest clusters must hold most of the units.
  [[nodiscard]] std::vector<Labelling> path_starts() const {
    std::vector<const PathFit*> fits;
    fits.reserve(problem_.path.size());
    for (const PathFit& fit : problem_.path) fits.push_back(&fit);
    std::ranges::stable_sort(fits, {}, [&](const PathFit* fit) { return criterion_of(*fit); });
    const std::size_t count = best_.state.count();
    const bool is_large = effort_.single_tries == 0;
    std::set<Global> counts_seen{1};
    std::vector<Labelling> starts;
    for (const PathFit* fit : fits) {
      if (!counts_seen.insert(fit->estimate.clusters.count).second) continue;
      const bool is_best = wanted_ == 0 && criterion_of(*fit) < best_.criterion;
      ClusterTable table(problem_.comm(), fit->estimate,
                         is_best ? most_ : std::min(most_, count + count / 4 + 1));
      if (is_large && std::reduce(table.sizes.begin(), table.sizes.end()) < problem_.units() / 2) continue;
      std::ranges::replace(table.of_node, kNoLocal, 0);
      starts.push_back(
          {std::move(table.of_node), std::move(table.centres), fit->estimate.shared, best_.state.objective});
      if (is_large) break;
    }
    return starts;
  }

  void finish() {
    Labelling state = best_.state;
    if (effort_.single_tries == 0) fitter_.relax(state, effort_.share / kRough);
    fitter_.fit(state, 0);
    if (effort_.single_tries > 0) move_single_units(fitter_, state, 0, effort_.single_tries);
    keep(score(std::move(state)));
  }

  [[nodiscard]] Choice choice() {
    const Labelling& state = best_.state;
    Choice choice{Grouped(partition_by_label(problem_.comm(), problem_.fusion.graph.nodes(),
                                             {state.labels.begin(), state.labels.end()}),
                          fitter_.on_nodes(state), problem_.shape())};
    choice.evidence.criterion = is_mbic_ ? "modified BIC" : "BIC";
    least_by_count_[state.count()] = best_.criterion;
    for (const auto& [count, criterion] : least_by_count_) {
      choice.evidence.candidates.push_back(
          {static_cast<std::int64_t>(count), "hard partition", criterion, count == state.count()});
    }
    if (wanted_ == 0 && problem_.scorer.variance() == 0 && most_ > 1 &&
        std::cmp_equal(state.count(), problem_.scorer.most_clusters())) {
      choice.notes.push_back(
          fmt::format("The units have no rows to spare, and the criterion still falls at {} clusters, the "
                      "most that it is "
                      "defined for. Use --select auto or mbic, or give --clusters.",
                      state.count()));
    }
    return choice;
  }

  const SelectionProblem& problem_;
  Reassigner fitter_;
  Effort effort_;
  bool is_mbic_;
  std::size_t wanted_;  // 0 if the number of clusters is free.
  std::size_t most_;
  std::uint64_t draws_ = 0;
  Scored best_;
  std::map<std::size_t, double> least_by_count_;
};

}  // namespace

Choice best_hard_partition(const SelectionProblem& problem) { return HardSearch(problem).run(); }

}  // namespace pairfuse
