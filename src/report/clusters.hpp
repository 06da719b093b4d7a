#pragma once

#include <string>
#include <vector>

#include "api/estimates.hpp"
#include "parallel/communicator.hpp"
#include "report/markup.hpp"
#include "report/wording.hpp"

namespace pairfuse::report {

/// The largest selected clusters, alike on all ranks. A cluster's position is its place by size.
struct Clusters {
  /// Collective.
  Clusters(const Communicator& comm, const Selection& selected, std::size_t terms, const Wording& wording);

  [[nodiscard]] std::size_t shown() const { return numbers.size(); }
  /// `shown()` for a cluster that is not.
  [[nodiscard]] std::size_t position(Global number) const;
  [[nodiscard]] const Estimate& estimate(std::size_t position, std::size_t term) const {
    return estimates_[position * coefficients.columns() + term];
  }
  /// Its number as the reader counts.
  [[nodiscard]] const std::string& name(std::size_t position) const { return names_[position]; }
  /// Those of the first few.
  [[nodiscard]] std::vector<std::string> names(std::size_t most) const;
  /// A colour for each number.
  [[nodiscard]] std::string legend() const { return legend(swatch(kGrey, "others")); }
  /// The same for `region_colour`.
  [[nodiscard]] std::string region_legend() const {
    return legend("and the smaller ones in pale colours, which repeat.");
  }

  Global count = 0;
  Global singletons = 0;
  Global smallest = 0;
  std::vector<Global> numbers;
  std::vector<Global> sizes;
  Matrix coefficients;            ///< As fitted, flagged or not.
  bool allow_for_labels = false;  ///< The intervals allow for the doubt in the labels.
  /// Over all clusters: how many estimates have each of `kEstimateFlags`.
  std::array<Global, kEstimateFlags.size()> flagged{};

 private:
  [[nodiscard]] std::string legend(const std::string& others) const;

  std::vector<std::string> names_;
  std::vector<Estimate> estimates_;
};

}  // namespace pairfuse::report
