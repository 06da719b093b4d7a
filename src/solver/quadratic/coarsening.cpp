#include "solver/quadratic/coarsening.hpp"

#include <algorithm>

#include "model/forms.hpp"

namespace pairfuse {
namespace {

template <class Real, class Size>
void add_row(Real* __restrict to, Real factor, const Real* __restrict from, Size size) {
  for (std::size_t k = 0; k < size; ++k) to[k] += factor * from[k];
}

template <class Real>
Real sign_of(const Crossing& crossing) {
  return static_cast<Real>(1 - 2 * static_cast<int>(crossing.reversed));
}

}  // namespace

template <class Real>
Coarsening<Real>::Coarsening(Level<Real>& fine, Aggregates aggregates)
    : fine_(fine),
      branches_(std::move(aggregates.branches)),
      contraction_(contract(fine.graph, std::move(aggregates), fine.states.data())),
      quadratic_(contraction_.coarse.owned(), fine.quadratic.shape),
      coarse_(contraction_.coarse, quadratic_, fine.scales) {
  coarse_.scales.fixed_step = 0;
  // These sums stay, whatever the merged loss has, since they are the weights by which β is averaged.
  for (std::size_t node = 0; node < fine.graph.owned(); ++node)
    coarse_.curvature[contraction_.aggregate_of[node]] += fine.curvature[node];
  restrict_edges();
  restrict_beta();
  restrict_loss();
  coarse_.set_base_steps();
}

template <class Real>
void Coarsening<Real>::restrict_edges() {
  // In double, since a coarse edge may have very many fine ones.
  Buffer<double> capacity(coarse_.graph.edges(), 0);
  with_stride(fine_.stride, [&](auto stride) {
    for (const Crossing crossing : contraction_.crossings) {
      capacity[crossing.coarse] += fine_.capacity[crossing.fine];
      add_row(&coarse_.dual[crossing.coarse * stride], sign_of<Real>(crossing),
              &fine_.dual[crossing.fine * stride], stride);
    }
  });
  std::ranges::copy(capacity, coarse_.capacity.begin());
  first_dual_ = coarse_.dual;
}

template <class Real>
void Coarsening<Real>::restrict_beta() {
  with_stride(fine_.stride, [&](auto stride) {
    for (std::size_t node = 0; node < fine_.graph.owned(); ++node) {
      const Local aggregate = contraction_.aggregate_of[node];
      add_row(&coarse_.beta[aggregate * stride], fine_.curvature[node] / coarse_.curvature[aggregate],
              &fine_.beta[node * stride], stride);
    }
  });
  if (branches_.empty()) first_beta_ = coarse_.beta;
}

template <class Real>
void Coarsening<Real>::restrict_loss() {
  const Quadratic& fine = fine_.quadratic;
  const Buffer<Local>& aggregate_of = contraction_.aggregate_of;
  with_stride(fine.records.columns(), [&](auto width) {
    for (std::size_t node = 0; node < fine.nodes(); ++node)
      add_row(quadratic_.records[aggregate_of[node]], 1.0, fine.records[node], width);
  });
  quadratic_.shared_linear = fine.shared_linear;
  quadratic_.shared_curvature = fine.shared_curvature;
  coarse_.shared = fine_.shared;
  if (fine.shape.curvature != Curvature::rank_one) return;

  // A sum of stored rank-one forms only bounds the sum of the Hessians, so b is set to keep the gradient at
  // β.
  const RankOneForm form(fine.shape.p);
  std::vector<double> at(form.p);
  std::vector<double> product(form.p);
  const auto add_product = [&](Local aggregate, const double* hessian, double sign) {
    copy_row(at.data(), &coarse_.beta[aggregate * fine_.stride], form.p);
    form.multiply(hessian, at.data(), product.data());
    add_scaled(quadratic_.linear(aggregate), sign, product.data(), form.p);
  };
  for (std::size_t node = 0; node < fine.nodes(); ++node)
    add_product(aggregate_of[node], fine.curvature(node), -1);
  for (Local aggregate = 0; aggregate < quadratic_.nodes(); ++aggregate)
    add_product(aggregate, quadratic_.curvature(aggregate), 1);
}

template <class Real>
void Coarsening<Real>::correct_fine() {
  const LocalGraph& graph = coarse_.graph;
  graph.mirror_cut(coarse_.dual.data() + graph.interior() * fine_.stride, fine_.stride);
  // Where trees restore the balance, β is also made level within aggregates: each ripple would set off a
  // wave of force.
  if (branches_.empty()) {
    add_row(coarse_.beta.data(), Real{-1}, first_beta_.data(), first_beta_.size());
  } else {
    std::ranges::fill(fine_.beta, 0);
  }
  add_row(coarse_.dual.data(), Real{-1}, first_dual_.data(), first_dual_.size());
  with_stride(fine_.stride, [&](auto stride) {
    for (std::size_t node = 0; node < fine_.graph.owned(); ++node) {
      add_row(&fine_.beta[node * stride], Real{1}, &coarse_.beta[contraction_.aggregate_of[node] * stride],
              stride);
    }
    for (const Crossing crossing : contraction_.crossings) {
      const Real share =
          sign_of<Real>(crossing) * fine_.capacity[crossing.fine] / coarse_.capacity[crossing.coarse];
      const Real* change = &coarse_.dual[crossing.coarse * stride];
      add_row(&fine_.dual[crossing.fine * stride], share, change, stride);
      add_row(&fine_.force[fine_.graph.from()[crossing.fine] * stride], share, change, stride);
      add_row(&fine_.force[fine_.graph.to()[crossing.fine] * stride], -share, change, stride);
    }
  });
  fine_.shared = coarse_.shared;
  if (!branches_.empty()) route_along_branches();
  fine_.restart();
}

template <class Real>
void Coarsening<Real>::route_along_branches() {
  const LocalGraph& graph = fine_.graph;
  const Buffer<Local>& aggregate_of = contraction_.aggregate_of;
  // The forces are made anew afterwards, so their array can hold the imbalance ∇q + s meanwhile.
  Real* excess = fine_.force.data();
  with_form(quadratic_.shape, [&](const auto& form) {
    auto at = scratch_row(form.p);
    auto gradient = scratch_row(form.p);
    for (std::size_t node = 0; node < graph.owned(); ++node) {
      copy_row(at.data(), &fine_.beta[node * fine_.stride], form.p);
      node_gradient(form, fine_.quadratic, node, at.data(), fine_.shared, gradient.data());
      add_scaled(excess + node * fine_.stride, 1, gradient.data(), form.p);
    }
  });
  with_stride(fine_.stride, [&](auto stride) {
    // An aggregate's net imbalance cannot be routed away, and stays spread over it.
    Buffer<Real>& net = coarse_.force;
    std::ranges::fill(net, 0);
    for (std::size_t node = 0; node < graph.owned(); ++node)
      add_row(&net[aggregate_of[node] * stride], Real{1}, excess + node * stride, stride);
    for (std::size_t node = 0; node < graph.owned(); ++node) {
      const Local aggregate = aggregate_of[node];
      add_row(excess + node * stride, -fine_.curvature[node] / coarse_.curvature[aggregate],
              &net[aggregate * stride], stride);
    }
    for (const auto [edge, node] : branches_) {
      const Local parent = graph.from()[edge] ^ graph.to()[edge] ^ node;
      add_row(&fine_.dual[edge * stride], graph.from()[edge] == node ? Real{-1} : Real{1},
              excess + node * stride, stride);
      add_row(excess + parent * stride, Real{1}, excess + node * stride, stride);
    }
  });
}

template <class Real>
Piecewise Coarsening<Real>::lift(Piecewise coarse) const {
  const Buffer<Local>& aggregate_of = contraction_.aggregate_of;
  Point point(fine_.graph.padded_nodes(), quadratic_.shape);
  point.shared = coarse.point.shared;
  Buffer<Local> part_of(aggregate_of.size());
  with_stride(fine_.stride, [&](auto stride) {
    for (std::size_t node = 0; node < part_of.size(); ++node) {
      part_of[node] = coarse.clusters.part_of[aggregate_of[node]];
      copy_row(point.beta[node], coarse.point.beta[aggregate_of[node]], stride);
    }
  });
  coarse.clusters.part_of = std::move(part_of);
  return {std::move(coarse.clusters), std::move(point), coarse.free_values};
}

template <class Real>
Replica<Real>::Replica(Level<Real>& distributed)
    : distributed_(distributed),
      graph_(replicate(distributed.graph)),
      quadratic_(distributed.quadratic),
      whole_(graph_, quadratic_, distributed.scales) {
  const Communicator& comm = distributed.graph.comm();
  quadratic_.records =
      Matrix(graph_.owned(), quadratic_.records.columns(), comm.gather_all(quadratic_.records.values()));
  comm.sum(quadratic_.shared_linear);
  comm.sum(quadratic_.shared_curvature);
  const Real* beta = distributed.beta.data();
  std::ranges::copy(
      comm.gather_all(std::vector<Real>(beta, beta + distributed.graph.owned() * whole_.stride)),
      whole_.beta.begin());
  whole_.shared = distributed.shared;
  gather_edges(distributed.capacity, 1, whole_.capacity);
  gather_edges(distributed.dual, whole_.stride, whole_.dual);
  whole_.set_quadratic();
  whole_.set_base_steps();
}

template <class Real>
template <class T>
void Replica<Real>::gather_edges(const Buffer<T>& rows, std::size_t width, Buffer<T>& all) const {
  const LocalGraph& graph = distributed_.graph;
  std::vector<T> mine(rows.data(), rows.data() + graph.interior() * width);
  mine.insert(mine.end(), rows.data() + graph.first_upward() * width, rows.data() + graph.edges() * width);
  std::ranges::copy(graph.comm().gather_all(mine), all.begin());
}

template <class Real>
void Replica<Real>::copy_back() {
  const LocalGraph& graph = distributed_.graph;
  const std::size_t stride = whole_.stride;
  std::copy_n(whole_.beta.data() + graph.nodes().first() * stride, graph.owned() * stride,
              distributed_.beta.data());
  distributed_.shared = whole_.shared;
  const std::size_t upward = graph.edges() - graph.first_upward();
  const Real* mine = whole_.dual.data() + Ownership(graph.comm(), graph.own_edges()).first() * stride;
  std::copy_n(mine, graph.interior() * stride, distributed_.dual.data());
  std::copy_n(mine + graph.interior() * stride, upward * stride,
              distributed_.dual.data() + graph.first_upward() * stride);
  graph.mirror_cut(distributed_.dual.data() + graph.interior() * stride, stride);
}

template class Coarsening<float>;
template class Coarsening<double>;
template class Replica<float>;
template class Replica<double>;

}  // namespace pairfuse
