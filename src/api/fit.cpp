#include "api/fit.hpp"

#include <cmath>

#include "api/checkpoint/checkpointer.hpp"
#include "api/checks.hpp"
#include "api/comparison.hpp"
#include "api/reporter.hpp"
#include "api/sample.hpp"
#include "api/standardise.hpp"
#include "base/vectors.hpp"
#include "graph/chain.hpp"
#include "graph/partition/assignment.hpp"
#include "graph/sphere.hpp"
#include "model/users_loss.hpp"
#include "parallel/stop.hpp"
#include "select/agreement.hpp"
#include "select/choice.hpp"
#include "select/inference/correlation_estimate.hpp"
#include "select/inference/loss_parameters.hpp"
#include "select/mixture/selection.hpp"
#include "select/regions/smooth.hpp"
#include "solver/estimates.hpp"
#include "solver/solver.hpp"

namespace pairfuse {
namespace {

/// One call of `fit`, phase by phase.
class Run {
 public:
  Run(const Communicator& comm, Problem problem, const Options& options,
      const std::function<void(const std::string&)>& on_fingerprint)
      : comm_(comm),
        options_(options),
        type_(choose_model(options)),
        problem_(std::move(problem)),
        units_(check_problem(comm_, type_, options_, problem_)),
        checkpointer_(comm_, options_, units_, problem_, on_fingerprint),
        prepared_(prepare_rows(comm_, type_, options_, problem_)),
        shape_{prepared_.design.terms.size(), prepared_.design.shared_terms.size()} {}

  Result run() && {
    if (options_.loss) comm_.together([&] { check_loss(*options_.loss, problem_.rows); });
    const StopScope stop_scope(comm_, options_.stop_requested);
    prepared_.settings.parameters =
        pilot_parameters(comm_, units_, type_, options_, problem_, prepared_.settings);
    build_graph();
    end_phase(&Seconds::graph);
    heed_stop(comm_);
    partition();
    end_phase(&Seconds::partition);
    solve();
    end_phase(&Seconds::solve);
    try {
      select();
    } catch (const Interrupted&) {
      checkpointer_.stop(std::move(path_));
    }
    if (has_freed_graph_) result_.graph = layout_->canonical_edges();
    end_phase(&Seconds::select);
    return std::move(result_);
  }

 private:
  void end_phase(double Seconds::*phase) {
    const Checkpointer::Spent& spent = checkpointer_.spent();
    result_.seconds.*phase = clock_.lap() - (spent.seconds - result_.seconds.checkpoint);
    result_.communication.*phase =
        std::exchange(comm_.traffic().seconds, 0) - (spent.communication - result_.communication.checkpoint);
    result_.seconds.checkpoint = spent.seconds;
    result_.communication.checkpoint = spent.communication;
  }

  void build_graph() {
    // A known partition needs no graph, but one that is given is still checked and reported.
    const bool no_graph = problem_.groups && options_.graph.empty() && options_.lambdas.empty();
    GraphSpec spec = GraphSpec::parse(options_.graph, options_.graph_weights, problem_.edges || no_graph);
    spec.distinct = type_.outcome != Outcome::values && problem_.coordinates.columns() == 0;
    result_.is_users_graph = spec.kind == GraphSpec::Kind::given || spec.kind == GraphSpec::Kind::chain ||
                             spec.kind == GraphSpec::Kind::grid ||
                             (problem_.coordinates.columns() > 0 && spec.kind != GraphSpec::Kind::complete);
    spec.recall = options_.knn_recall;
    has_own_weights_ = spec.weights == GraphSpec::Weights::own;
    // The partition can use points too, if they come at no cost.
    const bool has_points = type_.outcome == Outcome::values || problem_.coordinates.columns() > 0;
    if (spec.needs_points() || (comm_.size() > 1 && has_points))
      points_ = unit_points(comm_, units_, type_, prepared_.settings, spec, problem_);
    if (problem_.on_sphere && points_.points.columns() > 0) points_.points = on_unit_sphere(points_.points);
    if (spec.kind == GraphSpec::Kind::chain) {
      result_.chain_positions = chain_positions(comm_, problem_.rows, units_.ids());
      problem_.edges = chain_edges(comm_, units_, result_.chain_positions);
      if (has_unit_times(comm_, problem_.rows)) result_.times = problem_.rows.time;
    }
    result_.grid = spec.grid;
    std::optional<BuiltGraph> saved = checkpointer_.saved_graph(spec, units_);
    BuiltGraph graph = saved ? std::move(*saved)
                             : pairfuse::build_graph(comm_, units_, spec,
                                                     std::move(problem_.edges).value_or(std::vector<Edge>()),
                                                     points_.points, points_.metric, shape_.stride());
    result_.knn_recall = graph.recall;
    result_.units = units_.total();
    result_.edges = comm_.count(graph.edges.size());
    result_.self_loops = graph.self_loops;
    result_.graph = std::move(graph.edges);
  }

