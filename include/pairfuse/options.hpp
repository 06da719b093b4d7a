#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pairfuse/loss.hpp"

namespace pairfuse {

inline constexpr std::int64_t kDefaultFits = 20;

/// Where a running fit stands.
struct Progress {
  std::size_t fit = 0;   ///< Position on the path, from 0.
  std::size_t fits = 0;  ///< Length of the path.
  double lambda = 0;
  std::int64_t iterations = 0;
  double gap = 0;  ///< The latest estimate of what is compared with the tolerance.
};

/// Where and when a fit saves its work (docs/cluster.md). The file is left for the caller to remove.
struct Checkpoints {
  /// A file that all ranks can reach. Empty: nothing is saved.
  std::string path;
  /// Seconds between checkpoints.
  double every = 600;
  /// Go on from the file if it exists, on any number of ranks.
  bool resume = false;
  /// Asked now and then while the path is solved; set it on every rank or on none. Once it is true on any
  /// rank, `fit` saves its work and throws Interrupted. It must not throw or communicate.
  std::function<bool()> stop_requested;
};

/// Settings of a fit, alike on all ranks. Names and values are those of the command line (docs/options.md).
struct Options {
  /// means, multinomial, gaussian, binomial, poisson, negbin, huber or cox.
  std::string model = "means";
  /// Fits a regression with this loss; `model` is then left as it is.
  std::shared_ptr<const Loss> loss;
  /// The multinomial's reference category. Empty: the most frequent.
  std::string reference;
  /// varying, shared, none, or unit: a free intercept for each unit, which takes no part in the grouping.
  std::string intercept = "varying";
  /// Adds (ridge / 2)‖β‖² per unit, the intercept left out.
  double ridge = 0;
  /// Penalise on standardised columns. Unset: on for regressions, off otherwise.
  std::optional<bool> standardize;
  /// independence, exchangeable or ar1.
  std::string correlation = "independence";
  /// Fixes the working correlation. Unset: estimated.
  std::optional<double> correlation_value;

  /// knn:K, threshold:Q, complete or chain. Empty: the problem's edges, else knn:10.
  std::string graph;
  /// unit, gaussian or adaptive. Empty: the edges' own weights; gaussian for knn.
  std::string graph_weights;
  /// The share of the true neighbours that knn must find where an exact search would be slow. 1: always
  /// exact.
  double knn_recall = 0.98;

  /// l2, l1, mcp, scad or tlp.
  std::string penalty = "l2";
  /// The parameter a of a concave penalty. Unset: 3 (mcp), 3.7 (scad), or chosen from the data (tlp).
  std::optional<double> concavity;
  /// The values of λ to fit. Empty: they are chosen automatically.
  std::vector<double> lambdas;
  /// This many values, from hardly any fusion to all that the graph allows. Unset: at most `kDefaultFits`,
  /// where clusters form.
  std::optional<std::int64_t> path;

  /// auto, bic, mbic, cv, or none to solve only.
  std::string select = "auto";
  /// The factor on the modified BIC's second term. Unset: log(m p + q).
  std::optional<double> mbic_constant;
  /// Exactly this many clusters.
  std::optional<std::int64_t> clusters;
  /// Unset: 1, or with `clusters` a twentieth of their mean size.
  std::optional<std::int64_t> min_cluster_size;
  /// On a user's graph, every cluster holds at least this much of `Problem::totals`.
  std::optional<double> min_total;
  /// Repeat the search on this many resamples of the units.
  int bootstrap = 0;
  /// Merge, split and reassign after fusion.
  bool refine = true;
  /// Report the communities of the graph of fused edges, in place of refinement.
  bool communities = false;
  /// kmle, or empty for none.
  std::string baseline;
  std::int64_t seed = 1;

  /// multilevel, block-splitting or admm.
  std::string method = "multilevel";
  /// Bound on the relative gap (multilevel) or on both residuals (block-splitting, admm).
  double tol = 1e-5;
  /// Limit per λ.
  std::int64_t max_iterations = 100000;
  /// Limit on the whole solve.
  std::optional<double> max_seconds;
  /// Fixes ρ (κ for admm). Unset: automatic.
  std::optional<double> rho;
  /// Record every iteration. This slows the solve, but does not change its result.
  bool trace = false;

  /// Ranks as threads of this process, where no communicator is given. Unset: the cores that it may use, if
  /// the problem repays them.
  std::optional<int> threads;

  Checkpoints checkpoints;
  /// Asked now and then; set it on every rank or on none. Once it is true on any rank, `fit` throws
  /// Interrupted, having saved its work if there is a checkpoint file. It must not throw or communicate.
  std::function<bool()> stop_requested;
  /// Called now and then on each rank that sets it. It must not throw or communicate.
  std::function<void(const Progress&)> progress;
};

/// Throws InputError, naming the option, unless the options make sense together.
void validate(const Options& options);

}  // namespace pairfuse
