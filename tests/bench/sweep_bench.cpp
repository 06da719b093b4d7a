// A sweep over a grid far larger than the cache, beside plain streaming over as many bytes.
// Both count each byte once for being read and once for being written.
#include <benchmark/benchmark.h>

#include "base/random.hpp"
#include "solver/level.hpp"

namespace pairfuse {
namespace {

LocalGraph grid(const Communicator& comm, Local side) {
  Buffer<Local> from;
  Buffer<Local> to;
  for (Local node = 0; node < side * side; ++node) {
    for (const Local step : {Local{1}, side}) {
      if (step == 1 ? node % side + 1 == side : node + side >= side * side) continue;
      from.push_back(node);
      to.push_back(node + step);
    }
  }
  return {comm, Ownership(comm, std::size_t{side} * side), std::move(from), std::move(to), {}};
}

void sweep(benchmark::State& state) {
  const auto p = static_cast<std::size_t>(state.range(0));
  const LocalGraph graph = grid(Communicator::alone(), static_cast<Local>(state.range(1)));
  Quadratic loss(graph.owned(), {p, 0, Curvature::isotropic});
  Random random(1, 0);
  for (std::size_t node = 0; node < graph.owned(); ++node) {
    for (std::size_t k = 0; k < p; ++k) loss.linear(node)[k] = random.normal();
    *loss.curvature(node) = 1;
  }
  Level<float> level(graph, loss, {false, 1e-5, 1, 0});
  std::fill_n(level.capacity.begin(), graph.edges(), 0.5F);
  level.set_quadratic();
  level.set_base_steps();
  level.tune(10);
  level.sweeps(3);
  while (state.KeepRunning()) level.sweep(true);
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
