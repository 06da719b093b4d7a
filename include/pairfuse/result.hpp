#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pairfuse/evidence.hpp"
#include "pairfuse/matrix.hpp"
#include "pairfuse/problem.hpp"

namespace pairfuse {

/// How a solve ended.
enum class Status {
  converged,
  iteration_limit,
  time_limit,
  no_progress,        ///< The gap has stopped falling, above the tolerance.
  numerical_failure,  ///< The objective or its derivatives are not finite.
};

/// What `Fit::gap` is: a proven bound on the relative error, or a KKT residual on the same scale.
enum class GapKind { duality, kkt };

std::string_view name(Status status);
std::string_view name(GapKind kind);

/// A partition with coefficients. Clusters are numbered in the order of their first units, and the rank
/// with a cluster's first unit holds its row; the ranks' rows, in rank order, make the whole table.
struct Clustering {
  std::int64_t clusters = 0;
  std::vector<std::int64_t> labels;  ///< Per unit of this rank.
  Matrix coefficients;               ///< Per cluster of this rank, in the data's own units.
  std::vector<double> shared;
};

/// The penalised estimate at one λ.
struct Fit {
  double lambda = 0;
  double objective = 0;
  double gap = 0;
  GapKind gap_kind = GapKind::duality;
  std::int64_t iterations = 0;
  Status status = Status::converged;
  double seconds = 0;
  std::optional<double> bic;
  std::optional<double> mbic;
  Clustering estimate;
};

/// Bits of `Selection::flags`.
enum UnitFlag : std::uint8_t {
  kIsolated = 1,          ///< The unit has no edge.
  kNoFiniteEstimate = 2,  ///< On its own rows, a coefficient would be infinite.
  kUnboundedCluster = 4,  ///< So would one of its cluster's; the numbers shown stop where the fit settles.
  kNoValue = 8,           ///< All its values are missing, so its cluster is a guess.
  kBackground = 16,       ///< It lies in the sparse background between the clusters.
  kUninformative = 32,    ///< Beyond its own level, its rows say nothing about the varying terms.
};

/// How a cluster's standard errors were found.
enum class ErrorKind : std::uint8_t {
  sandwich,     ///< Over units, given the partition.
  model_based,  ///< From the information and the dispersion, given the partition.
  mixture,      ///< The sandwich that also allows for the doubt in the labels.
};

/// Bits of `Inference::flags`.
enum EstimateFlag : std::uint8_t {
  kUndetermined = 1,  ///< The data say nothing about it, so its value is arbitrary.
  kUnbounded = 2,     ///< The data push it to infinity, so its value is only where the fit stopped.
};

/// What the data say about one estimate. A number that they do not determine is NaN.
struct Inference {
  double lower = std::numeric_limits<double>::quiet_NaN();  ///< The 95% interval.
  double upper = std::numeric_limits<double>::quiet_NaN();
  double p_value = std::numeric_limits<double>::quiet_NaN();  ///< Two-sided, against zero.
  std::uint8_t flags = 0;
  /// The degrees of freedom of the Student's distribution behind the interval and the p-value.
  double freedom = std::numeric_limits<double>::quiet_NaN();
};

/// A term's coefficient in the first cluster, less that in the second.
struct Contrast {
  std::int64_t first = 0;
  std::int64_t second = 0;
  std::size_t term = 0;  ///< Position in `Result::terms`.
  double estimate = 0;
  double std_error = 0;
  Inference inference;
};

/// How a covariate of a unit changes the log odds of a cluster against cluster 0.
struct MembershipEffect {
  std::int64_t cluster = 0;
  std::string term;
  double estimate = 0;
  double std_error = 0;
  Inference inference;
};

/// Unset where there is one cluster, or none of two units.
struct Silhouettes {
  std::optional<double> rousseeuw;
  std::optional<double> paper;  ///< That of Yen (2019), on squared distances to all other units.
};

/// A row of the comparison with the baseline.
struct Compared {
  std::string name;
  std::int64_t clusters = 0;
  std::optional<double> bic;
  Silhouettes silhouettes;
};

/// Agreement with the true labels.
struct Agreement {
  double rand_index = 0;
  double adjusted_rand_index = 0;
};

/// The partition that the run reports.
struct Selection {
  /// The position in `Result::fits` of the fit that has this partition, or whose fused edges gave these
  /// communities. Unset for a partition that was given, or that a search found.
  std::optional<std::size_t> fit;
  bool is_given = false;
  Evidence evidence;
  /// Refitted without the penalty, unless the fit only solved.
  Clustering estimate;
  Matrix unit_coefficients;         ///< Per unit of this rank: its cluster's row.
  std::vector<std::uint8_t> flags;  ///< Per unit of this rank.

