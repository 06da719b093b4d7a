#include "solver/quadratic/exact_step.hpp"

#include "solver/quadratic/coarsening.hpp"
#include "solver/quadratic/interior_point.hpp"

namespace pairfuse {
namespace {

/// The most entries in blocks of nodes or of links, on all ranks together.
constexpr double kMostEntries = 1 << 23;
/// But each rank may have this many in links, or more ranks would deny the step to a small problem.
constexpr std::size_t kEntriesOfAnyRank = 1 << 21;

/// Calls `work(whole, plan)` on a copy of the level that each rank holds whole, and keeps the copy's iterate
/// if that returns true. Nothing is called if memory would not suffice.
template <class Real, class Work>
bool with_plan(Level<Real>& level, Work work) {
  const Communicator& comm = level.graph.comm();
  const Shape& shape = level.quadratic.shape;
  const double most_blocks = kMostEntries / static_cast<double>(comm.size() * shape.p * shape.p);
  const double node_blocks =
      static_cast<double>(level.graph.nodes().total() * (shape.p + shape.q)) / static_cast<double>(shape.p);
  if (std::max(node_blocks, static_cast<double>(level.graph.total_edges())) > most_blocks) return false;
  std::optional<Replica<Real>> replica;
  Level<Real>& whole = comm.size() == 1 ? level : replica.emplace(level).whole();
  // A replica has the nodes' mean curvatures, beside which a nearly collinear direction would count as open.
  const Real* curvature = level.curvature.data();
  if (replica)
    std::ranges::copy(comm.gather_all(std::vector<Real>(curvature, curvature + level.graph.owned())),
                      whole.curvature.begin());
  std::vector<std::pair<Local, Local>> edges;
  for (std::size_t edge = 0; edge < whole.graph.edges(); ++edge) {
    if (whole.capacity[edge] > 0) edges.emplace_back(whole.graph.from()[edge], whole.graph.to()[edge]);
  }
  const std::size_t own_blocks = kEntriesOfAnyRank / (shape.p * shape.p);
  const std::optional<Elimination> plan = plan_elimination(
      whole.graph.owned(), edges, std::max(static_cast<std::size_t>(most_blocks), own_blocks));
  if (!comm.all(plan && work(whole, *plan))) return false;
  if (replica) replica->copy_back();
  return true;
}

}  // namespace

template <class Real>
double products_of_exact_step(Level<Real>& level) {
  double products = std::numeric_limits<double>::infinity();
  with_plan(level, [&](const Level<Real>& /*whole*/, const Elimination& plan) {
    products = plan.products;
    return false;
  });
  return products;
}

template <class Real>
bool solve_exactly(Level<Real>& level, double scale) {
  return with_plan(level, [&](Level<Real>& whole, const Elimination& plan) {
    return with_size(level.quadratic.shape.p, [&](auto p) {
      interior_point::Method method(p, whole, plan);
      const bool is_solved = method.solve(scale);
      if (is_solved) method.copy_to(whole);
      return is_solved;
    });
  });
}

template double products_of_exact_step(Level<float>&);
template double products_of_exact_step(Level<double>&);
template bool solve_exactly(Level<float>&, double);
template bool solve_exactly(Level<double>&, double);

}  // namespace pairfuse
