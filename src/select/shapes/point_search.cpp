#include "select/shapes/point_search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/matrix_rows.hpp"
#include "base/special.hpp"
#include "select/selection_problem.hpp"
#include "select/shapes/cross_validation.hpp"
#include "select/shapes/families.hpp"
#include "select/shapes/scaling.hpp"
#include "select/tree/tree.hpp"

namespace pairfuse {
namespace {

using Rule = PointRequest::Rule;

// Penalties are in deviance per point.
/// What shapes pay for their freedom: about what a kernel estimate gains over a normal distribution on an
/// even disc, whose form is no reason to give up a mixture.
constexpr double kShapePenalty = 0.3;
/// What shapes with valleys gain over a mixture of which no border has any dip in density.
constexpr double kNoDipCredit = 0.8;
/// For the square of the share of links that leave a mixture's clusters, beyond those that any split must
/// cut. It keeps the fine structure of real classes from passing for clusters.
constexpr double kCutSharePenalty = 50;
/// With the number of clusters given, for log(1 + normalised cut / kSlightCut): halving the cut is worth
/// about as much as kShapePenalty.
constexpr double kNormalisedCutPenalty = 0.5;
constexpr double kSlightCut = 0.002;
/// A box keeps the gain of its form along this many axes only. With more, even columns of noise would
/// outweigh groups in another column, and two normal groups among a few dozen points would pass for an even
/// spread.
constexpr double kEvenAxes = 0.5;
/// k-means finds a few clusters from random centres; more are left to the tree.
constexpr std::size_t kMostRandomCentres = 30;

/// Mixtures with up to this many clusters are tried in every family, since one skewed cloud can pass for
/// them.
constexpr std::size_t kFewClusters = 3;

struct Candidate {
  ScoredModel scored;
  PointModel model;
};

std::vector<Local> without_small(std::vector<Local> labels, std::size_t least_size) {
  std::vector<std::size_t> sizes(std::ranges::max(labels) + 1);
  for (const Local label : labels) ++sizes[label];
  for (Local& label : labels) label = sizes[label] < least_size ? kNoLocal : label;
  return labels;
}

std::string name_of_shapes(const Embedding& embedding) {
  if (embedding.is_sphered()) return "shapes, sphered columns";
  return embedding.is_isotropic() ? "shapes" : "shapes, standardised columns";
}

class PointSearch {
 public:
  PointSearch(const PointSample& sample, const PointRequest& request)
      : sample_(sample),
        request_(request),
        count_(static_cast<double>(sample.size())),
        values_(continuous_values(sample.values, request.seed)),
        scalings_(scalings_of(values_, request.standardise, request.least_size, request.parameter_cost)) {}

  PointFinding run() {
    search_freely();
    if (request_.clusters && std::cmp_not_equal(best().scored.clusters, *request_.clusters)) {
      candidates_.clear();
      search_for(*request_.clusters);
    }
    PointFinding finding{best().model, {}};
    best().scored.chosen = true;
    for (const Candidate& candidate : candidates_) finding.candidates.push_back(candidate.scored);
    sort_candidates(finding.candidates);
    finding.model.donors = donors(finding.model.shares.size());
    return finding;
  }

 private:
  [[nodiscard]] const Scaling& scaling() const { return scalings_.front(); }
  Candidate& best() {
    return *std::ranges::min_element(candidates_, {},
                                     [](const Candidate& one) { return one.scored.criterion; });
  }

  /// So that a few outliers cannot use up this many clusters.
  [[nodiscard]] std::size_t least_for(std::size_t clusters) const {
    return std::max<std::size_t>(
        request_.least_size, default_least_size(std::ssize(sample_.weights), static_cast<Global>(clusters)));
  }
  [[nodiscard]] std::vector<Local> start_from(const Scaling& from, std::size_t clusters) const {
    return from.tree.cut(clusters, least_for(clusters));
  }

  /// `bic` and `mbic` are a mixture's plain criteria. Shapes then only stand in if no mixture can be fitted.
  [[nodiscard]] bool is_penalised() const { return request_.rule != Rule::bic; }

