#include "api/unit_checks.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "api/column_summary.hpp"
#include "base/names.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

bool has_users_graph(const Options& options, const Problem& problem) {
  return is_users_graph(GraphSpec::parse(options.graph, options.graph_weights, problem.edges.has_value()),
                        problem);
}

/// Only the default search for units with rows of their own fits a mixture.
void require_mixture(std::string_view option, const ModelInfo& model, const Options& options,
                     const Problem& problem) {
  const auto require = [&](bool holds, std::string_view what) {
    if (!holds) throw InputError(fmt::format("{} applies only to {}", option, what));
  };
  require(model.outcome != Outcome::values, "regressions and --model multinomial");
  require(options.select == "auto" && options.refine && !options.communities && !problem.groups,
          "the default search, without --select, --no-refine, --communities or --groups");
  require(!has_users_graph(options, problem),
          "a graph of the units' estimates, not to a chain, a grid, edges or coordinates");
}

void require_within(const Matrix& values, const std::vector<std::string>& names, const Ownership& units,
                    double least) {
  for (std::size_t unit = 0; unit < values.rows(); ++unit) {
    for (std::size_t k = 0; k < values.columns(); ++k) {
      if (values[unit][k] >= least && values[unit][k] <= kLargestValue) continue;
      throw UnitError({units.global(unit)},
                      fmt::format("{} is {}; it must be a number from {} to {}", in_quotes(names[k]),
                                  values[unit][k], least, kLargestValue));
    }
  }
}

void refuse_collinear(const Communicator& comm, const Problem& problem) {
  const std::vector<std::string>& names = problem.membership_names;
  const ColumnSummary summary = summarise(comm, problem.membership);
  for (std::size_t k = 0; k < names.size(); ++k) {
    if (summary.deviations[k] > 0) continue;
    throw InputError(fmt::format("--membership: {} is the same for every unit, so it predicts nothing",
                                 in_quotes(names[k])));
  }
  if (const auto dependent = first_collinear(comm, {&problem.membership}, summary.means)) {
    throw InputError(fmt::format("--membership: {} is collinear with the covariates before it; leave it out",
                                 in_quotes(names[*dependent])));
  }
}

void check_totals(const Communicator& comm, const Ownership& units, const Options& options,
                  const Problem& problem) {
  if (problem.totals.columns() != 1) throw InputError("--min-total needs one column of totals");
  if (!has_users_graph(options, problem))
    throw InputError("--min-total applies only to regions: give a chain, a grid, edges or coordinates");
  if (problem.groups) throw InputError("--groups gives the partition, so --min-total does not apply");
  comm.together([&] { require_within(problem.totals, {"total"}, units, 0); });
  const std::vector<double>& totals = problem.totals.values();
  const double sum = comm.sum(std::accumulate(totals.begin(), totals.end(), 0.0));
  const Global regions = options.clusters.value_or(1);
  if (static_cast<double>(regions) * options.min_total.value_or(0) > sum) {
    throw InputError(fmt::format("--min-total: the units hold {} in all, too little for {} region(s) of {}",
                                 sum, regions, options.min_total.value_or(0)));
  }
}

void check_degrees(const Communicator& comm, const Matrix& coordinates) {
  bool are_degrees = coordinates.columns() == 2;
  for (std::size_t unit = 0; are_degrees && unit < coordinates.rows(); ++unit)
    are_degrees = is_on_globe(coordinates[unit][0], coordinates[unit][1]);
  if (!comm.all(are_degrees))
    throw InputError(
        "on the sphere, the coordinates are a longitude from -360 to 360 and a latitude from -90 to 90");
}

}  // namespace

bool is_users_graph(const GraphSpec& graph, const Problem& problem) {
  using Kind = GraphSpec::Kind;
  if (graph.kind == Kind::knn || graph.kind == Kind::threshold) return problem.coordinates.columns() > 0;
  return graph.kind != Kind::complete;
}

void check_unit_data(const Communicator& comm, const Ownership& units, const ModelInfo& model,
                     const Options& options, const Problem& problem) {
  if (problem.on_sphere) check_degrees(comm, problem.coordinates);
  if (options.bootstrap > 0) require_mixture("--bootstrap", model, options, problem);
  if (problem.membership.columns() > 0) {
    require_mixture("--membership", model, options, problem);
    if (problem.membership.columns() > kMostRegressionTerms)
      throw InputError(fmt::format("--membership is over the limit of {} terms", kMostRegressionTerms));
    comm.together(
        [&] { require_within(problem.membership, problem.membership_names, units, -kLargestValue); });
    refuse_collinear(comm, problem);
  }
  if (options.min_total) check_totals(comm, units, options, problem);
}

}  // namespace pairfuse
