#include "select/regions/local_variances.hpp"

#include <cmath>

#include "model/registry.hpp"

namespace pairfuse {
namespace {

/// Collective. A row per node with the centred logarithm of its square, and the weight 0 if it has none.
Rows log_squares(const Communicator& comm, const std::vector<float>& squares) {
  Rows rows;
  rows.y = Matrix(squares.size(), 1);
  for (const float square : squares) rows.weights.push_back(square > 0 ? 1 : 0);
  const auto centred_logs = [&](double added) {
    std::array<double, 2> sums{};
    for (std::size_t node = 0; node < squares.size(); ++node) {
      if (squares[node] == 0) continue;
      sums[0] += rows.y[node][0] = std::log(squares[node] + added);
      sums[1] += 1;
    }
    comm.sum(sums);
    const double mean = sums[0] / std::max(sums[1], 1.0);
    for (std::size_t node = 0; node < squares.size(); ++node) rows.y[node][0] -= rows.weights[node] * mean;
    return mean;
  };
  // A square that is next to zero by chance says little, but its logarithm would be an outlier.
  constexpr double kAddedShare = 0.1;
  centred_logs(kAddedShare * std::exp(centred_logs(0)));
  return rows;
}

/// Collective. True if neighbours' values are correlated by more than two standard errors.
bool are_alike_nearby(const RegionProblem& problem, const Predecessors& predecessors, const Matrix& centred) {
  const std::vector<double> values = problem.graph.with_ghosts(centred.values());
  std::array<double, 2> sums{};
  for (std::size_t node = 0; node < centred.rows(); ++node) {
    for (const Local other : predecessors[node]) {
      const double product = values[node] * values[other];
      sums[0] += product;
      sums[1] += product * product;
    }
  }
  problem.comm().sum(sums);
  return sums[0] > 2 * std::sqrt(sums[1]);
}

/// Collective. The mean square in each region, with outliers cut down to three standard deviations.
std::vector<double> mean_squares(const Communicator& comm, const RegionFit& fit,
                                 const std::vector<float>& squares) {
  constexpr double kCut = 9;
  constexpr int kPasses = 6;
  std::vector<double> means(fit.count(), std::numeric_limits<double>::infinity());
  for (int pass = 0; pass < kPasses; ++pass) {
    Matrix sums(fit.count(), 2);
    for (std::size_t node = 0; node < squares.size(); ++node) {
      sums[fit.labels[node]][0] += std::min<double>(squares[node], kCut * means[fit.labels[node]]);
      sums[fit.labels[node]][1] += squares[node] > 0 ? 1 : 0;
    }
    comm.sum(sums.values());
    for (std::size_t region = 0; region < means.size(); ++region)
      means[region] = sums[region][1] > 0 ? sums[region][0] / sums[region][1] : 1;
  }
  return means;
}

/// Collective. The largest value of each node and its neighbours.
std::vector<double> largest_nearby(const LocalGraph& graph, std::vector<double> values) {
  const std::vector<double> own = values = graph.with_ghosts(std::move(values));
  for (std::size_t edge = 0; edge < graph.edges(); ++edge) {
    const Local from = graph.from()[edge];
    const Local to = graph.to()[edge];
    values[from] = std::max(values[from], own[to]);
    values[to] = std::max(values[to], own[from]);
  }
  values.resize(graph.owned());
  return values;
}

}  // namespace

std::optional<std::vector<double>> local_variances(const RegionProblem& problem, RegionSearch& search) {
  if (problem.is_plain || !problem.model.is_quadratic()) return std::nullopt;
  const LocalGraph& graph = problem.graph;
  const std::vector<float>& squares = search.best().noise.squares;
  const Rows rows = log_squares(problem.comm(), squares);
  if (!are_alike_nearby(problem, search.criterion().predecessors(), rows.y)) return std::nullopt;

  // Fewer units than this say too little about a variance.
  constexpr double kLeastUnits = 10;
  const std::unique_ptr<Model> model = find_model("means").make(rows, {});
  const RegionRules rules{region_cost(1, std::log(problem.units()), problem.units()), edge_cost(graph),
                          kLeastUnits};
  const RegionProblem of_logs{graph,          problem.weights,  *model, problem.places, problem.is_island,
                              problem.totals, problem.is_chain, rules};
  RegionSearch parts(of_logs, Point(model->units(), model->shape()), {});
  parts.run({});
  const RegionFit& fit = parts.best();
  if (fit.count() == parts.scores().begin()->first) return std::nullopt;

  std::vector<double> variances = take_rows(mean_squares(problem.comm(), fit, squares), fit.labels);
  // The border of a part is unsure by about so many units, and too high a variance does less harm than too
  // low a one.
  const auto steps = std::lround(std::max(kLeastUnits / std::max(mean_degree(graph), 2.0), 1.0));
  for (long step = 0; step < steps; ++step) variances = largest_nearby(graph, std::move(variances));
  return variances;
}

}  // namespace pairfuse
