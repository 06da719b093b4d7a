#include "api/run.hpp"
#include "api/unit_checks.hpp"
#include "base/vectors.hpp"
#include "graph/chain.hpp"
#include "graph/partition/assignment.hpp"
#include "graph/sphere.hpp"
#include "select/path/path.hpp"

// The steps of a run that build the graph and spread it over the ranks.
namespace pairfuse {

void Run::build_graph() {
  // A known partition needs no graph, but one that is given is still checked and reported.
  const bool no_graph = problem_.groups && options_.graph.empty() && options_.lambdas.empty();
  GraphSpec spec = GraphSpec::parse(options_.graph, options_.graph_weights, problem_.edges || no_graph);
  const bool has_points = type_.outcome == Outcome::values || problem_.coordinates.columns() > 0;
  spec.distinct = !has_points;
  result_.is_users_graph = is_users_graph(spec, problem_);
  spec.recall = options_.knn_recall;
  has_own_weights_ = spec.weights == GraphSpec::Weights::own;
  // The partition can use points too, if they come at no cost.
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

void Run::partition() {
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
  constexpr Global kWorthCopying = 1 << 18;
  constexpr Global kWorthSorting = 1 << 22;
  const Global worth_freeing = comm_.size() == 1 && layout_->keeps_order() ? kWorthCopying : kWorthSorting;
  has_freed_graph_ = result_.edges > worth_freeing * comm_.size();
  if (has_freed_graph_) release(result_.graph);
}

double Run::expected_sweeps() const {
  constexpr double kPerLambda = 200;
  const bool has_no_path = problem_.groups && options_.lambdas.empty();
  const std::size_t lambdas = has_no_path ? 0 : planned_fits(options_, units_.total());
  return kPerLambda * static_cast<double>(lambdas * std::max<std::size_t>(shape_.stride() / 4, 1));
}

Matrix Run::on_nodes(Matrix per_unit) const {
  const std::size_t width = per_unit.columns();
  const std::size_t nodes = layout_->graph().owned();
  if (width == 0) return {nodes, 0};
  return {nodes, width, layout_->to_nodes(std::move(per_unit.values()), width)};
}

}  // namespace pairfuse
