#include "solver/papers/split_state.hpp"

#include <fmt/format.h>

#include "model/forms.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

double automatic_rho(const Fusion& fusion, double degree) {
  // About the best on small graphs: a node's edges together are this many times as stiff as its loss.
  constexpr double kStiffnessRatio = 10;
  // Near its least ρ, a concave penalty's proximal step is almost a jump.
  constexpr double kConcaveMargin = 1.5;
  return std::max(kStiffnessRatio * fusion.mean_curvature / std::max(degree, 1.0),
                  kConcaveMargin * fusion.penalty.least_rho());
}

}  // namespace

SplitState::SplitState(const Fusion& problem, const Options& options, double degree)
    : fusion(problem),
      rho(options.rho.value_or(automatic_rho(fusion, degree))),
      at(fusion.graph.padded_nodes(), fusion.model.shape()),
      pull(at),
      expansion(fusion.expansion),
      states_(fusion.graph.padded_edges(), 0) {
  if (rho <= fusion.penalty.least_rho()) {
    throw InputError(fmt::format(
        "--rho must be above {} for --penalty {} with concavity {}, or its proximal step has no minimum",
        fusion.penalty.least_rho(), fusion.penalty.type->name, fusion.penalty.concavity));
  }
  const Model& model = fusion.model;
  const Point& shrunken = fusion.shrunken();
  const Point own = fusion.own();
  const bool concave = fusion.penalty.type->concave;
  at.shared = shrunken.shared;
  for (std::size_t node = 0; node < model.units(); ++node) {
    const bool has_own = !model.is_singular(node) && !fusion.runs_off[node];
    copy_row(at.beta[node], (has_own && !concave && model.shape().q == 0 ? own : shrunken).beta[node],
             model.shape().p);
  }
  fusion.graph.halo().update(at.beta[0], at.beta.columns());
}

SplitEdges SplitState::edges(double lambda) {
  const LocalGraph& graph = fusion.graph;
  return {at.beta.columns(),
          graph.from(),
          graph.to(),
          fusion.weights.data(),
          graph.interior(),
          graph.edges(),
          fusion.penalty,
          lambda,
          rho,
          at.beta[0],
          pull.beta[0],
          states_.data()};
}

void SplitState::transfer(StateArchive& archive) {
  archive.nodes("beta", at.beta[0]);
  archive.numbers("shared", at.shared);
  archive.nodes("pull", pull.beta[0]);
  fusion.graph.halo().update(at.beta[0], at.beta.columns());
}

Candidate SplitState::finish(double lambda, double* dual) {
  std::vector<double> curvature = mean_curvatures(expansion);
  for (double& value : curvature) value = std::max(value, fusion.least_curvature());
  const bool separable = fusion.penalty.type->separable;
  std::vector<double> capacity(separable ? fusion.weights.size() : 0);
  for (std::size_t edge = 0; edge < capacity.size(); ++edge) capacity[edge] = lambda * fusion.weights[edge];
  const Iterate<double> iterate{fusion.graph,
                                expansion.shape,
                                at.beta[0],
                                at.shared,
                                curvature.data(),
                                states_.data(),
                                std::numeric_limits<double>::infinity(),
                                separable ? dual : nullptr,
                                capacity.data()};
  return certify(fusion, expansion, lambda, flatten(iterate), dual);
}

}  // namespace pairfuse