  void partition() {
    const FarEnds ends(comm_, units_, result_.graph);
    Assignment assignment =
        assign_ranks(comm_, {units_, result_.graph, ends, problem_.rows, points_.points, expected_sweeps()});
    first_fits_ = std::move(points_.fits);
    release(points_);
    layout_ = Layout::build(comm_, units_, result_.graph, ends, assignment.ranks,
                            2 * shape_.stride() * sizeof(float));
    problem_.rows = layout_->to_nodes(std::move(problem_.rows), assignment.ranks);
    if (first_fits_) {
      for (Point* fit : {&first_fits_->pooled, &first_fits_->shrunken})
        fit->beta = on_nodes(std::move(fit->beta));
    }
    const LocalGraph& graph = layout_->graph();
    result_.cut_edges = comm_.count(graph.edges() - graph.interior()) / 2;
    result_.imbalance = imbalance(graph, problem_.rows);
    result_.partitioner = std::move(assignment.method);
    // The list of edges is a fifth of the memory, and the layout can give it again: at once if it kept their
    // order, and otherwise by a sort.
    const Global worth_freeing = comm_.size() == 1 && layout_->keeps_order() ? 1 << 18 : 1 << 22;
    has_freed_graph_ = result_.edges > worth_freeing * comm_.size();
    if (has_freed_graph_) release(result_.graph);
  }

  [[nodiscard]] double expected_sweeps() const {
    constexpr double kPerLambda = 200;
    const std::size_t lambdas = options_.lambdas.empty()
                                    ? (problem_.groups ? 0 : options_.path.value_or(kDefaultFits))
                                    : options_.lambdas.size();
    return kPerLambda * static_cast<double>(lambdas * std::max<std::size_t>(shape_.stride() / 4, 1));
  }

  void solve() {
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
      penalty.concavity = options_.concavity.value_or(
          penalty.type->default_concavity.value_or(fusion_->spread / std::sqrt(2)));
      result_.concavity = penalty.concavity;
    }
    result_.components = fusion_->connected.count;
    result_.unpenalised_objective = fusion_->own_objective + fusion_->loss_constant;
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
    result_.halo_bytes = static_cast<std::int64_t>(graph.halo().rows_sent() * solver->bytes_per_node());
    result_.halo_messages = std::ssize(graph.halo().neighbours());
    result_.trace = std::move(monitor.trace());
  }

  [[nodiscard]] double estimate_path_correlation(const Regression& regression) const {
    const Ownership& nodes = layout_->graph().nodes();
    Point pooled = first_fits_ ? first_fits_->pooled : pooled_fit(comm_, nodes, regression);
    const std::vector<Local> labels =
        mixture::quick_labels(comm_, type_, options_, problem_.rows, pooled, layout_->unit_of_nodes());
    return pilot_correlation(nodes, comm_, regression, labels, std::move(pooled));
  }

  void set_correlation() {
    Regression* regression = model_->correlated();
    if (regression == nullptr) return;
    const std::optional<double> known =
        options_.correlation_value ? options_.correlation_value : checkpointer_.saved_correlation();
    if (known) require_valid_correlation(comm_, *regression, *known);
    result_.path_correlation = known ? *known : estimate_path_correlation(*regression);
    regression->set_correlation(*result_.path_correlation);
  }

