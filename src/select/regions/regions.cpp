#include "select/regions/regions.hpp"

#include <algorithm>
#include <cmath>

#include "base/random.hpp"
#include "model/forms.hpp"
#include "select/regions/agglomeration.hpp"
#include "solver/newton.hpp"

namespace pairfuse {
namespace {

/// All ranks hold the graph of the clusters, which bounds their number.
constexpr Global kMostRegions = 20000;

/// Clusters as quadratics with γ held fixed, and what the loss gains when two must share their coefficients.
class Blocks {
 public:
  Blocks(const Fusion& fusion, const Grouped& estimate, const ClusterTable& table, const Point& at)
      : shape_{fusion.model.shape().p, 0, fusion.model.shape().curvature},
        blocks_(table.sizes.size(), shape_),
        sizes(table.sizes),
        centres(table.centres) {
    Quadratic expansion;
    fusion.model.expand(at, expansion);
    with_form(shape_, [&](auto form) {
      auto gradient = scratch_row(form.p);
      for (std::size_t node = 0; node < table.of_node.size(); ++node) {
        node_gradient(form, expansion, node, at.beta[node], estimate.shared, gradient.data());
        add_scaled(blocks_.linear(table.of_node[node]), -1, gradient.data(), form.p);
        add_scaled(blocks_.curvature(table.of_node[node]), 1, expansion.curvature(node),
                   shape_.curvature_size());
      }
      fusion.comm().sum(blocks_.records.values());
      for (std::size_t block = 0; block < sizes.size(); ++block) {
        form.factor(blocks_.curvature(block), 1e-9 * form.mean(blocks_.curvature(block)));
        form.solve(blocks_.linear(block), gradient.data());
        add_scaled(centres[block], 1, gradient.data(), form.p);
      }
    });
  }

  /// Twice the rise in the loss. With `commit`, the first block becomes the merged one.
  double join(Local first, Local second, bool commit) {
    double rise = 0;
    with_form(shape_, [&](auto form) {
      auto apart = scratch_row(form.p);
      auto pull = scratch_row(form.p);
      auto move = scratch_row(form.p);
      both_.assign(blocks_.curvature(first), blocks_.curvature(first) + shape_.curvature_size());
      add_scaled(both_.data(), 1, blocks_.curvature(second), both_.size());
      for (std::size_t k = 0; k < form.p; ++k) apart[k] = centres[second][k] - centres[first][k];
      form.multiply(blocks_.curvature(second), apart.data(), pull.data());
      form.factor(both_.data(), 1e-9 * form.mean(both_.data()));
      form.solve(pull.data(), move.data());
      add_scaled(apart.data(), -1, move.data(), form.p);
      for (const auto& [block, offset] : {std::pair(first, move.data()), std::pair(second, apart.data())}) {
        form.multiply(blocks_.curvature(block), offset, pull.data());
        rise += dot(offset, pull.data(), form.p);
      }
      if (!commit) return;
      add_scaled(centres[first], 1, move.data(), form.p);
      copy_row(blocks_.curvature(first), both_.data(), both_.size());
      sizes[first] += sizes[second];
    });
    return rise;
  }

 private:
  Shape shape_;
  Quadratic blocks_;
  std::vector<double> both_;

 public:
  std::vector<double> sizes;
  Matrix centres;
};

/// Lowers a description length: the deviance, a cost per cluster, and a cost per edge between clusters. The
/// last is what keeps a noisy region from being cut along its noise.
class RegionRefiner {
 public:
  explicit RegionRefiner(const SelectionProblem& problem)
      : problem_(problem),
        fusion_(problem.fusion),
        graph_(fusion_.graph),
        model_(fusion_.model),
        shape_(model_.shape()),
        variance_(problem.scorer.variance()) {
    const bool plain = problem.is_plain_bic();
    const double per_parameter = problem.parameter_cost(std::max(problem.scorer.sums().observations, 2.0));
    per_cluster_ = static_cast<double>(shape_.p) * per_parameter + (plain ? 0 : std::log(problem.units()));
    // On a square grid this is a Potts model a little beyond the point where it starts to order itself.
    const double degree = 2 * static_cast<double>(graph_.total_edges()) / problem.units();
    per_edge_ = plain ? 0 : 8 / std::max(degree, 2.0);
  }

