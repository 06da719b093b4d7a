#include "select/regions/given_count.hpp"

#include <cmath>
#include <queue>

#include "parallel/stop.hpp"

namespace pairfuse {
namespace {

/// Moves single atoms across borders while that helps. To leave a local optimum it merges two neighbouring
/// regions and splits one along a random spanning tree, and undoes that if the moves do not make it pay.
class LocalSearch {
 public:
  LocalSearch(const Atoms& atoms, const Labels& start, std::uint64_t seed)
      : atoms_(atoms),
        form_(atoms.form),
        labels_(start.of_atom),
        regions_(atoms.sums(start)),
        random_(seed, 0),
        marks_(atoms.size()),
        is_queued_(atoms.size()),
        scratch_(form_.width()),
        // No fit makes up for a hundredth of a floor.
        per_shortfall_(100 * atoms.squares + 1),
        tolerance_(1e-11 * atoms.squares) {
    for (std::size_t region = 0; region < start.count; ++region) costs_.push_back(cost(regions_[region]));
  }

  std::optional<Labels> run() && {
    // In visits to atoms: enough for a small map to settle, and a few passes over a large one.
    const std::size_t budget = 3'000'000 + 30 * atoms_.size();
    // Uphill steps start at about this share of an atom's deviance, and fall to nothing.
    constexpr double kFirstUphill = 0.5;
    for (Local atom = 0; atom < atoms_.size(); ++atom) enqueue(atom);
    descend();
    std::vector<Local> best = labels_;
    double least = change_;
    const double uphill =
        kFirstUphill * atoms_.deviance({labels_, costs_.size()}) / static_cast<double>(atoms_.size());
    for (; work_ < budget && !atoms_.borders.empty(); ++work_) {
      const Border& border = atoms_.borders[random_.below(atoms_.borders.size())];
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
    const Labels found = atoms_.pieces(best);
    const Matrix regions = atoms_.sums(found);
    for (std::size_t region = 0; region < found.count; ++region) {
      if (atoms_.shortfall(regions[region]) > 0) return std::nullopt;
    }
    return found;
  }

 private:
  double cost(const double* record) const {
    return per_shortfall_ * atoms_.shortfall(record) - (record[form_.size_at()] > 0 ? form_.gain(record) : 0);
  }
  double cost(const double* record, double sign, const double* other) {
    for (std::size_t k = 0; k < scratch_.size(); ++k) scratch_[k] = record[k] + sign * other[k];
    return cost(scratch_.data());
  }

  void move(Local atom, Local to) {
    const Local from = std::exchange(labels_[atom], to);
    moves_.emplace_back(atom, from);
    for (const auto& [region, sign] : {std::pair(from, -1.0), std::pair(to, 1.0)}) {
      add_scaled(regions_[region], sign, atoms_.records[atom], form_.width());
      change_ -= std::exchange(costs_[region], cost(regions_[region]));
      change_ += costs_[region];
    }
  }

  void enqueue(Local atom) {
    if (!is_queued_[atom]) queue_.push_back(atom);
    is_queued_[atom] = true;
  }

  void descend() {
    for (std::size_t next = 0; next < queue_.size(); ++next, ++work_) {
      const Local atom = queue_[next];
      is_queued_[atom] = false;
      const Local from = labels_[atom];
      const double* record = atoms_.records[atom];
      if (regions_[from][form_.size_at()] == record[form_.size_at()]) continue;
      Local to = from;
      double least = 0;
      for (const Atoms::Link& link : atoms_.links(atom)) {
        const Local region = labels_[link.atom];
        if (region == from || region == to) continue;
        const double rise = cost(regions_[region], 1, record) - costs_[region];
        if (to == from || rise < least) to = region, least = rise;
      }
      if (to == from || least + cost(regions_[from], -1, record) - costs_[from] >= -tolerance_ ||
          !can_leave(atom))
        continue;
      move(atom, to);
      for (const Atoms::Link& link : atoms_.links(atom)) enqueue(link.atom);
    }
    queue_.clear();
  }

  /// Lists the atoms that `start` reaches within its region, apart from marked ones, until `is_enough()`.
  template <class IsEnough>
  void explore(Local start, IsEnough is_enough) {
    found_ = {start};
    marks_[start] = mark_;
    for (std::size_t next = 0; next < found_.size() && !is_enough(); ++next, ++work_) {
      for (const Atoms::Link& link : atoms_.links(found_[next])) {
        if (labels_[link.atom] == labels_[start] && std::exchange(marks_[link.atom], mark_) != mark_)
          found_.push_back(link.atom);
      }
    }
  }

  /// True if a short search shows that the atom's region stays connected without it.
  bool can_leave(Local atom) {
    constexpr std::size_t kShortSearch = 200;
    const auto links = atoms_.links(atom);
    const auto is_cut_off = [&](const Atoms::Link& link) {
      return labels_[link.atom] == labels_[atom] && marks_[link.atom] != mark_;
    };
    marks_[atom] = ++mark_;
    const auto is_whole = [&] { return std::ranges::none_of(links, is_cut_off); };
    explore(std::ranges::find_if(links, is_cut_off)->atom,
            [&] { return found_.size() > kShortSearch || is_whole(); });
    return is_whole();
  }

  std::vector<Local> region_of(Local atom) {
    ++mark_;
    explore(atom, [] { return false; });
    return found_;
  }

  /// False if the region that was to be split is one atom.
  bool recombine(const Border& border) {
    const Local freed = labels_[border.second];
    for (const Local atom : region_of(border.second)) move(atom, labels_[border.first]);
    const bool is_local = random_.uniform() < 0.5;
    const std::vector<Local> members =
        region_of(is_local ? border.first : static_cast<Local>(random_.below(atoms_.size())));
    if (members.size() < 2) return false;
    for (const Local atom : best_branch(members)) move(atom, freed);
    for (const Local atom : members) enqueue(atom);
    for (const auto& [atom, region] : moves_) {
      for (const Atoms::Link& link : atoms_.links(atom)) enqueue(link.atom);
    }
    return true;
  }

  /// The branch that is best cut from a spanning tree of a region. The tree tends to join atoms that are
  /// alike.
  std::vector<Local> best_branch(const std::vector<Local>& members) {
    struct Offer {
      double length;
      Local atom, parent;

      bool operator<(const Offer& other) const { return length > other.length; }
    };
    heed_stop();
    std::priority_queue<Offer> offers;
    offers.push({0, members[0], 0});
    std::vector<Offer> tree;
    for (++mark_; !offers.empty(); ++work_) {
      const Offer top = offers.top();
      offers.pop();
      if (std::exchange(marks_[top.atom], mark_) == mark_) continue;
      for (const Atoms::Link& link : atoms_.links(top.atom)) {
        if (labels_[link.atom] != labels_[top.atom] || marks_[link.atom] == mark_) continue;
        const double rise = form_.rise(atoms_.records[top.atom], atoms_.records[link.atom]);
        offers.push({(rise + tolerance_) * random_.uniform(), link.atom, static_cast<Local>(tree.size())});
      }
      tree.push_back(top);
    }
    Matrix below(tree.size(), form_.width());
    std::size_t best = 0;
    double least = 0;
    for (std::size_t k = tree.size() - 1; k > 0; --k) {
      add_scaled(below[k], 1, atoms_.records[tree[k].atom], form_.width());
      add_scaled(below[tree[k].parent], 1, below[k], form_.width());
      const double both = cost(below[k]) + cost(regions_[labels_[members[0]]], -1, below[k]);
      if (best == 0 || both < least - tolerance_) best = k, least = both;
    }
    std::vector<bool> is_cut(tree.size());
    std::vector<Local> branch;
    for (std::size_t k = best; k < tree.size(); ++k) {
      is_cut[k] = k == best || is_cut[tree[k].parent];
      if (is_cut[k]) branch.push_back(tree[k].atom);
    }
    return branch;
  }

  const Atoms& atoms_;
  const RecordForm& form_;
  std::vector<Local> labels_;
  Matrix regions_;
  std::vector<double> costs_;
  double change_ = 0;                           // Of the sum of the costs, since the start.
  std::vector<std::pair<Local, Local>> moves_;  // Atoms and the regions that they left.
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

std::optional<Labels> improve_regions(const Atoms& atoms, const Labels& start, std::uint64_t seed) {
  return LocalSearch(atoms, start, seed).run();
}

}  // namespace pairfuse
