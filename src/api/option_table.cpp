#include "pairfuse/option_table.hpp"

#include "base/names.hpp"
#include "graph/builder.hpp"
#include "model/penalty.hpp"
#include "model/users_loss.hpp"
#include "solver/solver.hpp"

namespace pairfuse {
namespace {

using Range = Option::Range;
using Scope = Option::Scope;

constexpr Range kPositive{.least = 0, .excludes_least = true};
constexpr Range kNotNegative{.least = 0};

ModelInfo model_of(const Options& options) { return choose_model(options); }

template <Outcome outcome, bool is = true>
bool has_outcome(const Options& options) {
  return (model_of(options).outcome == outcome) == is;
}

constexpr Scope kRegression{has_outcome<Outcome::response>, "a regression, such as --model gaussian"};
constexpr Scope kNoRegression{has_outcome<Outcome::response, false>, "--model means and --model multinomial"};
constexpr Scope kCategories{has_outcome<Outcome::categories>, "--model multinomial"};
constexpr Scope kOwnRows{has_outcome<Outcome::values, false>, "regressions and --model multinomial"};
constexpr Scope kScalable{
    [](const Options& o) { return o.standardize != true || has_outcome<Outcome::categories, false>(o); },
    "means and regressions"};
constexpr Scope kTrials{[](const Options& o) { return model_of(o).has_trials; }, "--model binomial"};
constexpr Scope kSurvival{[](const Options& o) { return model_of(o).has_status; }, "--model cox"};
constexpr Scope kLogLink{[](const Options& o) { return model_of(o).has_log_link; },
                         "a model with a log link, such as --model poisson"};
constexpr Scope kBuiltInLoss{[](const Options& o) { return !o.loss; }, "a fit without a loss of your own"};
constexpr Scope kTakesCorrelation{[](const Options& o) { return choose_model(o).takes_correlation(); },
                                  "--model gaussian, binomial or poisson, without --intercept unit"};
constexpr Scope kCorrelated{[](const Options& o) { return o.correlation != "independence"; },
                            "--correlation exchangeable or ar1"};
constexpr Scope kConcave{[](const Options& o) { return find_penalty(o.penalty).concave; },
                         "--penalty mcp, scad or tlp"};
constexpr Scope kSelects{[](const Options& o) { return o.select != "none"; },
                         "a run that selects, not to --select none"};
constexpr Scope kPartitions{[](const Options& o) { return o.select != "smooth"; },
                            "a partition, not to --select smooth"};
constexpr Scope kAnyNumber{[](const Options& o) { return !o.clusters; }, "a run without --clusters"};
constexpr Scope kRefinesOrCuts{[](const Options& o) { return o.refine || o.clusters; },
                               "refinement and to --clusters"};
constexpr Scope kRefines{[](const Options& o) { return o.refine && !o.communities; },
                         "refinement, not to --no-refine or --communities"};
constexpr Scope kDefaultRule{[](const Options& o) { return o.select == "auto"; }, "--select auto"};

auto one_of(std::string_view option, std::vector<std::string> words) {
  return [option, words = std::move(words)](const std::string& word) { require_choice(option, word, words); };
}

// clang-format off
std::vector<Option> file_options(Checkpoints& checkpoints) {
  return {
      {"resume", &checkpoints.resume, "", "Go on from the checkpoint in the folder of --out, or else start afresh"},
      {"checkpoint-every", &checkpoints.every, "SECONDS", "The seconds between checkpoints", kNotNegative}};
}

std::vector<Option> column_options(ColumnRoles& roles) {
  const auto role = [](std::string_view name, OptionValue value, std::string_view placeholder,
                       std::string_view help, std::vector<Scope> scopes = {}) {
    return Option{name, value, placeholder, help, {}, nullptr, std::move(scopes)};
  };
  return {
      role("unit", &roles.unit, "A[,B]", "The columns that name a unit (default: each row is a unit)"),
      role("time", &roles.time, "COL", "The column that orders a unit's rows, or a chain of units"),
      role("columns", &roles.columns, "A,B", "Values or counts of a wide table (default: all numbers)", {kNoRegression}),
      role("category", &roles.category, "COL", "The category, in a long table of counts", {kCategories}),
      role("count", &roles.count, "COL", "The count, in a long table (default: 1 for each row)", {kCategories}),
      role("response", &roles.response, "COL", "A regression's response: numbers, or two labels", {kRegression}),
      role("event", &roles.event, "LABEL", "The label of the response, or of the status, that counts as 1", {kRegression}),
      role("status", &roles.status, "COL", "For a survival time: 1 for an event, 0 if censored (default: 1)", {kSurvival}),
      role("varying", &roles.varying, "A,B", "Terms whose coefficients may differ between clusters", {kRegression}),
      role("shared", &roles.shared, "C,D", "Terms with one coefficient for all units", {kRegression}),
      role("membership", &roles.membership, "A,B", "Covariates of a unit that predict its cluster",
           {kOwnRows, kDefaultRule, kRefines}),
      role("offset", &roles.offset, "COL", "A column that is added to the linear predictor", {kRegression}),
      role("exposure", &roles.exposure, "COL", "Population or time at risk: its logarithm is an offset", {kLogLink}),
      role("trials", &roles.trials, "COL", "Binomial trials (default: 1)", {kTrials}),
      role("weights", &roles.weights, "COL", "Row weights"),
      role("coordinates", &roles.coordinates, "A,B", "The columns to build the graph on (default: the units' own estimates)"),
      role("groups", &roles.groups, "COL", "A known partition, to refit"),
      role("truth", &roles.truth, "COL", "True groups, to report the Rand indices")};
}

std::vector<Option> model_options(Options& options) {
  return {
      {"model", &options.model, "NAME", "means, multinomial, gaussian, binomial, poisson, negbin, huber or cox", {},
       [](const std::string& name) { find_model(name); }, {kBuiltInLoss}},
      {"reference", &options.reference, "NAME", "The reference category (default: the most frequent)", {},
       nullptr, {kCategories}},
      {"intercept", &options.intercept, "KIND", "varying, shared, none, or unit: a free one for each unit", {},
       one_of("--intercept", {"varying", "shared", "none", "unit"}), {kRegression}},
      {"ridge", &options.ridge, "MU", "Adds half of this times each unit's squared coefficients", kNotNegative},
      {"correlation", &options.correlation, "KIND", "Of a unit's rows: independence, exchangeable or ar1", {},
       [](const std::string& name) { WorkingCorrelation::find(name); }, {kRegression, kTakesCorrelation}},
      {"correlation-value", &options.correlation_value, "R", "Fixes the working correlation (default: estimated)", {},
       nullptr, {kCorrelated}},
      {.name = "standardize", .value = &options.standardize, .placeholder = "",
       .help = "Penalise on standardised columns (default: in regressions; for points, the selection tries both)", .scopes = {kScalable},
       .has_negation = true}};
}

std::vector<Option> graph_options(Options& options) {
  return {
      {"graph", &options.graph, "GRAPH",
       "knn:K, threshold:Q, complete, chain, grid:H,W or a file of edges (default: knn:10)", {},
       [](const std::string& graph) { GraphSpec::parse(graph, "", false); }},
      {"graph-weights", &options.graph_weights, "KIND", "unit, gaussian or adaptive", {},
       [](const std::string& weights) { GraphSpec::parse("", weights, false); }},
      {"knn-recall", &options.knn_recall, "R", "The share of the true neighbours to find, for many units in over 10 dimensions", {0.5, 1}}};
}

std::vector<Option> selection_options(Options& options, ColumnRoles& roles) {
  return {
      {"penalty", &options.penalty, "NAME", "l2, l1, mcp, scad or tlp", {},
       [](const std::string& name) { find_penalty(name); }},
      {"concavity", &options.concavity, "A", "Of mcp (default: 3), scad (3.7) or tlp (from the data)", {},
       nullptr, {kConcave}},
      {"lambda", &options.lambdas, "L1,L2", "The penalty's strengths", kNotNegative},
      {"path", &options.path, "N", "The number of strengths to choose instead (default: up to 20, where clusters form)", {1, 1000}},
      {"select", &options.select, "RULE", "auto, bic, mbic, cv, smooth, or none to solve only", {},
       one_of("--select", {"auto", "bic", "mbic", "cv", "smooth", "none"})},
      {"mbic-constant", &options.mbic_constant, "C", "The modified BIC's factor (default: log(m p + q))", kPositive},
      {"clusters", &options.clusters, "K", "Exactly this many clusters", kPositive,
       nullptr, {kSelects, kPartitions}},
      {"min-cluster-size", &options.min_cluster_size, "N", "No cluster smaller than this", kPositive,
       nullptr, {kRefinesOrCuts}},
      {"min-total", ColumnAmount{&roles.total, &options.min_total}, "COL:VALUE",
       "Every region holds at least this total of a column", kPositive, nullptr, {kSelects, kPartitions, kRefines}},
      {"bootstrap", &options.bootstrap, "N", "Repeat the search on this many resamples of the units", {0, 10000},
       nullptr, {kOwnRows, kDefaultRule, kRefines}},
      {.name = "refine", .value = &options.refine, .placeholder = "",
       .help = "Merge, split and reassign after fusion (default: on)", .has_negation = true},
      {"communities", &options.communities, "", "Report the communities of the fused edges instead", {},
       nullptr, {kSelects, kAnyNumber}},
      {"baseline", &options.baseline, "kmle", "Compare with k-means on per-unit estimates", {},
       one_of("--baseline", {"kmle"}), {kSelects}},
      {"seed", &options.seed, "S", "The seed for samples, folds, k-means and communities"}};
}

std::vector<Option> solver_options(Options& options) {
  return {
      {"method", &options.method, "NAME", "multilevel, block-splitting or admm", {},
       [](const std::string& name) { find_method(name); }},
      {"tol", &options.tol, "T", "The tolerance on the relative gap, or on the other methods' residuals", kPositive},
      {"max-iterations", &options.max_iterations, "N", "The limit on iterations for each lambda", kPositive},
      {.name = "max-seconds", .value = &options.max_seconds, .placeholder = "S", .help = "The limit on time for the whole path",
       .range = kNotNegative, .in_fingerprint = false},
      {.name = "threads", .value = &options.threads, .placeholder = "N",
       .help = "Ranks as threads of one process (default: the cores, if that pays)", .range = {1, 1024},
       .in_fingerprint = false},
      {"rho", &options.rho, "RHO", "Fixes block-splitting's rho or admm's kappa (default: automatic)", kPositive},
      {"trace", &options.trace, "", "Keep the table trace, with a row per iteration"}};
}
// clang-format on

}  // namespace

std::vector<Option> option_table(Options& options, ColumnRoles& roles) {
  std::vector<Option> table;
  const auto add = [&](std::string_view group, std::vector<Option> entries, bool in_fingerprint) {
    for (Option& entry : entries) {
      entry.group = group;
      entry.in_fingerprint = entry.in_fingerprint && in_fingerprint;
      table.push_back(std::move(entry));
    }
  };
  add("Checkpoints", file_options(options.checkpoints), false);
  // A checkpoint knows the columns by their values.
  add("Columns", column_options(roles), false);
  add("Model", model_options(options), true);
  add("Graph", graph_options(options), true);
  add("Penalty and selection", selection_options(options, roles), true);
  add("Solver", solver_options(options), true);
  return table;
}

}  // namespace pairfuse
