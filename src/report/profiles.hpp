#pragma once

#include "model/registry.hpp"
#include "report/clusters.hpp"

namespace pairfuse::report {

/// How the clusters that are shown differ, in features that a reader can take in.
class Profiles {
 public:
  enum class Kind {
    values,        ///< A feature is the mean of a column,
    coefficients,  ///< a term of a regression,
    shares,        ///< a category's share, with the reference last,
    rates,         ///< or the expected count per exposure or trial, where only the intercept varies.
  };

  /// `clusters` must outlive this.
  Profiles(const Result& result, const ModelType& model, const Clusters& clusters);

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] bool are_shares() const { return kind_ == Kind::shares; }
  /// True if features are compared by their ratio to the value for all units together.
  [[nodiscard]] bool are_ratios() const { return are_shares() || kind_ == Kind::rates; }
  /// What a feature over its value for all units is called.
  [[nodiscard]] std::string_view ratio_name() const { return is_risk_ ? "Relative risk" : "Ratio"; }
  [[nodiscard]] const std::string& name(std::size_t feature) const { return names_[feature]; }
  /// For an axis or a heading, as markup.
  [[nodiscard]] std::string title(std::size_t feature) const;
  /// The features, those that separate the clusters most first.
  [[nodiscard]] const std::vector<std::size_t>& ranking() const { return ranking_; }
  /// The first few of them, and the first few that are terms.
  [[nodiscard]] std::vector<std::size_t> leading_features(std::size_t most) const;
  [[nodiscard]] std::vector<std::size_t> leading_terms(std::size_t most) const;

  [[nodiscard]] std::vector<double> features_of(const double* coefficients) const;
  /// A ratio's value for all units together; otherwise the mean over the units of the clusters shown.
  [[nodiscard]] double average(std::size_t feature) const { return averages_[feature]; }
  [[nodiscard]] std::string text(double value, std::size_t feature) const;
  /// A cluster's value, or why it has none.
  [[nodiscard]] std::string value(std::size_t cluster, std::size_t feature) const;
  /// The `EstimateFlag`s that leave a feature without a value. A log-odds of −∞ is a plain share of 0.
  [[nodiscard]] std::uint8_t hiding_flags() const {
    return are_shares() ? 0 : kind_ == Kind::rates ? kUndetermined : kUndetermined | kUnbounded;
  }
  [[nodiscard]] bool has_value(std::size_t cluster, std::size_t feature) const;
  /// How far the value is above the average: in doublings of a ratio, or else in standard deviations of the
  /// units' own estimates. It is 0 if there is no value.
  [[nodiscard]] double contrast(std::size_t cluster, std::size_t feature) const;
  /// How much that says about the cluster; a rare category says little.
  [[nodiscard]] double salience(std::size_t cluster, std::size_t feature) const;

 private:
  void find_averages(const Sample& sample);
  void name_the_rate(const Sample& sample);
  void rank_features();

  Kind kind_;
  const Clusters& clusters_;
  std::function<double(double)> mean_;
  std::vector<std::string> names_;
  std::vector<double> spreads_;  // Of the units' own estimates, per term.
  Matrix values_;
  std::vector<double> averages_;
  std::vector<std::size_t> ranking_;
  // For rates.
  double shared_part_ = 0;
  Global per_ = 1;
  bool is_probability_ = false;
  bool is_risk_ = false;
};

}  // namespace pairfuse::report
