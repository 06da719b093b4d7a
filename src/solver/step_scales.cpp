#include "solver/step_scales.hpp"

#include <numeric>

#include "model/forms.hpp"
#include "solver/quadratic/descent.hpp"

namespace pairfuse {
namespace {

/// One step size copes with curvatures that differ by this factor.
constexpr double kHarmlessCondition = 30;

}  // namespace

StepScales::StepScales(const Fusion& fusion, const Options& options)
    : fusion_(fusion),
      lowest_curvature_(std::min(kHarmlessCondition * fusion.flat_curvature, fusion.mean_curvature)) {
  scales_.separable = fusion.penalty.type->separable;
  scales_.fixed_step = options.rho.value_or(0) / 2;
  scales_.largest_scale = fusion.error_scale(fusion.fused_objective);
  scales_.is_traced = options.trace;
  scales_.is_singular = fusion.is_singular && fusion.model.is_quadratic() && !fusion.penalty.type->concave;
  // Where a regression's loss flattens out, a few
  // units drift on at any κ, and would draw it down until all other duals stand still.
  constexpr double kLeastDriftingKappa = 0.05;
  const bool drifts = fusion.model.regression() != nullptr && !fusion.model.is_quadratic();
  const bool is_isotropic = fusion.model.shape().curvature == Curvature::isotropic;
  scales_.least_kappa = is_isotropic ? kLeastIsotropicKappa : drifts ? kLeastDriftingKappa : kLeastKappa;
  if (fusion.model.shape().curvature == Curvature::dense) {
    const LocalGraph& graph = fusion.graph;
    node_weights_.resize(graph.padded_nodes());
    for (std::size_t edge = 0; edge < graph.edges(); ++edge) {
      for (const Local node : {graph.from()[edge], graph.to()[edge]})
        node_weights_[node] += fusion.weights[edge];
    }
    weight_per_node_ =
        fusion.comm().sum(std::reduce(node_weights_.data(), node_weights_.data() + graph.owned())) /
        static_cast<double>(graph.nodes().total());
  }
  set_lambda(0);
}

bool StepScales::set_lambda(double lambda) {
  lambda_ = lambda;
  // Along a direction of curvature h, the units' gradients are about radius · √(h · flat curvature) long. The
  // edges act where that equals their capacity.
  const double matched = std::pow(lambda * weight_per_node_ / fusion_.radius, 2) / fusion_.flat_curvature;
  curvature_ = std::clamp(matched, lowest_curvature_, fusion_.mean_curvature);
  scales_.spread = fusion_.radius * std::sqrt(lowest_curvature_ / curvature_);
  scales_.least_curvature = fusion_.least_curvature() * (curvature_ / fusion_.mean_curvature);
  // A flat node that its neighbours hardly hold can swing for ever, if a concave penalty's slopes swing with
  // it.
  constexpr double kConcaveShare = 0.1;
  scales_.least_step_curvature = fusion_.penalty.type->concave ? kConcaveShare * curvature_ : 0;
  return !node_weights_.empty();
}

bool StepScales::suit_single_precision() const {
  constexpr double kWorstCondition = 1e3;
  constexpr double kWidestRange = 1e7;  // Fourth powers must not leave single precision's range.
  const auto in_range = [](double scale) { return scale > 1 / kWidestRange && scale < kWidestRange; };
  // Along an open direction the gap grows as the duals' rounding does, not as its square.
  const bool is_singular_forest =
      scales_.is_singular && fusion_.graph.total_edges() < fusion_.graph.nodes().total();
  return !is_singular_forest && in_range(fusion_.radius) && in_range(fusion_.mean_curvature) &&
         in_range(fusion_.radius * fusion_.mean_curvature) &&
         fusion_.mean_curvature < kWorstCondition * fusion_.flat_curvature;
}

template <class Real>
void StepScales::apply(Level<Real>& level) const {
  level.set_quadratic();
  if (level.quadratic.shape.curvature != Curvature::dense) return;
  // The geometric mean of a node's mean and its flattest curvature serves both equally well. A direction that
  // has none counts with this share of the mean.
  constexpr double kLeastShare = 1e-4;
  // A node whose steps are raised counts with a share of its edges' pull per distance, up to a share of the
  // mean curvature.
  constexpr double kShareOfPull = 0.03;
  constexpr double kMostRaised = 0.01;
  const double share = curvature_ / fusion_.mean_curvature;
  with_size(level.quadratic.shape.p, [&](auto p) {
    DenseForm form(p);
    for (std::size_t node = 0; node < level.graph.owned(); ++node) {
      const double mean =
          std::max(share * form.mean(level.quadratic.curvature(node)), scales_.least_curvature);
      form.factor(level.quadratic.curvature(node), kLeastShare * mean);
      const Real* beta = &level.beta[node * level.stride];
      const double way = fusion_.radius + std::sqrt(dot(beta, beta, p));
      const double pull = raises_flat_steps_ ? lambda_ * node_weights_[node] / way : 0;
      level.curvature[node] =
          static_cast<Real>(std::max(std::sqrt(mean / form.mean(form.factors())),
                                     std::min(kShareOfPull * pull, kMostRaised * curvature_)));
    }
  });
}

template <class Real>
double StepScales::cluster_width(const Level<Real>& level) const {
  constexpr std::size_t kSpacing = 7;
  constexpr double kMostPerEdge = 50;
  double sum = 0;
  for (std::size_t edge = 0; edge < level.graph.edges(); edge += kSpacing)
    sum += level.graph.share(edge) *
           std::min(level.capacity[edge] / (curvature_ * scales_.spread), kMostPerEdge);
  return 2 * kSpacing * fusion_.comm().sum(sum) / static_cast<double>(level.graph.nodes().total());
}

template void StepScales::apply(Level<float>&) const;
template void StepScales::apply(Level<double>&) const;
template double StepScales::cluster_width(const Level<float>&) const;
template double StepScales::cluster_width(const Level<double>&) const;

}  // namespace pairfuse
