#include "support/problems.hpp"

#include <cmath>

#include "base/buckets.hpp"
#include "base/vectors.hpp"

namespace pairfuse::test {

Whole random_points(Random& random, std::size_t units, std::size_t p, double density) {
  Whole whole{Matrix(units, p), {}};
  for (std::size_t unit = 0; unit < units; ++unit) {
    const auto centre = static_cast<double>(random.below(3));
    for (std::size_t k = 0; k < p; ++k) whole.y[unit][k] = 2 * centre + random.normal();
    for (std::size_t other = 0; other < unit; ++other) {
      if (random.uniform() < density)
        whole.edges.push_back(
            {static_cast<Global>(other), static_cast<Global>(unit), 0.5 + random.uniform()});
    }
  }
  return whole;
}

Ownership uneven_shares(const Communicator& comm, std::size_t total) {
  const auto boundary = [&](int rank) {
    const std::size_t step = rank == 2 && comm.size() > 2 ? 1 : rank;
    return total * step * step / (comm.size() * comm.size());
  };
  return {comm, boundary(comm.rank() + 1) - boundary(comm.rank())};
}

Matrix share_of(const Matrix& whole, const Ownership& units) {
  return {units.owned(), whole.columns(), {whole[units.first()], whole[units.first() + units.owned()]}};
}

Problem share_of(const Communicator& comm, const Whole& whole) {
  Problem problem;
  problem.rows.y = share_of(whole.y, uneven_shares(comm, whole.y.rows()));
  std::vector<Edge> edges;
  for (std::size_t edge = comm.rank(); edge < whole.edges.size(); edge += comm.size())
    edges.push_back(whole.edges[edge]);
  problem.edges = edges;
  return problem;
}

Options solve_only(std::vector<double> lambdas, double tolerance) {
  Options options;
  options.lambdas = std::move(lambdas);
  options.tol = tolerance;
  options.select = "none";
  return options;
}

Result fit_whole(const Communicator& comm, const Whole& whole, const Options& options) {
  return fit(comm, share_of(comm, whole), options);
}

Matrix gather_estimate(const Communicator& comm, const Clustering& clustering) {
  const std::vector<Global> labels = comm.gather_all(clustering.labels);
  const std::size_t p = clustering.coefficients.columns();
  return {labels.size(), p, take_rows(comm.gather_all(clustering.coefficients.values()), labels, p)};
}

double means_objective(const Whole& whole, double lambda, const Matrix& beta) {
  double sum = squared_distance(whole.y[0], beta[0], beta.values().size()) / 2;
  for (const Edge& edge : whole.edges)
    sum += lambda * edge.weight * std::sqrt(squared_distance(beta[edge.from], beta[edge.to], beta.columns()));
  return sum;
}

}  // namespace pairfuse::test
