#include "solver/level.hpp"

#include <algorithm>
#include <utility>

#include "base/knob.hpp"
#include "model/forms.hpp"

namespace pairfuse {

template <class Real>
Level<Real>::Level(const LocalGraph& local_graph, const Quadratic& loss, const Scales& common)
    : graph(local_graph),
      quadratic(loss),
      scales(common),
      stride(loss.shape.stride()),
      beta(graph.padded_nodes() * stride, 0),
      shared(loss.shape.q),
      curvature(graph.padded_nodes(), 0),
      capacity(graph.padded_edges(), 0),
      dual(graph.padded_edges() * stride, 0),
      step(graph.padded_edges()),
      states(graph.padded_edges()),
      force(beta.size(), 0),
      lead_(beta.size(), 0),
      base_step_(graph.padded_edges(), 0),
      node_sums_(graph.padded_nodes()) {}

template <class Real>
void Level<Real>::set_quadratic() {
  nodes_.set_linear(quadratic);
  with_form(quadratic.shape, [&](const auto& form) {
    for (std::size_t node = 0; node < graph.owned(); ++node) {
      curvature[node] = static_cast<Real>(std::max(form.mean(quadratic.curvature(node)), scales.least_curvature));
    }
  });
}

template <class Real>
void Level<Real>::set_base_steps() {
  WORK(2 * size());
  if (scales.fixed_step > 0) {
    std::fill_n(base_step_.begin(), graph.edges(), static_cast<Real>(scales.fixed_step));
    return;
  }
  const Local* from = graph.from();
  const Local* to = graph.to();
  // Capacity beyond what could move a node across the data is never used, and must not claim more of a step.
  graph.halo().update(curvature.data());
  const auto reach = static_cast<Real>(KNOB(REACH, 10) * scales.spread);
  std::ranges::fill(node_sums_, std::numeric_limits<Real>::min());
  for (std::size_t edge = 0; edge < graph.edges(); ++edge) {
    const Real usable = std::min(capacity[edge], reach * std::min(curvature[from[edge]], curvature[to[edge]]));
    base_step_[edge] = usable;
    node_sums_[from[edge]] += usable;
    node_sums_[to[edge]] += usable;
  }
  for (std::size_t node = 0; node < graph.owned(); ++node) {
    node_sums_[node] = std::clamp(curvature[node] / (2 * node_sums_[node]), (Real)(quadratic.shape.curvature == Curvature::isotropic ? 0 : KNOB(FL, 0.03) / scales.spread), std::numeric_limits<Real>::max());
  }
  graph.halo().update(node_sums_.data());
  for (std::size_t edge = 0; edge < graph.edges(); ++edge) {
    base_step_[edge] *= std::min(node_sums_[from[edge]], node_sums_[to[edge]]);
  }
}

template <class Real>
EdgeArrays<Real> Level<Real>::edge_arrays() {
  return {stride, scales.separable, graph.from(), graph.to(), capacity.data(), step.data(), dual.data()};
}

template <class Real>
Survey Level<Real>::tune(double kappa) {
  std::ranges::fill(node_sums_, 0);
  const TuningArrays<Real> tuning{base_step_.data(), static_cast<Real>(scales.fixed_step > 0 ? 1 : kappa), scales.fixed_step > 0 ? std::numeric_limits<Real>::max() : (Real)KNOB(CAP, 1), (Real)KNOB(FUSE, 0.25), (Real)KNOB(SLACK, 0.95),
                                  beta.data(), node_sums_.data(), states.data()};
  WORK(2 * size());
  Survey survey;
  graph.overlap(beta.data(), stride, [&](std::size_t begin, std::size_t end) { tune_edges(edge_arrays(), begin, end, tuning, survey.edges); });
  survey.nodes = nodes_.balance(quadratic, beta.data(), force.data(), shared, curvature.data(), scales.spread);
  survey.travel = gauge_.measure(graph, edge_arrays(), beta.data());
  graph.comm().sum_fields(survey);
  is_prepared_ = false;
  return survey;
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
  graph.overlap(beta.data(), stride, [&](std::size_t begin, std::size_t end) { measure_jumps(edge_arrays(), begin, end, beta.data(), step.data()); });
}

template <class Real>
double Level<Real>::size() const {
  constexpr double kOverheadPerRank = 300;
  return static_cast<double>(graph.total_edges() + graph.nodes().total()) + kOverheadPerRank * graph.comm().size();
}

template <class Real>
Piecewise Level<Real>::flattened(EdgeState joining) const {
  WORK(3 * size());
  return flatten(Iterate<Real>{graph, quadratic.shape, beta.data(), shared, curvature.data(), states.data(), joining, scales.separable ? dual.data() : nullptr, capacity.data()});
}

template <class Real>
void Level<Real>::step_edges(Real* from_rows, Real relaxation) {
  WORK(size() * sizeof(Real) / 4);
  // Forces on ghosts are never read, but must not grow without bound.
  std::fill(force.begin() + static_cast<std::ptrdiff_t>(graph.owned() * stride), force.end(), 0);
  graph.overlap(from_rows, stride, [&](std::size_t begin, std::size_t end) {
    edge_step(edge_arrays(), begin, end, from_rows, force.data(), relaxation);
  });
}

template <class Real>
void Level<Real>::restart() {
  std::ranges::fill(force, 0);
  step_edges(beta.data(), 1);
}

template <class Real>
void Level<Real>::sweep(bool over_relaxed) {
  const Real relaxation = over_relaxed ? static_cast<Real>(KNOB(RELAX, 1.8)) : 1;
  if (!std::exchange(is_prepared_, true)) nodes_.prepare(graph.comm(), quadratic, node_sums_.data(), curvature.data());
  nodes_.step(graph.comm(), beta.data(), lead_.data(), force.data(), shared, relaxation);
  step_edges(lead_.data(), relaxation);
}

template <class Real>
void Level<Real>::sweeps(int count) {
  for (int left = count; left > 0; --left) sweep(left > 1);
}

template class Level<float>;
template class Level<double>;

}  // namespace pairfuse
