// A sweep over a grid far larger than the cache, beside plain streaming over as many bytes. Both count each
// byte once for being read and once for being written. Then a sweep for each form of loss, on 100,000 units
// with as many edges as knn:10 gives.
#include <benchmark/benchmark.h>

#include "base/random.hpp"
#include "model/forms.hpp"
#include "solver/quadratic/level.hpp"

namespace pairfuse {
namespace {

/// Each pixel is joined to those that are these many places after it.
LocalGraph lattice(Local nodes, std::initializer_list<Local> steps) {
  Buffer<Local> from;
  Buffer<Local> to;
  for (Local node = 0; node < nodes; ++node) {
    for (const Local step : steps) {
      if (node + step >= nodes) continue;
      from.push_back(node);
      to.push_back(node + step);
    }
  }
  const Communicator comm = Communicator::alone();
  return {comm, Ownership(comm, nodes), std::move(from), std::move(to), {}};
}

void time_sweeps(benchmark::State& state, const LocalGraph& graph, const Shape& shape) {
  Quadratic loss(graph.owned(), shape);
  Random random(1, 0);
  for (std::size_t node = 0; node < graph.owned(); ++node) {
    for (std::size_t k = 0; k < shape.p; ++k) loss.linear(node)[k] = random.normal();
    add_to_diagonal(shape, loss.curvature(node), 1);
  }
  for (std::size_t j = 0; j < shape.q; ++j) loss.shared_curvature[j * shape.q + j] = 1;
  Level<float> level(graph, loss, {false, 1e-5, 1});
  std::fill_n(level.capacity.begin(), graph.edges(), 0.5F);
  level.set_quadratic();
  level.set_base_steps();
  level.set_steps(10);
  level.sweeps(3);
  while (state.KeepRunning()) level.sweep(static_cast<float>(kFullRelaxation));
}

/// The forms are those of means, the multinomial, and a regression with two shared coefficients.
void form(benchmark::State& state) {
  const auto curvature = static_cast<Curvature>(state.range(1));
  time_sweeps(state, lattice(100000, {1, 2, 315, 316, 317, 632}),
              {static_cast<std::size_t>(state.range(0)), curvature == Curvature::dense ? 2U : 0U, curvature});
}

void sweep(benchmark::State& state) {
  const auto p = static_cast<std::size_t>(state.range(0));
  const auto side = static_cast<Local>(state.range(1));
  const LocalGraph graph = lattice(side * side, {1, side});
  time_sweeps(state, graph, {p, 0, Curvature::isotropic});
  // The least that must move. An edge: its dual both ways, two ends, a capacity and a step. A node: β and the
  // force both ways, b, the lead out and in, the force both ways again, and two factors.
  const std::size_t row = p * sizeof(float);
  state.SetBytesProcessed(static_cast<std::int64_t>(
      state.iterations() * (graph.edges() * (2 * row + 16) + graph.owned() * (9 * row + 8))));
}

void stream(benchmark::State& state) {
  Buffer<float> values(std::size_t{1} << 28, 1);
  while (state.KeepRunning()) {
    for (float& value : values) value = 2 - value;
    benchmark::DoNotOptimize(values.data());
    benchmark::ClobberMemory();
  }
  state.SetBytesProcessed(static_cast<std::int64_t>(state.iterations() * 2 * values.size() * sizeof(float)));
}

BENCHMARK(stream)->Unit(benchmark::kMillisecond);
BENCHMARK(form)
    ->ArgNames({"p", "form"})
    ->ArgsProduct({{1, 2, 4, 8, 16, 32}, {0, 1, 2}})
    ->Unit(benchmark::kMillisecond);
BENCHMARK(sweep)
    ->ArgNames({"p", "side"})
    ->Args({2, 3000})
    ->Args({3, 2500})
    ->Args({4, 2500})
    ->Args({16, 1300})
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace pairfuse

int main(int argc, char** argv) {
  const pairfuse::MpiSession session(argc, argv);
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