  // The rest comes from the refit. An error that the data cannot determine is NaN.
  std::optional<double> bic;
  std::optional<double> correlation;
  Silhouettes silhouettes;
  /// Twice a unit's loss above its own fit's, per coefficient: about 1, or the variance, if rows are
  /// independent.
  double scatter = 1;
  /// False if membership follows the graph, so that the nearest centre does not say where a unit belongs.
  bool is_round = true;
  std::vector<std::int64_t> sizes;  ///< Per cluster of this rank, as are the next two.
  Matrix std_errors;
  std::vector<ErrorKind> error_kinds;
  std::vector<Inference> inferences;  ///< Per cluster of this rank and term, as `std_errors`.
  // These are alike on all ranks.
  std::vector<double> shared_std_errors;
  std::vector<Inference> shared_inferences;
  std::vector<Contrast> contrasts;
  /// Of all estimates: cluster by cluster, and then the shared ones. Empty if there are too many.
  Matrix covariance;
  std::vector<MembershipEffect> membership_effects;
  /// For a regression, a row per cluster to predict with where a unit's own rows are not at hand: the refit,
  /// drawn toward the pooled fit by one observation's weight.
  Matrix steadied;
  /// Per unit of this rank, with `Options::intercept` "unit". It may be infinite.
  std::vector<double> unit_intercepts;
  std::map<std::string, double> loss_parameters;  ///< The loss's own, such as a dispersion or a scale.
};

/// A seeded sample of the units to draw, alike on all ranks: all of them up to 3,000, and fewer of wide ones.
struct Sample {
  std::vector<std::int64_t> units;  ///< In rising order.
  Matrix estimates;                 ///< Each one's own finite estimate, in the data's units.
  Matrix points;                    ///< The same as the penalty sees it or, for counts, φ.
  /// A sample of the rows in the data's units, with a column of x or z for each term, and the reference
  /// category last. Its units are `units_with_rows`, which rise.
  Rows rows = {};
  std::vector<std::int64_t> units_with_rows = {};
  /// For counts and responses, over all rows: the sum of each column of y, and the sum of their trials or of
  /// exp(offset).
  std::vector<double> totals = {};
  double exposure = 0;
};

/// A row per iteration, alike on all ranks.
struct Trace {
  std::vector<std::string> columns;
  std::vector<double> values;
};

/// Wall-clock seconds on this rank.
struct Seconds {
  double graph = 0;
  double partition = 0;
  double solve = 0;
  double select = 0;
  double checkpoint = 0;  ///< Writing and reading checkpoints, which the phases above leave out.
};

/// One rank's share of a finished fit. Counts and scores are global.
struct Result {
  std::int64_t units = 0;
  std::int64_t edges = 0;
  std::int64_t components = 0;
  std::int64_t self_loops = 0;  ///< Dropped from the edges given.
  std::int64_t cut_edges = 0;   ///< Edges between ranks.
  double imbalance = 1;         ///< The busiest rank's work in a sweep, over the mean.
  std::string partitioner;      ///< What shared the units out (docs/cluster.md).
  /// The share of the true neighbours that an approximate knn found, measured on a sample.
  std::optional<double> knn_recall;
  /// How many fits came finished from a checkpoint. Unset if the run began afresh.
  std::optional<std::int64_t> resumed_fits;
  /// The graph says more than that estimates are alike, so that clusters are connected in it.
  bool is_users_graph = false;
  std::vector<std::string> terms;
  std::vector<std::string> shared_terms;
  std::string reference;  ///< The multinomial's reference category.
  std::optional<double> concavity;
  std::optional<double> path_correlation;  ///< The working correlation that the penalised fits used.
  /// The loss's own parameters in the penalised fits.
  std::map<std::string, double> path_parameters;
  double unpenalised_objective = 0;  ///< F₀.
  /// Remarks on the data, for the user to see.
  std::vector<std::string> notes;

  /// The edges whose lower end is a unit of this rank, sorted, with from < to.
  std::vector<Edge> graph;
  std::vector<Fit> fits;  ///< In rising order of λ.
  Selection selected;
  Sample sample;  ///< Empty if the fit only solved.
  Trace trace;
  /// The fusion tree as a SciPy linkage matrix, made of the ranks' rows in rank order. It has no columns if
  /// the fit only solved.
  Matrix tree;
  /// The per-unit fit, the fusion and the baseline, if one was asked for, and its labels per unit.
  std::vector<Compared> comparison;
  std::vector<std::int64_t> baseline_labels;
  std::optional<Agreement> agreement;
  /// Per unit of this rank, where it lies for finding its neighbours: the coordinates, or else the values of
  /// means.
  Matrix places;
  /// Per unit of this rank, if the graph is a chain: its place along it, and its time if the chain follows
  /// that.
  std::vector<std::int64_t> chain_positions;
  std::vector<double> times;
  /// The height and width of a grid, whose units lie row by row. Zero for any other graph.
  std::array<std::int64_t, 2> grid{};

  /// `converged` only if every fit is.
  Status status = Status::converged;
  Seconds seconds;
  Seconds communication;        ///< The part of `seconds` spent on messages, and on waiting for other ranks.
  std::int64_t halo_bytes = 0;  ///< Sent by this rank in a sweep,
  std::int64_t halo_messages = 0;  ///< in this many messages.
};

}  // namespace pairfuse
