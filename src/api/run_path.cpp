#include <cmath>

#include "api/run.hpp"
#include "select/inference/correlation_estimate.hpp"
#include "select/mixture/selection.hpp"
#include "solver/solver.hpp"

// The steps of a run that solve the penalised problem.
namespace pairfuse {

void Run::set_up_fusion() {
  model_ = type_.make(problem_.rows, prepared_.settings);
  const LocalGraph& graph = layout_->graph();
  const FirstFits* known = first_fits_ ? &*first_fits_ : nullptr;
  Point own = own_fits(comm_, graph.nodes(), *model_, known);
  set_correlation();
  fusion_.emplace(graph, layout_->weights(), *model_, Penalty{&find_penalty(options_.penalty)},
                  std::move(own), known);
  first_fits_.reset();
  if (Penalty& penalty = fusion_->penalty; penalty.type->concave) {
    // For tlp: half the typical distance between two units.
    penalty.concavity =
        options_.concavity.value_or(penalty.type->default_concavity.value_or(fusion_->spread / std::sqrt(2)));
    result_.concavity = penalty.concavity;
  }
  result_.components = fusion_->connected.count;
  result_.unpenalised_objective = fusion_->own_objective + fusion_->loss_constant;
}

void Run::solve() {
  if (problem_.groups && options_.lambdas.empty()) return;
  // The search for regions counts for itself, since islands are no regions.
  if (result_.is_users_graph && !options_.refine &&
      options_.clusters.value_or(result_.components) < result_.components) {
    throw InputError(too_few_clusters(options_.clusters.value_or(0), result_.components));
  }

  Monitor monitor(comm_, options_);
  const std::unique_ptr<Solver> solver = find_method(options_.method).make(*fusion_, monitor);
  Path path;
  const Checkpointer::Work work{*layout_, has_own_weights_, shape_, *solver, monitor, path, result_};
  result_.resumed_fits = checkpointer_.attach(work);
  solve_path(*fusion_, *solver, monitor, model_->correlated(), path);
  checkpointer_.finish(work);
  path_ = std::move(path.fits);
  const Halo& halo = layout_->graph().halo();
  result_.halo_bytes = static_cast<std::int64_t>(halo.rows_sent() * solver->bytes_per_node());
  result_.halo_messages = std::ssize(halo.neighbours());
  result_.trace = std::move(monitor.trace());
}

double Run::estimate_path_correlation(const Regression& regression) const {
  const Ownership& nodes = layout_->graph().nodes();
  Point pooled = first_fits_ ? first_fits_->pooled : pooled_fit(comm_, nodes, regression);
  const std::vector<Local> labels =
      mixture::quick_labels(comm_, type_, options_, problem_.rows, pooled, layout_->unit_of_nodes());
  return pilot_correlation(nodes, comm_, regression, labels, std::move(pooled));
}

void Run::set_correlation() {
  Regression* regression = model_->correlated();
  if (regression == nullptr) return;
  const std::optional<double> known =
      options_.correlation_value ? options_.correlation_value : checkpointer_.saved_correlation();
  if (known) require_valid_correlation(comm_, *regression, *known);
  result_.path_correlation = known ? *known : estimate_path_correlation(*regression);
  regression->set_correlation(*result_.path_correlation);
}

}  // namespace pairfuse