  void search_freely() {
    const double least_cut = scaling().graph.cut_share(start_from(scaling(), 2));
    const auto penalty = [&](const std::vector<Local>& labels) {
      return is_penalised() ? kCutSharePenalty * count_ *
                                  std::pow(std::max(scaling().graph.cut_share(labels) - least_cut, 0.0), 2)
                            : 0;
    };
    std::vector<MixtureFamily> families =
        families_of(sample_, values_, scalings_,
                    {request_.parameter_cost, is_penalised() ? 1.0 : 0.0, request_.least_size, penalty});
    EllipseSearch& plain = families.front().search;
    explore(plain);
    for (MixtureFamily& other : std::span(families).subspan(1)) {
      for (const auto& [size, fit] : plain.by_size()) {
        if (size <= kFewClusters || &fit == plain.best()) other.search.offer(fit.labels);
      }
      // Where it cannot gain on the same clusters, it will not on others.
      if (other.search.best() != nullptr && other.search.best()->criterion < plain.best()->criterion)
        other.search.split_and_merge();
    }
    add_mixtures(families, std::nullopt);
    if (is_penalised() || candidates_.empty()) add_valley_cuts(plain.cloud());
    if (is_penalised()) add_even_spread(plain.cloud());
  }

  /// One cluster that is uniform on a box, which two normal ones would fit better than one.
  void add_even_spread(const Cloud& cloud) {
    const auto p = static_cast<double>(cloud.points.columns());
    // The range of n points is expected to be (n − 1) / (n + 1) of the side.
    const double log_volume = std::log(cloud.box_volume()) + p * std::log1p(2 / std::max(count_ - 1, 1.0));
    add_shapes(scaling(), std::vector<Local>(sample_.size()),
               count_ * (2 * log_volume + kUniformGain * (p - kEvenAxes)) - 2 * cloud.log_jacobian +
                   cloud.cost_of(2 * p));
    candidates_.back().scored.model = "even spread";
  }

  void explore(EllipseSearch& search) const {
    for (const std::size_t clusters : std::set<std::size_t>{1, 2, 3, 4, 6, 9, scaling().tree.clusters()}) {
      if (!search.cloud().has_room_for(clusters)) break;
      search.offer(start_from(scaling(), clusters));
      if (clusters > 1 && clusters <= kMostRandomCentres) search.offer_k_means(clusters, request_.seed);
    }
    search.offer(without_small(scaling().graph.islands(), search.cloud().least_size()));
    search.split_and_merge();
    // Splits one at a time can stall among many clusters that touch.
    const std::size_t found = search.best() == nullptr ? 0 : search.best()->mixture.size();
    for (const std::size_t more : {found / 10, found / 4, found / 2}) {
      if (more > 0 && search.cloud().has_room_for(found + more))
        search.offer(start_from(scaling(), found + more));
    }
    search.split_and_merge();
  }

  /// The cut at the valleys, and for comparison one cluster, one fewer and one more.
  void add_valley_cuts(const Cloud& cloud) {
    const DensityTree& tree = scaling().tree;
    const std::size_t valleys = tree.clusters();
    const auto [flat, spanned] = mixtures_faults();
    const double mixed = std::max(static_cast<double>(best_mixture_.mixture.size()), 1.0);
    const double credit = valleys > 1 ? kNoDipCredit * count_ * flat / mixed + spanned : 0;
    const std::size_t paid_for = std::max(valleys, static_cast<std::size_t>(mixed - flat));
    const double base = shapes_criterion(scaling(), paid_for, cloud) - credit + tree.evidence(valleys, 1);
    for (const std::size_t clusters :
         std::set<std::size_t>{1, std::max<std::size_t>(valleys - 1, 1), valleys, valleys + 1}) {
      const std::size_t least = clusters > valleys ? least_for(clusters) : 1;
      if (clusters <= valleys || 2 * clusters * least <= sample_.size())
        add_shapes(scaling(), smoothed_cut(scaling(), clusters, least),
                   base - tree.evidence(clusters, least));
    }
  }

  void search_for(std::size_t clusters) {
    constexpr std::uint64_t kRandomStarts = 3;
    const auto penalty_in = [&](const Scaling& in, const std::vector<Local>& labels) {
      return is_penalised()
                 ? kNormalisedCutPenalty * count_ * std::log1p(in.graph.normalised_cut(labels) / kSlightCut)
                 : 0;
    };
    std::vector<MixtureFamily> families =
        families_of(sample_, values_, scalings_,
                    {request_.parameter_cost, 0, request_.least_size_given,
                     [&](const auto& labels) { return penalty_in(scaling(), labels); }});
    EllipseSearch& plain = families.front().search;
    for (MixtureFamily& family : families) {
      if (!plain.cloud().has_room_for(clusters)) break;
      if (plain.by_size().contains(clusters)) family.search.offer(plain.by_size().at(clusters).labels);
      for (const Scaling& from : scalings_) family.search.offer(start_from(from, clusters));
      if (const std::vector<Local> islands = scaling().graph.islands();
          std::ranges::max(islands) + 1 == clusters)
        family.search.offer(islands);
      for (std::uint64_t start = 0; start < kRandomStarts && clusters <= kMostRandomCentres; ++start)
        family.search.offer_k_means(clusters, request_.seed + start);
      family.search.exchange(clusters);
    }
    add_mixtures(families, clusters);
    if (!is_penalised() && !candidates_.empty()) return;
    for (const Scaling& from : scalings_) {
      if (&from != &scaling() && from.embedding.is_projection()) break;
      const std::vector<Local> labels = smoothed_cut(from, clusters, request_.least_size_given);
      if (!candidates_.empty() && without_small(labels, request_.least_size) != labels) continue;
      add_shapes(from, labels, shapes_criterion(from, clusters, plain.cloud()) + penalty_in(from, labels));
    }
  }

