#include "api/reporter.hpp"

#include <cmath>

#include "model/regression.hpp"
#include "select/agreement.hpp"
#include "select/inference/estimate_flags.hpp"
#include "select/inference/estimation.hpp"
#include "select/inference/refit.hpp"
#include "select/kmle.hpp"

namespace pairfuse {
namespace {

/// The factor on all variances for dependence between units, which a model of regions gives.
double inflation_of(const FittedModel& model) {
  const auto found = model.parameters.find("inflation");
  return found == model.parameters.end() ? 1 : found->second[0][0];
}

/// Per part, 1 if a coefficient runs off and leaves none of the others with a value.
std::vector<std::uint8_t> find_unbounded(const Errors& errors, const Grouped& estimate) {
  const std::size_t p = estimate.coefficients.columns();
  std::vector<std::uint8_t> unbounded(estimate.clusters.parts);
  for (std::size_t part = 0; part < unbounded.size(); ++part) {
    const std::span<const Inference> terms = std::span(errors.inferences).subspan(part * p, p);
    unbounded[part] = std::ranges::count(terms, 0, &Inference::flags) == 0 &&
                      std::ranges::count(terms, kUnbounded, &Inference::flags) > 0;
  }
  return unbounded;
}

}  // namespace

Clustering Reporter::clustering(const Publisher& publisher, const Grouped& estimate) const {
  return publisher.clustering(in_data_units(design_, estimate),
                              design_.shared_in_data_units(estimate.shared));
}

void Reporter::report_path(const std::vector<PathFit>& path) {
  if (const Regression* regression = fusion_.model.regression(); regression != nullptr && !path.empty())
    result_.path_parameters = regression->named_parameters();
  for (const PathFit& fit : path) {
    result_.fits.push_back(fit.summary);
    result_.fits.back().estimate =
        clustering(Publisher(layout_, unit_of_node_, fit.estimate.clusters), fit.estimate);
    if (result_.status == Status::converged) result_.status = fit.summary.status;
  }
}

void Reporter::report_unselected(const std::vector<PathFit>& path) {
  result_.selected.fit = path.size() - 1;
  result_.selected.estimate = result_.fits.back().estimate;
  report_units(path.back().estimate, find_vanished(fusion_.model, {}, path.back().estimate));
}

Compared Reporter::describe(const SelectionProblem& problem, std::string name, const Grouped& estimate,
                            const Matrix& points) const {
  const Global count = estimate.clusters.count;
  return {std::move(name), count,
          problem.scorer.score(estimate, count * static_cast<Global>(problem.shape().p)).bic,
          find_silhouettes(problem.comm(), estimate.clusters, points, problem.shape().p, unit_of_node_,
                           problem.options.seed)};
}

void Reporter::report_evidence(Choice& choice) {
  Selection& selected = result_.selected;
  selected.fit = choice.fit;
  selected.is_round = choice.is_round;
  selected.membership_effects = std::move(choice.membership_effects);
  result_.notes.insert(result_.notes.end(), choice.notes.begin(), choice.notes.end());
  Evidence& evidence = selected.evidence = std::move(choice.evidence);
  if (fusion_.comm().any(!evidence.probabilities.empty()))
    evidence.probabilities = layout_.to_units(std::move(evidence.probabilities));
  if (const std::size_t width = evidence.memberships.columns(); width > 0) {
    evidence.memberships = Matrix(layout_.units().owned(), width,
                                  layout_.to_units(std::move(evidence.memberships.values()), width));
  }
}

void Reporter::report_refit(const SelectionProblem& problem, Model& model, Choice& choice,
                            const Matrix& points) {
  Selection& selected = result_.selected;
  Grouped& estimate = choice.estimate;
  const Publisher publisher(layout_, unit_of_node_, estimate.clusters);
  for (const double size : publisher.per_cluster(group_sizes(estimate.clusters)))
    selected.sizes.push_back(std::llround(size));
  const Members units;
  Regression* with_parameters = model.with_parameters();
  const std::vector<double> of_path =
      with_parameters != nullptr ? with_parameters->parameters() : std::vector<double>();
  Estimation found =
      choice.is_penalised
          ? Estimation{unknown_errors({problem.comm(), model, problem.rows, design_, units, estimate})}
          : estimate_clusters({problem.comm(), model, problem.rows, design_, publisher.numbers(),
                               !problem.options.correlation_value, choice.soft_labels.get(),
                               choice.term_regions, inflation_of(selected.evidence.model)},
                              estimate);
  if (!found.settled) {
    result_.notes.emplace_back("The refit of the selected clusters did not settle.");
    if (result_.status == Status::converged) result_.status = Status::iteration_limit;
  }
  if (const Regression* correlated = model.correlated())
    selected.correlation = correlated->correlation().value;
  selected.estimate = clustering(publisher, estimate);
  if (model.regression() != nullptr) {
    selected.steadied =
        clustering(publisher, steadied(problem.comm(), model, fusion_.pooled(), estimate)).coefficients;
  }
  report_units(estimate, find_unbounded(found.errors, estimate), std::move(choice.flags));
  // The criteria are to be compared with those of the path.
  if (with_parameters != nullptr) with_parameters->set_parameters(of_path);
  report_scores(problem, found.plain ? *found.plain : estimate, points);
  report_errors(publisher, std::move(found.errors));
}

void Reporter::report_scores(const SelectionProblem& problem, const Grouped& estimate, const Matrix& points) {
  const Model& model = fusion_.model;
  Selection& selected = result_.selected;
  const Compared described = describe(problem, "fusion", estimate, points);
  selected.bic = described.bic;
  selected.silhouettes = described.silhouettes;
  const DataSums& sums = problem.scorer.sums();
  const double freedom = model.is_quadratic() ? sums.values - sums.spare_values
                                              : problem.units() * static_cast<double>(problem.shape().p);
  const double objective = problem.comm().sum(model.objective(estimate.on_nodes(problem.shape())));
  constexpr double kLeastScatter = 1e-200;  // `predict` divides by it.
  selected.scatter =
      std::max({2 * (objective - fusion_.own_objective) / freedom, problem.scorer.variance(), kLeastScatter});
}

void Reporter::report_errors(const Publisher& publisher, Errors errors) {
  const auto [p, q, form] = fusion_.model.shape();
  Selection& selected = result_.selected;
  selected.std_errors = Matrix(selected.sizes.size(), p, publisher.per_cluster(errors.std_errors, p));
  selected.error_kinds = publisher.per_cluster(errors.kinds);
  selected.inferences = publisher.per_cluster(errors.inferences, p);
  const auto shared = static_cast<std::ptrdiff_t>(q);
  selected.shared_std_errors.assign(errors.std_errors.end() - shared, errors.std_errors.end());
  selected.shared_inferences.assign(errors.inferences.end() - shared, errors.inferences.end());
  selected.contrasts = std::move(errors.contrasts);
  selected.covariance = std::move(errors.covariance);
}

void Reporter::report_baseline(const SelectionProblem& problem, const Matrix& points) {
  const Selection& selected = result_.selected;
  const Grouped apart(partition_by_label(problem.comm(), fusion_.graph.nodes(), unit_of_node_), fusion_.own(),
                      problem.shape());
  const Grouped baseline = kmle(problem);
  result_.comparison = {describe(problem, "per-unit", apart, points),
                        {"fusion", selected.estimate.clusters, selected.bic, selected.silhouettes},
                        describe(problem, "kmle", baseline, points)};
  result_.baseline_labels = clustering(Publisher(layout_, unit_of_node_, baseline.clusters), baseline).labels;
}

void Reporter::report_units(const Grouped& estimate, const std::vector<std::uint8_t>& unbounded,
                            std::vector<std::uint8_t> flags) {
  const Model& model = fusion_.model;
  const std::size_t p = model.shape().p;
  const Partition& clusters = estimate.clusters;
  std::vector<double> rows = take_rows(in_data_units(design_, estimate).values(), clusters.part_of, p);
  result_.selected.unit_coefficients =
      Matrix(layout_.units().owned(), p, layout_.to_units(std::move(rows), p));

  const Regression* regression = model.regression();
  const std::vector<double> component_sizes = group_sizes(fusion_.connected);
  flags.resize(model.units());
  for (std::size_t node = 0; node < flags.size(); ++node) {
    // An empty category is routine, and so is a 0 in a unit that has one row.
    if (regression != nullptr) {
      if (fusion_.runs_off[node] && regression->times(node).size() > 1) flags[node] |= kNoFiniteEstimate;
      if (unbounded[clusters.part_of[node]] != 0) flags[node] |= kUnboundedCluster;
      if (model.traits().couples_rows && model.rank(node) == 0)
        flags[node] = (flags[node] & ~kNoFiniteEstimate) | kUninformative;
    }
    if (!result_.fits.empty() && component_sizes[fusion_.connected.part_of[node]] == 1)
      flags[node] |= kIsolated;
  }
  result_.selected.flags = layout_.to_units(std::move(flags));
  if (regression == nullptr) return;
  result_.selected.loss_parameters = regression->named_parameters();
  if (!regression->traits().has_unit_intercepts) return;
  std::vector<double> intercepts(model.units());
  for (std::size_t node = 0; node < intercepts.size(); ++node)
    intercepts[node] =
        regression->intercept(node, estimate.coefficients[clusters.part_of[node]], estimate.shared.data());
  result_.selected.unit_intercepts = layout_.to_units(std::move(intercepts));
}

}  // namespace pairfuse
