#include "cli/fit_request.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "base/names.hpp"
#include "io/csv/numbers.hpp"
#include "io/csv/spelling.hpp"
#include "pairfuse/catalogue.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

void declare_columns(Arguments& arguments, ColumnRoles& roles) {
  arguments.group("Columns");
  arguments.add("--unit", roles.unit, "A[,B]", "What names a unit (default: each row is one)");
  arguments.add("--time", roles.time, "COL", "Orders a unit's rows, or tells its observations apart");
  arguments.add("--columns", roles.columns, "A,B", "Values or counts of a wide table (default: all numbers)");
  arguments.add("--category", roles.category, "COL", "The category, in a long table of counts");
  arguments.add("--count", roles.count, "COL", "Its count (default: 1 a row)");
  arguments.add("--response", roles.response, "COL", "A regression's response: numbers, or two labels");
  arguments.add("--event", roles.event, "LABEL", "The label that counts as 1");
  arguments.add("--varying", roles.varying, "A,B", "Covariates with per-unit coefficients");
  arguments.add("--shared", roles.shared, "C,D", "Covariates with common coefficients");
  arguments.add("--membership", roles.membership, "A,B", "Covariates of a unit that predict its cluster");
  arguments.add("--offset", roles.offset, "COL", "Added to the linear predictor");
  arguments.add("--trials", roles.trials, "COL", "Binomial trials (default: 1)");
  arguments.add("--weights", roles.weights, "COL", "Row weights");
}

void declare_model(Arguments& arguments, Options& options) {
  arguments.group("Model");
  arguments.add("--model", options.model, "NAME",
                "means (default), multinomial, gaussian, binomial or poisson");
  arguments.add("--reference", options.reference, "NAME",
                "The reference category (default: the most frequent)");
  arguments.add("--intercept", options.intercept, "KIND", "varying (default), shared or none");
  arguments.add("--ridge", options.ridge, "MU", "Adds MU/2 times each unit's squared coefficients");
  arguments.add("--correlation", options.correlation, "KIND", "independence (default), exchangeable or ar1");
  arguments.add("--correlation-value", options.correlation_value, "R", "Fixes it (default: estimated)");
  arguments.toggle("--standardize", options.standardize,
                   "Penalise on standardised columns (default: in regressions)");
}

void declare_solver(Arguments& arguments, Options& options) {
  arguments.group("Solver");
  arguments.add("--method", options.method, "NAME", "multilevel (default), block-splitting or admm");
  arguments.add("--tol", options.tol, "T", "Relative gap, or the other methods' residuals (default: 1e-5)");
  arguments.add("--max-iterations", options.max_iterations, "N", "Per lambda (default: 100000)");
  arguments.add("--max-seconds", options.max_seconds, "S", "For the whole solve");
  arguments.add("--rho", options.rho, "RHO",
                "Fixes block-splitting's rho or admm's kappa (default: automatic)");
  arguments.flag("--trace", options.trace, "Write trace.csv, a row per iteration");
}

/// Names must be spelt as the tables' cells are.
void compose_names(ColumnRoles& roles, Options& options) {
  for (std::string* name :
       {&roles.time, &roles.category, &roles.count, &roles.response, &roles.event, &roles.offset,
        &roles.trials, &roles.weights, &roles.groups, &roles.truth, &roles.total, &options.reference})
    *name = composed(*name);
  for (auto* names :
       {&roles.unit, &roles.columns, &roles.varying, &roles.shared, &roles.coordinates, &roles.membership})
    std::ranges::transform(*names, names->begin(), composed);
}

}  // namespace

void declare_text_format(Arguments& arguments, TextFormat& format, std::string& decimal) {
  arguments.add("--encoding", format.encoding.name, "NAME", "Of text files (default: UTF-8)");
  arguments.add("--graph-encoding", format.edge_encoding, "NAME",
                "Of the edge file (default: as --encoding)");
  arguments.add("--decimal", decimal, "MARK", "point or comma (default: as the numbers show)");
  arguments.toggle("--header", format.header, "Whether the table names its columns (default: as it shows)");
}

char decimal_mark(const std::string& decimal) {
  if (decimal.empty()) return 0;
  require_choice("--decimal", decimal, {"point", "comma"});
  return decimal == "point" ? '.' : ',';
}

