#include "solver/quadratic/level.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/buckets.hpp"
#include "model/forms.hpp"

namespace pairfuse {
namespace {

// Both in units of the spread.
constexpr double kFurthestCarry = 10;
constexpr double kLeastStepPerCapacity = 0.03;

/// An open edge's step is at most this times c / ‖β_i − β_j‖. Its dual turns at that rate, but the step also
/// holds its ends back, which matters more as κ grows.
double step_cap(double kappa) {
  constexpr double kLargest = 1.5;
  constexpr double kSmallest = 0.2;
  constexpr double kFromKappa = 50;
  return std::clamp(kLargest * std::sqrt(kFromKappa / kappa), kSmallest, kLargest);
}

bool has_long_runs(const LocalGraph& graph) {
  constexpr std::size_t kLongRun = 32;  // Edges from one node.
  return graph.interior() >= kLongRun * graph.owned();
}

}  // namespace

template <class Real>
Level<Real>::Level(const LocalGraph& local_graph, const Quadratic& loss, const Scales& common)
    : graph(local_graph),
      quadratic(loss),
      scales(common),
      stride(loss.shape.stride()),
      beta(zeros<Real>(graph.padded_nodes() * stride)),
      shared(loss.shape.q),
      curvature(graph.padded_nodes(), 0),
      capacity(zeros<Real>(graph.padded_edges())),
      dual(zeros<Real>(graph.padded_edges() * stride)),
      step(graph.padded_edges()),
      states(graph.padded_edges()),
      force(zeros<Real>(beta.size())),
      periods_(find_periods(graph)),
      is_periodic_(graph.comm().all(!periods_.empty())),
      wavefront_(graph, stride * sizeof(Real)),
      base_step_(zeros<Real>(graph.padded_edges())),
      base_sums_(graph.padded_nodes()),
      node_sums_(graph.padded_nodes(), 0) {
  constexpr std::size_t kShortestUsefulRun = 4;
  const std::span<const Local> from(graph.from(), graph.interior());
  const bool has_use =
      has_long_runs(graph) || (stride <= 4 && from.size() >= kShortestUsefulRun * graph.owned());
  if (has_use && std::ranges::is_sorted(from)) run_starts_ = run_starts(from, graph.owned());
}

template <class Real>
void Level<Real>::set_quadratic() {
  has_linear_ = is_prepared_ = false;
  with_form(quadratic.shape, [&](const auto& form) {
    for (std::size_t node = 0; node < graph.owned(); ++node) {
      curvature[node] =
          static_cast<Real>(std::max(form.mean(quadratic.curvature(node)), scales.least_curvature));
    }
  });
}

template <class Real>
NodeBlock<Real>& Level<Real>::nodes() {
  if (!std::exchange(has_linear_, true)) nodes_.set_linear(quadratic);
  return nodes_;
}

template <class Real>
void Level<Real>::release_scratch() {
  release(lead_);
  release(nodes_);
  has_linear_ = is_prepared_ = false;
}

template <class Real>
void Level<Real>::set_base_steps() {
  if (scales.fixed_step > 0) {
    sum_over_edges([&](std::size_t /*edge*/) { return static_cast<Real>(scales.fixed_step); });
    return;
  }
  // A node shares its curvature among its edges by their capacities. Capacity beyond what could carry the
  // node far across the data is never used, and so claims no share.
  const Local* from = graph.from();
  const Local* to = graph.to();
  graph.halo().update(curvature.data());
  const auto least_curvature = static_cast<Real>(scales.least_step_curvature);
  const auto reach = static_cast<Real>(kFurthestCarry * scales.spread);
  sum_over_edges([&](std::size_t edge) {
    return std::min(capacity[edge],
                    reach * std::max(std::min(curvature[from[edge]], curvature[to[edge]]), least_curvature));
  });
  // Where the loss is flat in some direction, the curvature understates the step that the duals need.
  const auto least = static_cast<Real>(is_isotropic() ? 0 : kLeastStepPerCapacity / scales.spread);
  Buffer<Real>& per_capacity = node_sums_;
  for (std::size_t node = 0; node < graph.owned(); ++node) {
    per_capacity[node] = base_sums_[node] > 0 ? std::max(curvature[node] / (2 * base_sums_[node]), least) : 0;
  }
  graph.halo().update(per_capacity.data());
  sum_over_edges([&](std::size_t edge) {
    return base_step_[edge] * std::min(per_capacity[from[edge]], per_capacity[to[edge]]);
  });
}

template <class Real>
template <class StepOf>
void Level<Real>::sum_over_edges(StepOf step_of) {
  const Local* from = graph.from();
  const Local* to = graph.to();
  for (std::size_t edge = 0; edge < graph.edges(); ++edge) base_step_[edge] = step_of(edge);
  std::ranges::fill(base_sums_, 0);
  // Added one by one, a long run of edges would wait on its node's sum each time.
  const std::size_t in_runs = has_long_runs(graph) && !run_starts_.empty() ? graph.interior() : 0;
  for (std::size_t node = 0; in_runs > 0 && node < graph.owned(); ++node)
    base_sums_[node] =
        std::reduce(base_step_.data() + run_starts_[node], base_step_.data() + run_starts_[node + 1]);
  for (std::size_t edge = 0; edge < graph.edges(); ++edge) {
    if (edge >= in_runs) base_sums_[from[edge]] += base_step_[edge];
    base_sums_[to[edge]] += base_step_[edge];
  }
}

template <class Real>
EdgeArrays<Real> Level<Real>::edge_arrays() {
  return {stride,           scales.separable,
          graph.from(),     graph.to(),
          capacity.data(),  step.data(),
          dual.data(),      run_starts_.empty() ? nullptr : run_starts_.data(),
          graph.interior(), periods_.empty() ? nullptr : periods_.data()};
}

template <class Real>
Residuals Level<Real>::set_steps(double kappa) {
  const bool fixed = scales.fixed_step > 0;
  const auto factor = static_cast<Real>(fixed ? 1 : kappa);
  // The margin covers the rounding of what the cap takes off again.
  constexpr Real kMargin = 1 + 1000 * std::numeric_limits<Real>::epsilon();
  for (std::size_t node = 0; node < node_sums_.size(); ++node)
    node_sums_[node] = factor * kMargin * base_sums_[node];
  const auto full_load = static_cast<Real>(scales.separable ? std::pow(quadratic.shape.p, 0.125) : 1);
  const StepArrays<Real> steps{base_step_.data(),
                               factor,
                               static_cast<Real>(fixed ? 0 : step_cap(is_isotropic() ? kappa : 1)),
                               static_cast<Real>(scales.tie),
                               full_load,
                               beta.data(),
                               node_sums_.data(),
                               states.data()};
  Residuals residuals;
  graph.overlap(beta.data(), stride, [&](std::size_t begin, std::size_t end) {
    set_edge_steps(edge_arrays(), begin, end, steps, residuals.edges);
  });
  residuals.nodes =
      nodes().balance(quadratic, beta.data(), force.data(), shared, curvature.data(), scales.spread);
  residuals.displacement = sample_.measure(graph, edge_arrays(), beta.data());
  graph.comm().sum_fields(residuals);
  is_prepared_ = false;
  return residuals;
}

template <class Real>
void Level<Real>::scale_steps(double factor) {
  if (factor == 1 || scales.fixed_step > 0) return;
  for (Buffer<Real>* values : {&step, &node_sums_}) {
    for (Real& value : *values) value *= static_cast<Real>(factor);
  }
  is_prepared_ = false;
}

template <class Real>
void Level<Real>::find_jumps() {
  graph.overlap(beta.data(), stride, [&](std::size_t begin, std::size_t end) {
    measure_jumps(edge_arrays(), begin, end, beta.data(), step.data());
  });
}

template <class Real>
double Level<Real>::size() const {
  constexpr double kOverheadPerRank = 300;
  return static_cast<double>(graph.total_edges() + graph.nodes().total()) +
         kOverheadPerRank * graph.comm().size();
}

template <class Real>
Piecewise Level<Real>::flattened(double gap) const {
  return flatten(Iterate<Real>{graph, quadratic.shape, beta.data(), shared, curvature.data(), states.data(),
                               gap, scales.separable ? dual.data() : nullptr, capacity.data()});
}

template <class Real>
void Level<Real>::step_edges(Real* from_rows, Real relaxation, Wavefront::Range done) {
  // Forces on ghosts are never read, but must not grow without bound.
  std::fill(force.begin() + static_cast<std::ptrdiff_t>(graph.owned() * stride), force.end(), 0);
  graph.overlap(from_rows, stride, [&](std::size_t begin, std::size_t end) {
    if (begin < done.begin) edge_step(edge_arrays(), begin, done.begin, from_rows, force.data(), relaxation);
    edge_step(edge_arrays(), std::max(begin, done.end), end, from_rows, force.data(), relaxation);
  });
}

template <class Real>
void Level<Real>::restart(Real relaxation) {
  std::ranges::fill(force, 0);
  step_edges(beta.data(), relaxation);
}

template <class Real>
void Level<Real>::sweeps(std::size_t count, Real relaxation, Real last_relaxation) {
  if (!std::exchange(is_prepared_, true))
    nodes().prepare(graph.comm(), quadratic, node_sums_.data(), curvature.data());
  lead_.resize(beta.size(), 0);
  const EdgeArrays<Real> edges = edge_arrays();
  const auto relaxation_of = [&](std::size_t sweep) {
    return sweep + 1 < count ? relaxation : last_relaxation;
  };
  const Wavefront::Step step_some_nodes = [&](std::size_t sweep, Wavefront::Range range) {
    nodes_.step(range.begin, range.end, beta.data(), lead_.data(), force.data(), shared,
                relaxation_of(sweep));
  };
  const Wavefront::Step step_some_edges = [&](std::size_t sweep, Wavefront::Range range) {
    edge_step(edges, range.begin, range.end, lead_.data(), force.data(), relaxation_of(sweep));
  };
  while (count > 0) {
    // Shared coefficients tie each sweep to all of the one before.
    const std::size_t depth = shared.empty() ? std::min(count, wavefront_.depth()) : 1;
    if (!shared.empty()) nodes_.step_shared(graph.comm(), beta.data(), force.data(), shared);
    wavefront_.pass(depth, step_some_nodes, step_some_edges);
    for (std::size_t sweep = 0; sweep < depth; ++sweep) {
      const Wavefront::Stage& done = wavefront_.stage(sweep);
      step_some_nodes(sweep, {0, done.nodes.begin});
      step_some_nodes(sweep, {done.nodes.end, graph.owned()});
      step_edges(lead_.data(), relaxation_of(sweep), done.edges);
    }
    count -= depth;
  }
}

template class Level<float>;
template class Level<double>;

}  // namespace pairfuse
