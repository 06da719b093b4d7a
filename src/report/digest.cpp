#include "report/digest.hpp"

#include <algorithm>

#include "base/buckets.hpp"
#include "parallel/memory.hpp"
#include "report/collect.hpp"
#include "report/markup.hpp"

namespace pairfuse::report {
namespace {

/// About as many from each cluster that has a colour, so that small clusters are seen too.
std::vector<std::size_t> units_to_follow(const std::vector<std::size_t>& positions, std::size_t shown) {
  constexpr std::size_t kMostUnits = 60;
  std::vector<std::vector<std::size_t>> members(std::min(shown, kColours) + 1);
  for (std::size_t k = 0; k < positions.size(); ++k) members[std::min(positions[k], kColours)].push_back(k);
  std::vector<std::size_t> units;
  for (const std::vector<std::size_t>& cluster : members) {
    for (const std::size_t k :
         spaced(cluster.size(), kMostUnits / std::clamp<std::size_t>(shown, 1, members.size())))
      units.push_back(cluster[k]);
  }
  return units;
}

Paths follow_paths(const Communicator& comm, const Digest& digest) {
  constexpr std::size_t kMostTerms = 3;
  constexpr std::size_t kMostFits = 60;
  Paths paths{digest.profiles.leading_terms(kMostTerms),
              units_to_follow(digest.positions, digest.clusters.shown()),
              {},
              {}};
  const std::vector<Global> units = take_rows(digest.result.sample.units, paths.units);
  for (const std::size_t fit : spaced(digest.result.fits.size(), kMostFits)) {
    const Clustering& estimate = digest.result.fits[fit].estimate;
    paths.lambdas.push_back(digest.result.fits[fit].lambda);
    paths.estimates.push_back(collect(
        comm, Ownership(comm, estimate.coefficients.rows()), collect(comm, estimate.labels, units),
        paths.terms.size(),
        [&](Local cluster, std::size_t k) { return estimate.coefficients[cluster][paths.terms[k]]; }));
  }
  return paths;
}

}  // namespace

Digest::Digest(const Communicator& comm, const FinishedRun& run)
    : Verdict(comm, run),
      profiles(result, model, clusters),
      labels(collect(comm, result.selected.estimate.labels, result.sample.units)),
      flags(collect(comm, result.selected.flags, result.sample.units)),
      rows(comm, result, model, profiles),
      places(comm, run, model, profiles),
      ranks(comm.gather_all(
          std::vector<RankUse>{{phase_seconds(result.seconds, facts), communication_seconds(result, facts),
                                peak_resident_bytes(), result.halo_bytes}})),
      is_mpi(comm.is_mpi()) {
  for (const Global label : labels) positions.push_back(clusters.position(label));
  if (!is_smooth(options)) branches = outline_tree(comm, result, clusters);
  paths = follow_paths(comm, *this);
}

}  // namespace pairfuse::report
