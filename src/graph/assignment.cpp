#include "graph/assignment.hpp"

#include <algorithm>
#include <numeric>

#include "graph/bisection.hpp"

namespace pairfuse {
namespace {

// Large graphs are judged on a sample of this many edges to a rank. The step is odd, to avoid a grid's
// period.
constexpr std::size_t kEdgesSampled = 8192;

/// In halves of an edge's work in a sweep.
std::vector<double> work_of_units(const Ownership& units, const std::vector<Edge>& edges, const FarEnds& ends,
                                  const Rows& rows) {
  constexpr double kPerNode = 4;
  std::vector<Local> degrees(ends.slots());
  for (const Edge& edge : edges) {
    ++degrees[units.local(edge.from)];
    ++degrees[ends.slot(edge.to)];
  }
  ends.fold(degrees);
  std::vector<double> work(units.owned());
  for (std::size_t unit = 0; unit < work.size(); ++unit) {
    work[unit] = degrees[unit] + kPerNode + static_cast<double>(rows.first(unit + 1) - rows.first(unit));
  }
  return work;
}

std::vector<int> in_input_order(const Communicator& comm, const std::vector<double>& work) {
  const std::vector<double> totals = comm.gather_all(std::vector{std::reduce(work.begin(), work.end())});
  const double per_rank = std::reduce(totals.begin(), totals.end()) / comm.size();
  double before = std::reduce(totals.begin(), totals.begin() + comm.rank());
  std::vector<int> ranks(work.size());
  for (std::size_t unit = 0; unit < work.size(); ++unit) {
    ranks[unit] = std::min(static_cast<int>((before + work[unit] / 2) / per_rank), comm.size() - 1);
    before += work[unit];
  }
  return ranks;
}

double cut_share(const Communicator& comm, const Ownership& units, const std::vector<Edge>& edges,
                 const FarEnds& ends, const std::vector<int>& ranks) {
  const std::vector<int> extended = ends.extend(ranks);
  const std::size_t step = edges.size() / kEdgesSampled | 1U;
  double cut = 0;
  for (std::size_t e = 0; e < edges.size(); e += step) {
    if (extended[units.local(edges[e].from)] != extended[ends.slot(edges[e].to)])
      cut += static_cast<double>(step);
  }
  return comm.sum(cut) / std::max(1.0, static_cast<double>(comm.count(edges.size())));
}

}  // namespace

std::vector<int> assign_ranks(const Communicator& comm, const Ownership& units,
                              const std::vector<Edge>& edges, const FarEnds& ends, const Rows& rows,
                              const Matrix& points) {
  constexpr double kGoodCut = 0.02;
  if (comm.size() == 1) return std::vector<int>(units.owned());
  const std::vector<double> work = work_of_units(units, edges, ends, rows);
  std::vector<int> ordered = in_input_order(comm, work);
  const double ordered_cut = cut_share(comm, units, edges, ends, ordered);
  if (ordered_cut <= kGoodCut) return ordered;
  std::vector<int> bisected = bisect(comm, units, points, work);
  return cut_share(comm, units, edges, ends, bisected) < ordered_cut ? bisected : ordered;
}

}  // namespace pairfuse
