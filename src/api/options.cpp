#include "pairfuse/options.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/names.hpp"
#include "graph/builder.hpp"
#include "model/penalty.hpp"
#include "model/users_loss.hpp"
#include "pairfuse/error.hpp"
#include "select/communities.hpp"
#include "solver/solver.hpp"

namespace pairfuse {
namespace {

void require_above(std::string_view option, std::optional<double> value, double least) {
  if (value && !(*value > least && std::isfinite(*value)))
    throw InputError(fmt::format("{} must be finite and above {}, but is {}", option, least, *value));
}

void require_not_negative(std::string_view option, std::optional<double> value) {
  if (value && !(*value >= 0 && std::isfinite(*value)))
    throw InputError(fmt::format("{} must be finite and not negative, but is {}", option, *value));
}

void only_with(bool suits, std::string_view option, bool given, std::string_view what) {
  if (given && !suits) throw InputError(fmt::format("{} applies only to {}", option, what));
}

}  // namespace

void validate(const Options& options) {
  constexpr int kLongestPath = 1000;
  const ModelType model = choose_model(options.model, options.loss);
  const PenaltyType& penalty = find_penalty(options.penalty);
  const bool correlated =
      WorkingCorrelation::find(options.correlation) != WorkingCorrelation::Kind::independence;
  find_method(options.method);
  GraphSpec::parse(options.graph, options.graph_weights, false);
  require_choice("--intercept", options.intercept, {"varying", "shared", "none"});
  require_choice("--select", options.select, {"auto", "bic", "mbic", "cv", "smooth", "none"});
  if (!options.baseline.empty()) require_choice("--baseline", options.baseline, {"kmle"});

  const bool regression = model.outcome == Outcome::response;
  only_with(model.outcome == Outcome::categories, "--reference", !options.reference.empty(),
            "--model multinomial");
  only_with(model.outcome != Outcome::categories, "--standardize", options.standardize.value_or(false),
            "means and regressions");
  only_with(regression, "--intercept", options.intercept != "varying", "a regression");
  only_with(regression, "--correlation", correlated, "a regression");
  only_with(!options.loss, "--model", options.model != Options().model, "a fit without a loss of your own");
  only_with(!options.loss, "--correlation", correlated, "the built-in regressions");
  only_with(correlated, "--correlation-value", options.correlation_value.has_value(),
            "--correlation exchangeable or ar1");
  only_with(penalty.concave, "--concavity", options.concavity.has_value(), "--penalty mcp, scad or tlp");
  const bool selects = options.select != "none";
  only_with(selects, "--clusters", options.clusters.has_value(), "a run that selects, not to --select none");
  only_with(selects, "--baseline", !options.baseline.empty(), "a run that selects, not to --select none");
  only_with(selects && !options.clusters, "--communities", options.communities,
            "a run that selects, without --clusters");
  only_with(options.refine || options.clusters, "--min-cluster-size", options.min_cluster_size.has_value(),
            "refinement and to --clusters");
  if (options.communities && !has_communities())
    throw InputError(
        "--communities needs igraph, which this build lacks; install libigraph-dev and build again");
  only_with(options.select != "smooth", "--clusters", options.clusters.has_value(),
            "a partition, not to --select smooth");
  only_with(selects && options.select != "smooth" && options.refine && !options.communities, "--min-total",
            options.min_total.has_value(), "a run that refines its regions");
  require_above("--min-total", options.min_total, 0);
  constexpr int kMostResamples = 10000;
  if (options.bootstrap < 0 || options.bootstrap > kMostResamples)
    throw InputError(
        fmt::format("--bootstrap must be from 0 to {}, but is {}", kMostResamples, options.bootstrap));
  require_above("--clusters", options.clusters, 0);
  require_above("--min-cluster-size", options.min_cluster_size, 0);

  for (const double lambda : options.lambdas) require_not_negative("--lambda", lambda);
  require_not_negative("--ridge", options.ridge);
  require_not_negative("--max-seconds", options.max_seconds);
  require_not_negative("--checkpoint-every", options.checkpoints.every);
  if (!(options.knn_recall >= 0.5 && options.knn_recall <= 1))
    throw InputError(fmt::format("--knn-recall must be from 0.5 to 1, but is {}", options.knn_recall));
  require_above("--concavity", options.concavity, penalty.least_concavity);
  require_above("--mbic-constant", options.mbic_constant, 0);
  require_above("--tol", options.tol, 0);
  require_above("--rho", options.rho, 0);
  require_above("--max-iterations", static_cast<double>(options.max_iterations), 0);
  if (options.path < 1 || options.path > kLongestPath)
    throw InputError(fmt::format("--path must be from 1 to {}, but is {}", kLongestPath, options.path));
}

}  // namespace pairfuse
