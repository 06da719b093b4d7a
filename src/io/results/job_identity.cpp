#include "io/results/job_identity.hpp"

#include <fmt/format.h>

#include <bit>

#include "api/checkpoint/fingerprint.hpp"
#include "base/random.hpp"
#include "io/results/stored_result.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {

std::string given_edges_line(const Communicator& comm, const Problem& problem) {
  // A sum, since edges come in any order and on any ranks.
  std::uint64_t edges = 0;
  if (problem.edges) {
    for (const Edge& edge : *problem.edges)
      edges += scramble(scramble(scramble(edge.from) + edge.to) + std::bit_cast<std::uint64_t>(edge.weight));
  }
  return fmt::format("edges {:016x}\n", comm.wrapping_sum(edges));
}

void require_same_job(const Communicator& comm, const OutputFolder& folder, const std::string& job) {
  comm.together([&] {
    // With a checkpoint, it is that which must match: the run that wrote it had leave to replace the results.
    if (comm.rank() != 0 || !folder.has_results() || std::filesystem::exists(folder.checkpoint())) return;
    const std::string stored =
        std::filesystem::exists(folder.path() / "result.h5") ? StoredResult(folder.path()).job() : "";
    const std::string cause = stored.empty() ? "it does not record its job" : first_difference(stored, job);
    if (cause.empty()) return;
    throw InputError(
        fmt::format("--resume: {} holds a result that may be of another job ({}); give --force to replace it",
                    folder.path().string(), cause));
  });
}

}  // namespace pairfuse
