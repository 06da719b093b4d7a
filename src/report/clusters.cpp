#include "report/clusters.hpp"

#include <algorithm>
#include <limits>

#include "report/collect.hpp"
#include "report/markup.hpp"

namespace pairfuse::report {
namespace {

struct Sized {
  Global number;
  Global size;
};

void keep_largest(std::vector<Sized>& clusters) {
  constexpr std::ptrdiff_t kMostShown = 20;
  const auto end = clusters.begin() + std::min(kMostShown, std::ssize(clusters));
  std::partial_sort(clusters.begin(), end, clusters.end(), [](const Sized& a, const Sized& b) {
    return std::pair(-a.size, a.number) < std::pair(-b.size, b.number);
  });
  clusters.erase(end, clusters.end());
}

}  // namespace

Clusters::Clusters(const Communicator& comm, const Selection& selected, std::size_t terms,
                   const Wording& wording)
    : count(selected.estimate.clusters), singletons(comm.count(std::ranges::count(selected.sizes, 1))) {
  const Ownership owners(comm, selected.sizes.size());
  std::vector<Sized> largest;
  double least = std::numeric_limits<double>::infinity();
  for (const Global size : selected.sizes) {
    largest.push_back({owners.global(largest.size()), size});
    least = std::min(least, static_cast<double>(size));
  }
  smallest = owners.total() > 0 ? static_cast<Global>(comm.min(least)) : 0;
  keep_largest(largest);
  largest = comm.gather_all(largest);
  keep_largest(largest);
  for (const Sized& cluster : largest) {
    numbers.push_back(cluster.number);
    names_.push_back(wording.cluster(cluster.number));
    sizes.push_back(cluster.size);
  }
  coefficients = collect(comm, selected.estimate.coefficients, numbers, terms);
  std::vector<Global> cells;
  for (const Global number : numbers) {
    for (std::size_t term = 0; term < terms; ++term)
      cells.push_back(number * static_cast<Global>(terms) + static_cast<Global>(term));
  }
  estimates_ = look_up(comm, Ownership(comm, selected.sizes.size() * terms), cells, [&](std::size_t cell) {
    return cluster_estimate(selected, cell / terms, cell % terms);
  });
  for (std::size_t k = 0; k < flagged.size(); ++k) {
    flagged[k] = std::ranges::count_if(selected.inferences, [&](const Inference& inference) {
      return (inference.flags & kEstimateFlags[k].bit) != 0;
    });
  }
  comm.sum(flagged);
  allow_for_labels = comm.any(std::ranges::count(selected.error_kinds, ErrorKind::mixture) > 0);
}

std::size_t Clusters::position(Global number) const {
  return std::ranges::find(numbers, number) - numbers.begin();
}

std::vector<std::string> Clusters::names(std::size_t most) const {
  return {names_.data(), names_.data() + std::min(most, shown())};
}

std::string Clusters::legend(const std::string& others) const {
  if (shown() <= 1) return "";
  std::string keys = "Cluster ";
  const std::vector<std::string> coloured = names(kColours);
  for (std::size_t k = 0; k < coloured.size(); ++k) keys += swatch(colour(k), coloured[k]) + " ";
  return keys + (count > std::ssize(coloured) ? others : "") + "<br/>";
}

}  // namespace pairfuse::report