  std::optional<Choice> refine() {
    const std::optional<std::size_t> source = choose_start();
    if (!source) return std::nullopt;
    Grouped estimate = merge(problem_.path[*source].estimate);
    for (int round = 0; round < 2; ++round) estimate = merge(reassign(estimate));
    return Choice{std::move(estimate), *source, false};
  }

 private:
  /// The finest fit whose clusters are large enough to say something about the noise, and no fewer than
  /// wanted.
  std::optional<std::size_t> choose_start() {
    std::optional<std::size_t> source;
    const Global wanted = problem_.options.clusters.value_or(1);
    const double per_unit = values_per_coefficient();
    const double most = std::min<double>(
        kMostRegions, variance_ > 0 ? problem_.units() : problem_.units() * std::min(per_unit, 1.0) / 2);
    for (std::size_t k = 0; k < problem_.path.size(); ++k) {
      const Global count = problem_.path[k].estimate.clusters.count;
      if (count > kMostRegions || count < wanted) continue;
      source = k;
      if (static_cast<double>(count) <= most) break;
    }
    return source;
  }

  /// How many values a unit has for each of its coefficients.
  [[nodiscard]] double values_per_coefficient() const {
    return problem_.scorer.sums().values / problem_.units() / static_cast<double>(shape_.p);
  }

  /// Units that cannot determine their own coefficients must pool enough rows, or the refit follows their
  /// noise.
  [[nodiscard]] double least_region() const {
    constexpr double kValuesPerCoefficient = 5;
    const Options& options = problem_.options;
    const bool must_pool = shape_.curvature == Curvature::dense && values_per_coefficient() < 1 &&
                           !options.min_cluster_size && !options.clusters;
    return must_pool ? std::min(kValuesPerCoefficient / values_per_coefficient(), problem_.units() / 10)
                     : problem_.least_size();
  }

  /// Refits, and sets the dispersion from what is left.
  Point refitted(const Grouped& estimate) {
    Point at = estimate.on_nodes(shape_);
    minimise(problem_.comm(), model_, &estimate.clusters, at);
    const DataSums& sums = problem_.scorer.sums();
    const auto used = static_cast<double>(estimate.clusters.count * shape_.p);
    const double twice_loss = 2 * problem_.comm().sum(model_.loss(at));
    if (variance_ == 0) {
      dispersion_ = (twice_loss + 2 * sums.loss_constant) / std::max(sums.values - used, sums.values / 3);
    } else {
      const double freedom = problem_.units() * static_cast<double>(shape_.p) - used;
      const double excess = twice_loss - 2 * fusion_.own_objective;
      dispersion_ =
          !problem_.is_plain_bic() && freedom > used ? std::max(variance_, excess / freedom) : variance_;
    }
    dispersion_ = std::max(dispersion_, 1e-200);
    return at;
  }

  /// The connected pieces of these labels, with their centres.
  [[nodiscard]] Grouped connected(std::vector<Local> labels, const Matrix& centres,
                                  const std::vector<double>& shared) const {
    Point point(graph_.owned(), shape_);
    point.shared = shared;
    for (std::size_t node = 0; node < graph_.owned(); ++node)
      copy_row(point.beta[node], centres[labels[node]], shape_.p);
    labels = graph_.with_ghosts(std::move(labels));
    return {components(graph_,
                       [&](std::size_t edge) {
                         return fusion_.weights[edge] > 0 &&
                                labels[graph_.from()[edge]] == labels[graph_.to()[edge]];
                       }),
            point, shape_};
  }