  void select() {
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
    // This may add a fit to the path, so it comes before the path is reported.
    std::optional<Choice> smooth;
    if (options_.select == "smooth" && !problem_.groups)
      smooth = choose_smooth(selection, prepared_.settings, path_);
    for (PathFit& fit : path_) {
      const Scorer::Criteria criteria = scorer.score(fit.estimate, fit.free_values);
      fit.summary.bic = criteria.bic;
      fit.summary.mbic = criteria.mbic;
    }
    reporter.report_path(path_);
    if (!path_.empty()) result_.tree = build_tree(*fusion_, path_, unit_of_node_, result_.is_users_graph);

    result_.selected.is_given = problem_.groups.has_value();
    Choice choice = problem_.groups
                        ? Choice{labelled(*fusion_, layout_->to_nodes(std::move(*problem_.groups)))}
                    : smooth ? std::move(*smooth)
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

  [[nodiscard]] Matrix on_nodes(Matrix per_unit) const {
    const std::size_t width = per_unit.columns();
    const std::size_t nodes = layout_->graph().owned();
    if (width == 0) return {nodes, 0};
    return {nodes, width, layout_->to_nodes(std::move(per_unit.values()), width)};
  }

  Choice choose(const SelectionProblem& selection) {
    // The selection has its own account of what rows have in common, and needs the plain likelihood for it.
    static_cast<void>(fusion_->shrunken());
    Regression* regression = model_->correlated();
    if (regression != nullptr) regression->set_correlation(0);
    Choice choice = choose_partition(selection, result_.tree, result_.is_users_graph);
    if (regression != nullptr) regression->set_correlation(result_.path_correlation.value_or(0));
    return choice;
  }

  void compare_with_truth(const Grouped& estimate) {
    if (!problem_.truth) return;
    result_.agreement = find_agreement(comm_, layout_->graph().nodes(), estimate.clusters,
                                       layout_->to_nodes(std::move(*problem_.truth)));
  }

  /// Each unit's values, in the data's own units.
  [[nodiscard]] Matrix own_values() const {
    Matrix values(model_->units(), shape_.p);
    for (std::size_t node = 0; node < values.rows(); ++node) {
      copy_row(values[node], fusion_->shrunken().beta[node], shape_.p);
      prepared_.design.to_data_units(values[node], nullptr);
    }
    return {units_.owned(), shape_.p, layout_->to_units(std::move(values.values()), shape_.p)};
  }

  Stopwatch clock_;
  const Communicator& comm_;
  const Options& options_;
  const ModelType type_;
  Problem problem_;
  Ownership units_;
  Checkpointer checkpointer_;
  Prepared prepared_;
  Shape shape_;
  UnitPoints points_;
  std::optional<FirstFits> first_fits_;
  std::optional<Layout> layout_;
  std::unique_ptr<Model> model_;
  std::optional<Fusion> fusion_;
  std::vector<PathFit> path_;
  std::vector<Global> unit_of_node_;
  Result result_;
  bool has_own_weights_ = false;
  bool has_freed_graph_ = false;
};

}  // namespace

Result fit(const Communicator& comm, Problem problem, const Options& options,
           const std::function<void(const std::string&)>& on_fingerprint) {
  const Communicator own = comm.with_own_traffic();
  own.together([&] { validate(options); });
  return Run(own, std::move(problem), options, on_fingerprint).run();
}

std::string_view version() { return PAIRFUSE_VERSION; }

std::string_view name(Status status) {
  constexpr std::array<std::string_view, 5> kNames{"converged", "iteration_limit", "time_limit",
                                                   "no_progress", "numerical_failure"};
  return kNames.at(static_cast<std::size_t>(status));
}

std::string_view name(GapKind kind) { return kind == GapKind::duality ? "duality" : "kkt"; }

}  // namespace pairfuse
