#include "api/reporter.hpp"
#include "api/run.hpp"
#include "api/sample.hpp"
#include "base/vectors.hpp"
#include "select/agreement.hpp"
#include "select/choice.hpp"
#include "select/regions/smooth.hpp"

// The steps of a run that choose a partition and report it.
namespace pairfuse {

void Run::select() {
  unit_of_node_ = layout_->unit_of_nodes();
  const Design& design = prepared_.design;
  result_.terms = design.terms;
  result_.shared_terms = design.shared_terms;
  result_.reference = design.reference;
  result_.notes = std::move(prepared_.notes);
  result_.places = std::move(problem_.coordinates);
  Reporter reporter(*layout_, design, *fusion_, unit_of_node_, result_);
  if (options_.select == "none" && !problem_.groups) {
    reporter.report_path(path_);
    reporter.report_unselected(path_);
    compare_with_truth(path_.back().estimate);
    return;
  }
  const Scorer scorer(comm_, *model_, fusion_->own(), options_.mbic_constant);
  const Matrix membership = on_nodes(std::move(problem_.membership));
  const Matrix totals = on_nodes(std::move(problem_.totals));
  const SelectionProblem selection{*fusion_, path_,         options_, scorer,     unit_of_node_,
                                   type_,    problem_.rows, design,   membership, problem_.membership_names,
                                   totals};
  select_partition(selection, reporter);
}

void Run::select_partition(const SelectionProblem& selection, Reporter& reporter) {
  // This may add a fit to the path, so it comes before the path is reported.
  std::optional<Choice> smooth;
  if (options_.select == "smooth" && !problem_.groups)
    smooth = choose_smooth(selection, prepared_.settings, path_);
  for (PathFit& fit : path_) {
    const Scorer::Criteria criteria = selection.scorer.score(fit.estimate, fit.free_values);
    fit.summary.bic = criteria.bic;
    fit.summary.mbic = criteria.mbic;
  }
  reporter.report_path(path_);
  if (!path_.empty()) result_.tree = build_tree(*fusion_, path_, unit_of_node_, result_.is_users_graph);

  result_.selected.is_given = problem_.groups.has_value();
  Choice choice = problem_.groups ? Choice{labelled(*fusion_, layout_->to_nodes(std::move(*problem_.groups)))}
                  : smooth        ? std::move(*smooth)
                                  : choose(selection);
  reporter.report_evidence(choice);
  const Matrix points = type_.outcome == Outcome::categories ? shares_against_reference(problem_.rows)
                                                             : fusion_->shrunken().beta;
  reporter.report_refit(selection, *model_, choice, points);
  result_.sample = draw_sample(selection, points);
  if (!options_.baseline.empty()) reporter.report_baseline(selection, points);
  compare_with_truth(choice.estimate);
  if (result_.places.columns() == 0 && type_.outcome == Outcome::values) result_.places = own_values();
}

Choice Run::choose(const SelectionProblem& selection) {
  // The selection has its own account of what rows have in common, and needs the plain likelihood for it.
  static_cast<void>(fusion_->shrunken());
  Regression* regression = model_->correlated();
  if (regression != nullptr) regression->set_correlation(0);
  Choice choice = choose_partition(selection, result_.tree, result_.is_users_graph);
  if (regression != nullptr) regression->set_correlation(result_.path_correlation.value_or(0));
  return choice;
}

void Run::compare_with_truth(const Grouped& estimate) {
  if (!problem_.truth) return;
  result_.agreement = find_agreement(comm_, layout_->graph().nodes(), estimate.clusters,
                                     layout_->to_nodes(std::move(*problem_.truth)));
}

Matrix Run::own_values() const {
  Matrix values(model_->units(), shape_.p);
  for (std::size_t node = 0; node < values.rows(); ++node) {
    copy_row(values[node], fusion_->shrunken().beta[node], shape_.p);
    prepared_.design.to_data_units(values[node], nullptr);
  }
  return {units_.owned(), shape_.p, layout_->to_units(std::move(values.values()), shape_.p)};
}

}  // namespace pairfuse
