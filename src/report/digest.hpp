#pragma once

#include "report/branches.hpp"
#include "report/fitted_rows.hpp"
#include "report/placed_units.hpp"
#include "report/verdict.hpp"

namespace pairfuse::report {

/// The penalised estimates of a few units along the path.
struct Paths {
  std::vector<std::size_t> terms;
  std::vector<std::size_t> units;  ///< Positions in the sample.
  std::vector<double> lambdas;
  std::vector<Matrix> estimates;  ///< Per λ, a row per unit and a column per term.
};

struct RankUse {
  PhaseSeconds seconds;
  PhaseSeconds communication;
  Global peak_bytes;
  Global halo_bytes;
};

/// All that the page shows, alike on all ranks.
struct Digest : Verdict {
  /// Collective.
  Digest(const Communicator& comm, const FinishedRun& run);

  Profiles profiles;
  /// Per unit of the sample: its cluster, that cluster's position, and its flags.
  std::vector<Global> labels;
  std::vector<std::size_t> positions;
  std::vector<std::uint8_t> flags;
  FittedRows rows;
  PlacedUnits places;
  Paths paths;
  std::vector<Branch> branches;
  std::vector<RankUse> ranks;
  bool is_mpi;  ///< Otherwise the ranks were threads.
};

}  // namespace pairfuse::report
