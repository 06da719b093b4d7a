#pragma once

#include "report/clusters.hpp"

namespace pairfuse::report {

/// How the clusters that are shown differ. A feature is a term or, for counts, a category's share, with the
/// reference last.
class Profiles {
 public:
  Profiles(const Result& result, const Clusters& clusters);

  [[nodiscard]] bool are_shares() const { return are_shares_; }
  [[nodiscard]] const std::string& name(std::size_t feature) const { return names_[feature]; }
  /// The features, those that separate the clusters most first.
  [[nodiscard]] const std::vector<std::size_t>& ranking() const { return ranking_; }
  /// The first few of them that are terms.
  [[nodiscard]] std::vector<std::size_t> leading_terms(std::size_t most) const;

  /// A cluster's value, and the mean over the units of the clusters shown, as text.
  [[nodiscard]] std::string value(std::size_t cluster, std::size_t feature) const;
  [[nodiscard]] std::string average(std::size_t feature) const { return text(averages_[feature], feature); }
  /// How far the value is above the average: in doublings of a share, or else in standard deviations of the
  /// units' own estimates. It is 0 for a coefficient that is open.
  [[nodiscard]] double contrast(std::size_t cluster, std::size_t feature) const;
  /// How much that says about the cluster; a rare category says little.
  [[nodiscard]] double salience(std::size_t cluster, std::size_t feature) const;
  /// True if the cluster's data do not pin the term down, as on the way to infinity.
  [[nodiscard]] bool is_open(std::size_t cluster, std::size_t term) const;
  [[nodiscard]] bool has_value(std::size_t cluster, std::size_t feature) const {
    return are_shares_ || !is_open(cluster, feature);
  }

 private:
  [[nodiscard]] std::string text(double value, std::size_t feature) const;

  bool are_shares_;
  std::vector<std::string> names_;
  Matrix values_;
  Matrix errors_;
  std::vector<double> spreads_;  // Of the units' own estimates, per term.
  std::vector<double> averages_;
  std::vector<std::size_t> ranking_;
};

}  // namespace pairfuse::report
