#include <cmath>

#include "api/checks.hpp"
#include "api/comparison.hpp"
#include "api/publish.hpp"
#include "api/standardise.hpp"
#include "graph/assignment.hpp"
#include "pairfuse/pairfuse.hpp"
#include "select/correlation_estimate.hpp"
#include "select/path.hpp"
#include "select/refit.hpp"
#include "select/scores.hpp"
#include "solver/estimates.hpp"
#include "solver/newton.hpp"

namespace pairfuse {
namespace {

/// One call of `fit`, phase by phase.
class Run {
 public:
  Run(const Communicator& comm, Problem problem, const Options& options)
      : comm_(comm),
        options_(options),
        type_(find_model(options.model)),
        problem_(std::move(problem)),
        units_(check_problem(comm_, type_, options_, problem_)),
        prepared_(prepare_rows(comm_, type_, options_, problem_)),
        shape_{prepared_.design.terms.size(), prepared_.design.shared_terms.size()} {}

  Result run() && {
    build_graph();
    result_.seconds.graph = clock_.lap();
    partition();
    result_.seconds.partition = clock_.lap();
    solve();
    result_.seconds.solve = clock_.lap();
    select();
    result_.seconds.select = clock_.lap();
    return std::move(result_);
  }

 private:
  void build_graph() {
    // A known partition needs no graph, but one that is given is still checked and reported.
    const bool no_graph = problem_.groups && options_.graph.empty() && options_.lambdas.empty();
    const GraphSpec spec = GraphSpec::parse(options_.graph, options_.graph_weights, problem_.edges || no_graph);
    if (spec.needs_points() || comm_.size() > 1) points_ = unit_points(comm_, units_, type_, prepared_.settings, spec, problem_);
    BuiltGraph graph = pairfuse::build_graph(comm_, units_, spec, std::move(problem_.edges).value_or(std::vector<Edge>()), points_.points, points_.metric, shape_.stride());
    result_.units = units_.total();
    result_.edges = comm_.count(graph.edges.size());
    result_.self_loops = graph.self_loops;
    result_.graph = std::move(graph.edges);
  }

  void partition() {
    const FarEnds ends(comm_, units_, result_.graph);
    const std::vector<int> ranks = assign_ranks(comm_, units_, result_.graph, ends, problem_.rows, points_.points);
    release(points_);
    layout_ = Layout::build(comm_, units_, result_.graph, ends, ranks, 2 * shape_.stride() * sizeof(float));
    problem_.rows = layout_->to_nodes(std::move(problem_.rows));
    const LocalGraph& graph = layout_->graph();
    result_.cut_edges = comm_.count(graph.edges() - graph.interior()) / 2;
  }

  void solve() {
    model_ = type_.make(problem_.rows, prepared_.settings);
    const LocalGraph& graph = layout_->graph();
    Point own = own_fits(comm_, graph.nodes(), *model_);
    set_correlation();
    fusion_.emplace(graph, layout_->weights(), *model_, Penalty{&find_penalty(options_.penalty)}, std::move(own));
    if (Penalty& penalty = fusion_->penalty; penalty.type->concave) {
      // For tlp: half the typical distance between two units.
      penalty.concavity = options_.concavity.value_or(penalty.type->default_concavity.value_or(fusion_->spread / std::sqrt(2)));
      result_.concavity = penalty.concavity;
    }
    result_.components = fusion_->connected.count;
    result_.unpenalised_objective = fusion_->own_objective + fusion_->loss_constant;
    if (problem_.groups && options_.lambdas.empty()) return;

    Monitor monitor(comm_, options_);
    const std::unique_ptr<Solver> solver = find_method(options_.method).make(*fusion_, monitor);
    path_ = solve_path(*fusion_, *solver, monitor);
    result_.halo_bytes = static_cast<std::int64_t>(graph.halo().rows_sent() * solver->bytes_per_node());
    result_.trace = std::move(monitor.trace());
  }

  [[nodiscard]] bool is_correlated() const { return prepared_.settings.correlation.kind != WorkingCorrelation::Kind::independence; }

  void set_correlation() {
    if (!is_correlated()) return;
    auto& regression = dynamic_cast<Regression&>(*model_);
    if (options_.correlation_value) require_valid_correlation(comm_, regression, *options_.correlation_value);
    regression.set_correlation(options_.correlation_value ? *options_.correlation_value
                                                          : estimate_correlation(comm_, regression, pooled_fit(comm_, layout_->graph().nodes(), regression)));
    result_.path_correlation = regression.correlation().value;
  }

  void select() {
    const Design& design = prepared_.design;
    result_.terms = design.terms;
    result_.shared_terms = design.shared_terms;
    result_.reference = design.reference;
    result_.notes = std::move(prepared_.notes);
    unit_of_node_ = layout_->unit_of_nodes();
    if (options_.select == "none" && !problem_.groups) {
      publish_path();
      result_.selected.fit = path_.size() - 1;
      result_.selected.estimate = result_.fits.back().estimate;
      publish_units(path_.back().estimate);
      return;
    }
    const Scorer scorer(comm_, *model_, fusion_->own(), options_.mbic_constant);
    for (PathFit& fit : path_) {
      const Scorer::Criteria criteria = scorer.score(fit.estimate, fit.free_values);
      fit.summary.bic = criteria.bic;
      fit.summary.mbic = criteria.mbic;
    }
    publish_path();
    if (!problem_.groups) result_.selected.fit = best_fit();
    publish_refit(scorer, problem_.groups ? given_groups() : std::move(path_[*result_.selected.fit].estimate));
  }

