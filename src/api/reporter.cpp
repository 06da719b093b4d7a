#include "api/reporter.hpp"

#include <cmath>

#include "select/agreement.hpp"
#include "select/inference/refit.hpp"
#include "select/kmle.hpp"

namespace pairfuse {

Clustering Reporter::clustering(const Publisher& publisher, const Grouped& estimate) const {
  return publisher.clustering(in_data_units(design_, estimate),
                              design_.shared_in_data_units(estimate.shared));
}

void Reporter::report_path(const std::vector<PathFit>& path) {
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
  report_units(path.back().estimate);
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
  const std::size_t p = problem.shape().p;
  Selection& selected = result_.selected;
  Regression* correlated =
      problem.options.correlation == "independence" ? nullptr : dynamic_cast<Regression*>(&model);
  if (!pairfuse::refit(problem.comm(), model, correlated, !problem.options.correlation_value,
                       choice.estimate)) {
    result_.notes.emplace_back("The refit of the selected clusters did not settle.");
    if (result_.status == Status::converged) result_.status = Status::iteration_limit;
  }
  if (correlated != nullptr) selected.correlation = correlated->correlation().value;
  const Grouped& refit = choice.estimate;
  const Compared described = describe(problem, "fusion", refit, points);
  selected.bic = described.bic;
  selected.silhouettes = described.silhouettes;
  const Point at = refit.on_nodes(problem.shape());
  const double dispersion = problem.scorer.dispersion(at, refit.clusters.count * static_cast<Global>(p));
  const DataSums& sums = problem.scorer.sums();
  const double freedom =
      model.is_quadratic() ? sums.values - sums.spare_values : problem.units() * static_cast<double>(p);
  const double excess = 2 * (problem.comm().sum(model.objective(at)) - fusion_.own_objective);
  selected.scatter = std::max({excess / freedom, problem.scorer.variance(), 1e-200});

  const StandardErrors errors = standard_errors(problem.comm(), model, design_, refit, dispersion);
  const Publisher publisher(layout_, unit_of_node_, refit.clusters);
  selected.estimate = clustering(publisher, refit);
  for (const double size : publisher.per_cluster(group_sizes(refit.clusters)))
    selected.sizes.push_back(std::llround(size));
  selected.std_errors = Matrix(selected.sizes.size(), p, publisher.per_cluster(errors.per_part.values(), p));
  selected.error_kinds = publisher.per_cluster(errors.kinds);
  selected.shared_std_errors = errors.shared;
  if (problem.shape().curvature == Curvature::dense) {
    selected.steadied =
        clustering(publisher, steadied(problem.comm(), model, fusion_.pooled(), refit)).coefficients;
  }
  report_units(refit, std::move(choice.flags));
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

void Reporter::report_units(const Grouped& estimate, std::vector<std::uint8_t> flags) {
  const Model& model = fusion_.model;
  const std::size_t p = model.shape().p;
  const Partition& clusters = estimate.clusters;
  std::vector<double> rows = take_rows(in_data_units(design_, estimate).values(), clusters.part_of, p);
  result_.selected.unit_coefficients =
      Matrix(layout_.units().owned(), p, layout_.to_units(std::move(rows), p));

  std::vector<std::uint8_t> unbounded(clusters.parts);
  flags.resize(model.units());
  for (std::size_t node = 0; node < flags.size(); ++node) {
    if (!fusion_.runs_off[node]) continue;
    flags[node] |= kNoFiniteEstimate;
    const Local part = clusters.part_of[node];
    if (model.is_unbounded(node, estimate.coefficients[part], estimate.shared.data()))
      unbounded[part] = kUnboundedCluster;
  }
  clusters.groups.combine(unbounded, 1, std::bit_or<>());
  const std::vector<double> component_sizes = group_sizes(fusion_.connected);
  for (std::size_t node = 0; node < flags.size(); ++node) {
    flags[node] |= unbounded[clusters.part_of[node]];
    if (!result_.fits.empty() && component_sizes[fusion_.connected.part_of[node]] == 1)
      flags[node] |= kIsolated;
  }
  result_.selected.flags = layout_.to_units(std::move(flags));
}

}  // namespace pairfuse
