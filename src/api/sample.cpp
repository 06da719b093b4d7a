#include "api/sample.hpp"

#include <algorithm>
#include <numeric>

#include "base/buckets.hpp"
#include "base/random.hpp"

namespace pairfuse {

Sample draw_sample(const SelectionProblem& problem, const Matrix& points) {
  const Communicator& comm = problem.comm();
  const std::vector<Global>& unit_of_node = problem.unit_of_node;
  const Design& design = problem.design;
  const Point& estimates = problem.fusion.shrunken();
  constexpr double kMostNumbers = 400000;
  const std::size_t p = design.terms.size();
  const double size = std::min(3000.0, kMostNumbers / static_cast<double>(p));
  const double share = size / static_cast<double>(comm.count(unit_of_node.size()));
  std::vector<Global> units;
  std::vector<double> own;
  std::vector<double> places;
  for (std::size_t node = 0; node < unit_of_node.size(); ++node) {
    if (lot_of(problem.options.seed, unit_of_node[node]) >= share) continue;
    units.push_back(unit_of_node[node]);
    places.insert(places.end(), points[node], points[node] + p);
    own.insert(own.end(), estimates.beta[node], estimates.beta[node] + p);
    design.to_data_units(&own[own.size() - p], estimates.shared.data());
  }
  units = comm.gather_all(units);
  std::vector<Local> order(units.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Local k) { return units[k]; });
  return {take_rows(units, order), Matrix(order.size(), p, take_rows(comm.gather_all(own), order, p)),
          Matrix(order.size(), p, take_rows(comm.gather_all(places), order, p))};
}

}  // namespace pairfuse