  /// The least criterion, the first on a tie; with no score at all, the fewest clusters.
  [[nodiscard]] std::size_t best_fit() const {
    std::size_t best = path_.size() - 1;
    const auto criterion = [&](std::size_t k) {
      return (options_.select == "mbic" ? path_[k].summary.mbic : path_[k].summary.bic).value_or(std::numeric_limits<double>::infinity());
    };
    for (std::size_t k = best; k-- > 0;) {
      if (std::isfinite(criterion(k)) && criterion(k) <= criterion(best)) best = k;
    }
    return best;
  }

  Grouped given_groups() {
    const Ownership& nodes = layout_->graph().nodes();
    return {partition_by_label(comm_, nodes, layout_->to_nodes(std::move(*problem_.groups))), pooled_fit(comm_, nodes, *model_), shape_};
  }

  [[nodiscard]] Clustering clustering(const Publisher& publisher, const Grouped& estimate) const {
    return publisher.clustering(in_data_units(prepared_.design, estimate), prepared_.design.shared_in_data_units(estimate.shared));
  }

  void publish_path() {
    for (const PathFit& fit : path_) {
      result_.fits.push_back(fit.summary);
      result_.fits.back().estimate = clustering(Publisher(*layout_, unit_of_node_, fit.estimate.clusters), fit.estimate);
      if (result_.status == Status::converged) result_.status = fit.summary.status;
    }
  }

  void publish_refit(const Scorer& scorer, Grouped estimate) {
    refit(comm_, *model_, is_correlated() && !options_.correlation_value, estimate);
    Selection& selected = result_.selected;
    if (is_correlated()) selected.correlation = dynamic_cast<Regression&>(*model_).correlation().value;
    const Global free_values = estimate.clusters.count * static_cast<Global>(shape_.p);
    selected.bic = scorer.score(estimate, free_values).bic;
    const StandardErrors errors = standard_errors(comm_, *model_, prepared_.design, estimate, scorer.dispersion(estimate.on_nodes(shape_), free_values));

    const Publisher publisher(*layout_, unit_of_node_, estimate.clusters);
    selected.estimate = clustering(publisher, estimate);
    for (const double size : publisher.per_cluster(group_sizes(estimate.clusters))) selected.sizes.push_back(std::llround(size));
    selected.std_errors = Matrix(selected.sizes.size(), shape_.p, publisher.per_cluster(errors.per_part.values(), shape_.p));
    selected.error_kinds = publisher.per_cluster(errors.kinds);
    selected.shared_std_errors = errors.shared;
    publish_units(estimate);
  }

  void publish_units(const Grouped& estimate) {
    const Partition& clusters = estimate.clusters;
    const std::vector<double> rows = take_rows(in_data_units(prepared_.design, estimate).values(), clusters.part_of, shape_.p);
    result_.selected.unit_coefficients = Matrix(units_.owned(), shape_.p, layout_->to_units(rows, shape_.p));

    std::vector<std::uint8_t> unbounded(clusters.parts);
    std::vector<std::uint8_t> flags(model_->units());
    const Point own = model_->is_quadratic() ? Point() : fusion_->own();
    for (std::size_t node = 0; node < flags.size() && !model_->is_quadratic(); ++node) {
      if (!model_->is_unbounded(node, own.beta[node], own.shared.data())) continue;
      flags[node] = kNoFiniteEstimate;
      const Local part = clusters.part_of[node];
      if (model_->is_unbounded(node, estimate.coefficients[part], estimate.shared.data())) unbounded[part] = kUnboundedCluster;
    }
    clusters.groups.combine(unbounded, 1, std::bit_or<>());
    const std::vector<double> component_sizes = group_sizes(fusion_->connected);
    for (std::size_t node = 0; node < flags.size(); ++node) {
      flags[node] |= unbounded[clusters.part_of[node]];
      if (!path_.empty() && component_sizes[fusion_->connected.part_of[node]] == 1) flags[node] |= kIsolated;
    }
    result_.selected.flags = layout_->to_units(std::move(flags));
  }

  Stopwatch clock_;
  const Communicator& comm_;
  const Options& options_;
  const ModelType& type_;
  Problem problem_;
  Ownership units_;
  Prepared prepared_;
  Shape shape_;
  UnitPoints points_;
  std::optional<Layout> layout_;
  std::unique_ptr<Model> model_;
  std::optional<Fusion> fusion_;
  std::vector<PathFit> path_;
  std::vector<Global> unit_of_node_;
  Result result_;
};

}  // namespace

Result fit(MPI_Comm comm, Problem problem, const Options& options) {
  const Communicator own(comm);
  own.together([&] { validate(options); });
  return Run(own, std::move(problem), options).run();
}

std::string_view version() { return PAIRFUSE_VERSION; }

std::string_view name(Status status) {
  if (status == Status::converged) return "converged";
  return status == Status::iteration_limit ? "iteration_limit" : "time_limit";
}

std::string_view name(GapKind kind) { return kind == GapKind::duality ? "duality" : "kkt"; }

}  // namespace pairfuse