  void add_mixtures(const std::vector<MixtureFamily>& families, std::optional<std::size_t> only) {
    double least = std::numeric_limits<double>::infinity();
    for (const MixtureFamily& family : families) {
      for (const auto& [size, fit] : family.search.by_size()) {
        if (only && size != *only) continue;
        const double criterion =
            request_.rule == Rule::cv ? cross_validated(family.search.cloud(), fit) : fit.criterion;
        if (!std::isfinite(criterion)) continue;
        candidates_.push_back(
            {{static_cast<std::int64_t>(size), family.name_of(fit), criterion},
             {fit.mixture.shares, family.embedding, fit.mixture, {}, family.typical_weight, {}}});
        if (criterion < least) least = criterion, best_mixture_ = fit;
      }
    }
  }

  /// How many of the best mixture's borders have no dip, as when it cuts up a shape; and the evidence of the
  /// valleys within its clusters.
  [[nodiscard]] std::pair<double, double> mixtures_faults() const {
    if (best_mixture_.labels.empty()) return {0, 0};
    const DensityTree tree(scaling().points, scaling().graph, request_.least_size, best_mixture_.labels);
    double flat = 0;
    double spanned = 0;
    for (const DensityTree::Merge& merge : tree.merges()) {
      if (best_mixture_.labels[merge.first] == best_mixture_.labels[merge.second]) {
        spanned += std::max(merge.evidence, 0.0);
      } else {
        flat += std::max(1 - merge.depth / DensityTree::kChanceDepth, 0.0);
      }
    }
    return {std::min(flat, static_cast<double>(best_mixture_.mixture.size() - 1)), spanned};
  }

  /// Shapes pay for as many parameters as the best mixture would with their number of clusters.
  [[nodiscard]] double shapes_criterion(const Scaling& in, std::size_t clusters, const Cloud& cloud) const {
    const std::size_t p = in.points.columns();
    const double parameters =
        static_cast<double>(clusters * (p + 1) - 1) +
        CovarianceForm{best_mixture_.form.structure,
                       std::min(best_mixture_.form.sharing, CovarianceForm::Sharing::own_size)}
            .parameters(clusters, p);
    return in.deviance + kShapePenalty * count_ + cloud.cost_of(parameters);
  }

  static std::vector<Local> smoothed_cut(const Scaling& in, std::size_t clusters, std::size_t least_size) {
    std::vector<Local> labels = in.tree.cut(clusters, least_size);
    in.graph.smooth(labels);
    return labels;
  }

  void add_shapes(const Scaling& in, const std::vector<Local>& labels, double criterion) {
    std::vector<double> shares(std::ranges::max(labels) + 1);
    for (const Local label : labels) shares[label] += 1 / count_;
    candidates_.push_back(
        {{std::ssize(shares), name_of_shapes(in.embedding), criterion},
         {shares, in.embedding, std::nullopt, {in.points, labels, in.graph.spacings()}, 0, {}}});
  }

  /// Enough points, evenly through the sample, that each cluster has some.
  [[nodiscard]] Matrix donors(std::size_t clusters) const {
    constexpr std::size_t kFewest = 500;
    constexpr std::size_t kPerCluster = 20;
    const std::size_t wanted = std::min(std::max(kFewest, kPerCluster * clusters), sample_.size());
    std::vector<std::size_t> rows(wanted);
    for (std::size_t k = 0; k < wanted; ++k) rows[k] = k * sample_.size() / wanted;
    return rows_of(values_, rows);
  }

  const PointSample& sample_;
  const PointRequest& request_;
  double count_;
  Matrix values_;
  std::vector<Scaling> scalings_;
  std::vector<Candidate> candidates_;
  EllipseFit best_mixture_;
};

}  // namespace

PointFinding search_points(const PointSample& sample, const PointRequest& request) {
  return PointSearch(sample, request).run();
}

}  // namespace pairfuse