void FitRequest::declare(Arguments& arguments) {
  arguments.group("Files");
  arguments.add("DATA", files.data, "", "A table (CSV and the like) or an HDF5 file");
  arguments.require();
  arguments.add("--out", out, "DIR", "Where the results go");
  arguments.require();
  arguments.flag("--force", force, "Replace earlier results in DIR");
  arguments.flag("--resume", options.checkpoints.resume,
                 "Go on from the checkpoint in DIR, or else start afresh");
  arguments.add("--checkpoint-every", options.checkpoints.every, "SECONDS",
                "How often to save the work (default: 600)");
  arguments.flag("--quiet", quiet, "Print errors only");
  arguments.allow_config(files.format.encoding);
  declare_text_format(arguments, files.format, decimal_);
  declare_columns(arguments, files.roles);
  declare_model(arguments, options);

  arguments.group("Graph");
  arguments.add("--graph", graph_, "GRAPH",
                "knn:K, threshold:Q, complete, chain, grid:H,W or an edge file (default: knn:10)");
  arguments.add("--graph-weights", options.graph_weights, "KIND", "unit, gaussian or adaptive");
  arguments.add("--knn-recall", options.knn_recall, "R",
                "For many units in over 10 dimensions; 1 is exact (default: 0.98)");
  arguments.add("--coordinates", files.roles.coordinates, "A,B",
                "Build the graph on these (default: per-unit estimates)");
  arguments.flag("--drop-unknown-edges", files.drop_unknown_edges,
                 "Leave out edges to units that are not in DATA");

  arguments.group("Penalty and selection");
  arguments.add("--penalty", options.penalty, "NAME", "l2 (default), l1, mcp, scad or tlp");
  arguments.add("--concavity", options.concavity, "A",
                "Of mcp (default: 3), scad (3.7) or tlp (from the data)");
  arguments.add("--lambda", options.lambdas, "L1,L2", "The penalty's strengths");
  arguments.add("--path", options.path, "N", "Or this many, chosen automatically (default: 20)");
  arguments.add("--select", options.select, "RULE",
                "auto (default), bic, mbic, cv, smooth, or none to solve only");
  arguments.add("--mbic-constant", options.mbic_constant, "C",
                "The modified BIC's factor (default: log(m p + q))");
  arguments.add("--groups", files.roles.groups, "COL", "A known partition, to refit");
  arguments.add("--clusters", options.clusters, "K", "Exactly this many clusters");
  arguments.add("--min-cluster-size", options.min_cluster_size, "N", "No cluster smaller than this");
  arguments.add("--min-total", min_total_, "COL:VALUE", "Every region holds at least this much of COL");
  arguments.add("--bootstrap", options.bootstrap, "N", "Repeat the search on N resamples of the units");
  arguments.toggle("--refine", options.refine, "Merge, split and reassign after fusion (default: on)");
  arguments.flag("--communities", options.communities, "Report the communities of the fused edges instead");
  arguments.add("--baseline", options.baseline, "kmle", "Compare with k-means on per-unit estimates");
  arguments.add("--truth", files.roles.truth, "COL", "True groups, to report the Rand indices");
  arguments.add("--seed", options.seed, "S", "For samples, folds, k-means and communities (default: 1)");
  declare_solver(arguments, options);
}

void FitRequest::finish(const Arguments& arguments) {
  if (out.empty()) throw InputError("--out needs a folder's name");
  if (arguments.given("--lambda") && arguments.given("--path"))
    throw InputError("give --lambda or --path, not both");
  if (arguments.given("--min-total")) {
    const std::size_t colon = min_total_.rfind(':');
    if (colon != std::string::npos && colon > 0)
      options.min_total = plain_number(min_total_.substr(colon + 1));
    if (!options.min_total)
      throw InputError(fmt::format("--min-total: {} should be COL:VALUE", in_quotes(min_total_)));
    files.roles.total = min_total_.substr(0, colon);
  }
  compose_names(files.roles, options);
  files.format.decimal_mark = decimal_mark(decimal_);
  // What is neither a file nor looks like one is taken for a misspelt graph, and so gets a suggestion.
  const bool is_file = std::filesystem::exists(graph_) ||
                       graph_.substr(0, graph_.find(':')).find_first_of("./") != std::string::npos;
  (is_file && !is_built_in_graph(graph_) ? files.edges : options.graph) = graph_;
  validate(options);
}

}  // namespace pairfuse
