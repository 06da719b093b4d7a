#pragma once

#include "model/registry.hpp"
#include "report/clusters.hpp"
#include "report/segments.hpp"

/// What the closing text and the page both say, as plain text.
namespace pairfuse::report {

/// The first row is the heading.
using TextTable = std::vector<std::vector<std::string>>;

/// How sure the labels are, from each unit's probability of its cluster.
struct Certainty {
  /// A label is in doubt below this probability, which is an edge of the histogram.
  static constexpr double kDoubtful = 0.8;

  double mean = 0;
  Global doubtful = 0;
  std::array<Global, 20> histogram{};
};

struct Flagged {
  std::array<Global, kUnitFlags.size()> counts{};
  Global units = 0;
  /// The first few.
  std::vector<std::string> names;
  std::vector<Global> clusters;
  std::vector<std::uint8_t> flags;
};

/// What was found and how sure it is, alike on all ranks.
struct Verdict : FinishedRun {
  /// Collective.
  Verdict(const Communicator& comm, const FinishedRun& run);

  /// Sentences on how the result was chosen, and how sure it is.
  [[nodiscard]] std::vector<std::string> reasons() const;
  /// The notes of the fit, and sentences on the units and estimates that are not to be taken at face value.
  [[nodiscard]] std::vector<std::string> cautions() const;

  /// What the coefficients are, such as "log hazard ratios", unless they are on the outcome's own scale.
  [[nodiscard]] std::string scale() const;
  /// A table's name, as markup.
  [[nodiscard]] std::string table_code(std::string_view name) const {
    return "<code>" + facts.wording.table(name) + "</code>";
  }
  /// An option and its value as the reader would give them, as markup.
  [[nodiscard]] std::string option_code(std::string_view words) const;

  /// The estimates of the clusters at these positions.
  [[nodiscard]] TextTable estimate_table(const std::vector<std::size_t>& positions,
                                         const std::vector<std::size_t>& terms, bool with_intervals) const;
  // Each of these has at most `most` rows below its heading, and is empty if it would have none.
  /// The best model for one cluster and for the numbers of clusters nearest the chosen one.
  [[nodiscard]] TextTable candidate_table(std::size_t most) const;
  [[nodiscard]] TextTable break_table(std::size_t most) const;
  [[nodiscard]] TextTable shared_table(std::size_t most) const;
  [[nodiscard]] TextTable contrast_table(std::size_t most) const;
  [[nodiscard]] TextTable membership_table(std::size_t most) const;
  [[nodiscard]] TextTable stability_table(std::size_t most) const;

  ModelType model;
  Clusters clusters;
  std::optional<Certainty> certainty;
  Flagged flagged;
  std::vector<NamedSegment> segments;
};

/// For each number of clusters, the chosen model if it has that many, and otherwise the best.
std::vector<ScoredModel> best_by_clusters(const Evidence& evidence);

/// The value, or the flag that takes its place.
std::string estimate_in_words(const Estimate& estimate);
std::string interval_in_words(const Estimate& estimate);

}  // namespace pairfuse::report
