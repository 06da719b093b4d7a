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
  std::vector<std::vector<std::size_t>> members(std::min(shown, kColours + 1));
  for (std::size_t k = 0; k < positions.size(); ++k) members[std::min(positions[k], kColours)].push_back(k);
  std::vector<std::size_t> units;
  for (const std::vector<std::size_t>& cluster : members) {
    for (const std::size_t k : spaced(cluster.size(), kMostUnits / members.size()))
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

Flagged find_flagged(const Communicator& comm, const Selection& selected, const UnitNames& names) {
  constexpr std::size_t kMostListed = 50;
  Flagged flagged;
  std::vector<Global> first;
  for (std::size_t unit = 0; unit < selected.flags.size(); ++unit) {
    if (selected.flags[unit] == 0) continue;
    ++flagged.units;
    for (std::size_t bit = 0; bit < flagged.counts.size(); ++bit)
      flagged.counts[bit] += (selected.flags[unit] >> bit) & 1U;
    if (first.size() == kMostListed) continue;
    first.push_back(names.units().global(unit));
    flagged.flags.push_back(selected.flags[unit]);
  }
  comm.sum(flagged.counts);
  flagged.units = comm.count(flagged.units);
  flagged.flags = comm.gather_all(flagged.flags);
  first = comm.gather_all(first);
  first.resize(std::min(first.size(), kMostListed));
  flagged.names = names.names_of(first);
  flagged.clusters = collect(comm, selected.estimate.labels, first);
  return flagged;
}

}  // namespace

Digest::Digest(const Communicator& comm, const FinishedRun& run)
    : FinishedRun(run),
      clusters(comm, result.selected, result.terms.size()),
      profiles(result, clusters),
      labels(collect(comm, result.selected.estimate.labels, result.sample.units)),
      branches(outline_tree(comm, result, clusters)),
      flagged(find_flagged(comm, result.selected, names)),
      ranks(comm.gather_all(
          std::vector<RankUse>{{phase_seconds(result.seconds, facts), communication_seconds(result, facts),
                                peak_resident_bytes(), result.halo_bytes}})) {
  for (const Global label : labels) positions.push_back(clusters.position(label));
  if (!files.roles.coordinates.empty())
    coordinates = collect(comm, result.places, result.sample.units, files.roles.coordinates.size());
  paths = follow_paths(comm, *this);
}

}  // namespace pairfuse::report
