#pragma once

#include <map>
#include <optional>
#include <set>

#include "select/mixture/fitting.hpp"

namespace pairfuse::mixture {

struct Goal {
  /// Exactly this many components, each a cluster.
  std::optional<std::size_t> clusters;
  /// No cluster may have less of the units' weight.
  double least_size = 1;
  /// Multiplies the cost of a parameter.
  double strictness = 1;
};

/// A fit, and the cluster of each of its components.
struct Model : Fitted {
  [[nodiscard]] std::size_t count() const { return std::ranges::max(clusters) + 1; }

  std::vector<Local> clusters;
};

/// Looks for the mixture with the least criterion, over its components and its terms. It draws no random
/// number, and nothing in it depends on the order of units or columns. All calls are collective.
class Search {
 public:
  /// `data` and `units` must outlive this.
  Search(const Data& data, const Units& units, const Goal& goal);

  /// The whole search.
  void explore();
  /// The same after a search of some of the units. What lost clearly there is not tried again, since more
  /// units would only widen its loss.
  void explore_after(const Search& pilot);
  /// A search that starts from the best fit of a sample, and goes only where more units gain.
  void extend(const Parameters& start, bool may_move);
  /// Goes on from a partition, with a label below `count` or kNoLocal per unit, if it beats the best as it
  /// stands.
  void challenge(const std::vector<Local>& labels, std::size_t count);
  /// Fits the best one to a tight tolerance.
  void polish();

  /// Null if no mixture meets the goal.
  [[nodiscard]] const Model* best() const;
  /// The best of each number of components.
  [[nodiscard]] const std::map<std::size_t, Model>& by_size() const { return by_size_; }
  /// The least criterion of all fits that converged, by their clusters, components and terms.
  using Table = std::map<std::tuple<std::size_t, std::size_t, Terms>, double>;
  [[nodiscard]] const Table& table() const { return table_; }

 private:
  enum class Precision { rough, fair, tight };

  static constexpr double kInfinity = std::numeric_limits<double>::infinity();
  /// A loss of this many components' cost is clear. Such a change of terms is not tried again within a third
  /// of that size, nor such a size after a pilot.
  static constexpr double kDecisive = 3;

  [[nodiscard]] double component_cost(const Terms& terms) const {
    return cost_ * component_parameters(data_, terms);
  }
  [[nodiscard]] double tolerance(std::size_t size, Precision precision = Precision::fair) const;
  [[nodiscard]] Model fit_from(Parameters start, Precision precision, double bar) const;
  bool keep(Model model);
  bool offer(Parameters start);
  [[nodiscard]] double criterion_of(std::size_t size) const;
  [[nodiscard]] double hope_for(std::size_t size, double spare) const;
  [[nodiscard]] std::size_t centre_of_search() const;

  void try_terms(std::size_t size);
  void try_splits(std::size_t size, bool gainful_only);
  void try_merges(std::size_t size, bool many);
  void split_without_effects(std::size_t first);
  [[nodiscard]] bool is_far_below_goal(std::size_t size) const;
  void offer_with_best_terms(const Model& simple);
  void descend();
  void reach(std::size_t size);
  bool try_flat_effects();
  [[nodiscard]] std::optional<std::size_t> next_to_expand() const;
  bool add_missing_groups();
  void settle();

  const Data& data_;
  const Units& units_;
  Goal goal_;
  double cost_;
  bool follows_pilot_ = false;
  std::optional<double> polished_;  // The criterion of the fit that has the tight tolerance.
  std::map<std::size_t, Model> by_size_;
  Table table_;
  // What has been tried from the present best of each size.
  std::set<std::pair<std::size_t, Terms>> tried_terms_;
  std::set<std::size_t> expanded_;
  std::map<std::size_t, double> tried_flat_;  // The criterion from which it was tried.
  /// What a change from some terms to others lost when it was last tried.
  struct Verdict {
    std::size_t size = 0;
    double loss = 0;
  };
  std::map<std::pair<Terms, Terms>, Verdict> verdicts_;
};

}  // namespace pairfuse::mixture