  Grouped merge(const Grouped& estimate) {
    if (estimate.clusters.count > 4 * kMostRegions) return estimate;
    const Point fitted = refitted(estimate);
    // An expansion at a cluster's own optimum says nothing if that is infinite; the estimate as given is
    // finite.
    const ClusterTable table(problem_.comm(),
                             model_.is_quadratic() ? Grouped(estimate.clusters, fitted, shape_) : estimate,
                             estimate.clusters.count);
    Blocks blocks(fusion_, estimate, table, model_.is_quadratic() ? fitted : estimate.on_nodes(shape_));
    const double least_size = least_region();
    constexpr double kAtOnce = -1e100;
    Agglomeration merging(
        table.sizes.size(), find_borders(graph_, fusion_.weights, table.of_node), [&](const Border& border) {
          const double rise = blocks.join(border.first, border.second, false) / dispersion_;
          const bool too_small =
              std::min(blocks.sizes[border.first], blocks.sizes[border.second]) < least_size;
          return too_small ? kAtOnce / (1 + rise) : rise - per_edge_ * border.edges - per_cluster_;
        });
    const std::optional<Global>& wanted = problem_.options.clusters;
    while (const auto next = merging.cheapest()) {
      if (wanted ? std::cmp_less_equal(merging.count(), *wanted) : next->second >= 0) break;
      blocks.join(next->first.first, next->first.second, true);
      merging.merge(next->first);
    }
    const std::vector<Local> roots = merging.roots();
    return connected(take_rows(roots, table.of_node), model_.is_quadratic() ? blocks.centres : table.centres,
                     model_.is_quadratic() ? fitted.shared : estimate.shared);
  }

  /// Moves units across borders, a random half of them at a time so that neighbours rarely move together.
  Grouped reassign(const Grouped& estimate) {
    constexpr int kPasses = 8;
    if (estimate.clusters.count > kMostRegions) return estimate;
    const Point fitted = refitted(estimate);
    const ClusterTable table(problem_.comm(), Grouped(estimate.clusters, fitted, shape_),
                             estimate.clusters.count);
    std::vector<Local> labels = table.of_node;
    labels.resize(graph_.padded_nodes());
    const Buckets ends(2 * graph_.edges(), graph_.padded_nodes(), [&](std::size_t end) {
      return (end % 2 == 0 ? graph_.from() : graph_.to())[end / 2];
    });
    std::vector<Local> around;
    for (int pass = 0; pass < kPasses; ++pass) {
      graph_.halo().update(labels.data());
      std::vector<Local> next = labels;
      for (std::size_t node = 0; node < graph_.owned(); ++node) {
        if ((scramble(scramble(problem_.unit_of_node[node]) + pass / 2) + pass) % 2 == 0) continue;
        around.clear();
        for (const Local end : ends[node])
          around.push_back(labels[(end % 2 == 0 ? graph_.to() : graph_.from())[end / 2]]);
        if (std::ranges::count(around, labels[node]) != std::ssize(around))
          next[node] = best_label(node, labels[node], around, table.centres, fitted.shared);
      }
      labels = std::move(next);
    }
    Grouped moved = connected(
        labels, ClusterTable(problem_.comm(), estimate, estimate.clusters.count).centres, estimate.shared);
    return moved.clusters.count < problem_.options.clusters.value_or(1) ? estimate : moved;
  }

  Local best_label(std::size_t node, Local now, std::vector<Local>& around, const Matrix& centres,
                   const std::vector<double>& shared) const {
    std::ranges::sort(around);
    const auto cost = [&](Local label) {
      return 2 * model_.unit_loss(node, centres[label], shared.data()) / dispersion_ -
             per_edge_ * static_cast<double>(std::ranges::upper_bound(around, label) -
                                             std::ranges::lower_bound(around, label));
    };
    double least = cost(now);
    for (std::size_t k = 0; k < around.size(); ++k) {
      if (k > 0 && around[k] == around[k - 1]) continue;
      if (const double candidate = cost(around[k]); candidate < least) least = candidate, now = around[k];
    }
    return now;
  }

  const SelectionProblem& problem_;
  const Fusion& fusion_;
  const LocalGraph& graph_;
  const Model& model_;
  Shape shape_;
  double variance_;
  double dispersion_ = 1;
  double per_cluster_;
  double per_edge_;
};

}  // namespace

std::optional<Choice> refine_regions(const SelectionProblem& problem, const Matrix& /*tree*/) {
  return RegionRefiner(problem).refine();
}

}  // namespace pairfuse
