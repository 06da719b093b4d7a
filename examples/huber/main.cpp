// Finds groups in a panel with gross outliers, by a Huber loss. Each rank makes its own units.
#include <iostream>

#include "huber.hpp"

namespace {

pairfuse::Problem spoilt_panel(int rank, int ranks) {
  pairfuse::Simulation simulation;
  simulation.design = "gaussian";
  const std::int64_t first = simulation.units * rank / ranks;
  const std::int64_t end = simulation.units * (rank + 1) / ranks;
  pairfuse::Simulated data = pairfuse::simulate(simulation, first, end - first);
  pairfuse::Rows& rows = data.problem.rows;
  for (std::size_t unit = 0; unit < rows.units(); ++unit)
    rows.y[rows.first(unit)][0] += (first + unit) % 2 == 0 ? 40 : -40;
  data.problem.truth = data.truth;
  return data.problem;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  pairfuse::Options options;
  options.loss = std::make_shared<Huber>(1.0);
  const pairfuse::Result result = pairfuse::fit(MPI_COMM_WORLD, spoilt_panel(rank, ranks), options);
  if (rank == 0 && result.agreement) {
    std::cout << name(result.status) << ": " << result.selected.estimate.clusters
              << " clusters, adjusted Rand index " << result.agreement->adjusted_rand_index << '\n';
  }
  MPI_Finalize();
}
