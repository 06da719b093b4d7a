#pragma once

#include <string>
#include <vector>

#include "pairfuse/result.hpp"
#include "parallel/communicator.hpp"

namespace pairfuse::report {

/// The largest selected clusters, alike on all ranks. A cluster's position is its place by size.
struct Clusters {
  /// Collective.
  Clusters(const Communicator& comm, const Selection& selected, std::size_t terms);

  [[nodiscard]] std::size_t shown() const { return numbers.size(); }
  /// `shown()` for a cluster that is not.
  [[nodiscard]] std::size_t position(Global number) const;
  /// The numbers of the first few, as text.
  [[nodiscard]] std::vector<std::string> names(std::size_t most) const;
  /// A colour for each number.
  [[nodiscard]] std::string legend() const;

  Global count = 0;
  Global singletons = 0;
  Global smallest = 0;
  std::vector<Global> numbers;
  std::vector<Global> sizes;
  Matrix estimates;
  Matrix errors;
};

}  // namespace pairfuse::report
