#pragma once

#include <array>

#include "report/branches.hpp"
#include "report/profiles.hpp"
#include "report/report.hpp"

namespace pairfuse::report {

/// The penalised estimates of a few units along the path.
struct Paths {
  std::vector<std::size_t> terms;
  std::vector<std::size_t> units;  ///< Positions in the sample.
  std::vector<double> lambdas;
  std::vector<Matrix> estimates;  ///< Per λ, a row per unit and a column per term.
};

struct Flagged {
  std::array<Global, 3> counts{};  ///< By the bits of `UnitFlag`.
  Global units = 0;
  /// The first few.
  std::vector<std::string> names;
  std::vector<Global> clusters;
  std::vector<std::uint8_t> flags;
};

struct RankUse {
  PhaseSeconds seconds;
  PhaseSeconds communication;
  Global peak_bytes;
  Global halo_bytes;
};

/// All that the page shows, alike on all ranks.
struct Digest : FinishedRun {
  /// Collective.
  Digest(const Communicator& comm, const FinishedRun& run);

  Clusters clusters;
  Profiles profiles;
  /// Per unit of the sample: its cluster, that cluster's position, and its coordinates if there are any.
  std::vector<Global> labels;
  std::vector<std::size_t> positions;
  Matrix coordinates;
  Paths paths;
  std::vector<Branch> branches;
  Flagged flagged;
  std::vector<RankUse> ranks;
};

}  // namespace pairfuse::report
