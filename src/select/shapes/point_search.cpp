#include "select/shapes/point_search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/buckets.hpp"
#include "select/shapes/ellipse_search.hpp"
#include "select/shapes/view.hpp"

namespace pairfuse {
namespace {

using Rule = PointRequest::Rule;

// Prices are in deviance per point.
/// What shapes pay for their freedom: about what a kernel estimate gains over a normal distribution on an
/// even disc, whose form is no reason to give up a mixture.
constexpr double kShapePrice = 0.3;
/// What shapes with valleys gain over a mixture of which no border has any dip, and which has only tiled
/// them.
constexpr double kTilingPrice = 0.8;
/// For the square of the share of links that leave a mixture's clusters, beyond those that any split must
/// cut. It keeps the fine structure of real classes from passing for clusters.
constexpr double kLeakPrice = 50;
/// With the number of clusters given, for log(1 + leak / kSlightLeak): halving a leak is worth about as much
/// as kShapePrice.
constexpr double kCutPrice = 0.5;
constexpr double kSlightLeak = 0.002;
/// k-means finds a few clusters from random centres; more are left to the tree.
constexpr std::size_t kMostRandomCentres = 12;

struct Candidate {
  ScoredModel scored;
  PointModel model;
};

/// Mixtures in one kind of coordinates, with or without the units' weights.
struct Family {
  Embedding embedding;
  double typical_weight;
  EllipseSearch search;
};

std::vector<Local> without_small(std::vector<Local> labels, std::size_t least_size) {
  std::vector<std::size_t> sizes(std::ranges::max(labels) + 1);
  for (const Local label : labels) ++sizes[label];
  for (Local& label : labels) label = sizes[label] < least_size ? kNoLocal : label;
  return labels;
}

class PointSearch {
 public:
  PointSearch(const PointSample& sample, const PointRequest& request)
      : sample_(sample),
        request_(request),
        count_(static_cast<double>(sample.size())),
        values_(continuous_values(sample.values, request.seed)),
        views_(views_of(values_, request.standardise, request.least_size, request.parameter_cost)) {}

  PointFinding run() {
    search_freely();
    if (request_.clusters && std::cmp_not_equal(best().scored.clusters, *request_.clusters)) {
      candidates_.clear();
      search_for(*request_.clusters);
    }
    PointFinding finding{best().model, {}};
    best().scored.chosen = true;
    for (const Candidate& candidate : candidates_) finding.candidates.push_back(candidate.scored);
    std::ranges::stable_sort(finding.candidates, {},
                             [](const ScoredModel& row) { return std::pair(row.clusters, row.criterion); });
    finding.model.donors = donors(finding.model.shares.size());
    return finding;
  }

 private:
  [[nodiscard]] const View& view() const { return views_.front(); }
  Candidate& best() {
    return *std::ranges::min_element(candidates_, {},
                                     [](const Candidate& one) { return one.scored.criterion; });
  }

  /// The tree's cut, which a few outliers cannot use up.
  [[nodiscard]] std::vector<Local> start_from(const View& from, std::size_t clusters) const {
    return from.tree.cut(clusters, std::max(request_.least_size, sample_.size() / (20 * clusters)));
  }

  void search_freely() {
    const std::size_t valleys = view().tree.clusters();
    const double least_leak = view().graph.leak(start_from(view(), 2));
    const bool is_priced = request_.rule != Rule::bic;
    std::vector<Family> families =
        families_with(is_priced ? 1 : 0, request_.least_size, [&](const auto& labels) {
          return is_priced ? kLeakPrice * count_ *
                                 std::pow(std::max(view().graph.leak(labels) - least_leak, 0.0), 2)
                           : 0;
        });
    EllipseSearch& plain = families.front().search;
    for (const std::size_t clusters : std::set<std::size_t>{1, 2, 3, 4, 6, 9, valleys}) {
      if (clusters > 1 && clusters * plain.cloud().least_size() > sample_.size()) break;
      plain.offer(start_from(view(), clusters));
      if (clusters > 1 && clusters <= kMostRandomCentres) plain.offer_k_means(clusters, request_.seed);
    }
    plain.offer(without_small(view().graph.islands(), plain.cloud().least_size()));
    plain.climb();
    // Splits one at a time can stall among many clusters that touch.
    const auto found = static_cast<double>(plain.best() == nullptr ? 0 : plain.best()->mixture.size());
    for (const double factor : {1.1, 1.25, 1.5}) {
      const auto clusters = static_cast<std::size_t>(factor * found);
      if (clusters > found && clusters * plain.cloud().least_size() <= sample_.size())
        plain.offer(start_from(view(), clusters));
    }
    plain.climb();
    for (Family& other : std::span(families).subspan(1)) {
      for (const auto& [size, fit] : plain.by_size()) {
        if (size <= 3 || &fit == plain.best()) other.search.offer(fit.labels);
      }
      // Where it cannot gain on the same clusters, it will not on others.
      if (other.search.best() != nullptr && other.search.best()->criterion < plain.best()->criterion)
        other.search.climb();
    }
    add_mixtures(families, std::nullopt);
    if (!is_priced && !candidates_.empty()) return;
    const auto [flat, spanned] = mixtures_faults();
    const double mixed = static_cast<double>(leader_.mixture.size());
    const double credit = valleys > 1 ? kTilingPrice * count_ * flat / std::max(mixed, 1.0) + spanned : 0;
    const double base =
        shapes_criterion(view(), std::max<std::size_t>(valleys, mixed - flat), plain.cloud()) - credit +
        view().tree.evidence(valleys, 1);
    for (const std::size_t clusters :
         std::set<std::size_t>{1, std::max<std::size_t>(valleys - 1, 1), valleys, valleys + 1}) {
      const std::size_t least =
          clusters > valleys ? std::max(request_.least_size, sample_.size() / (20 * clusters)) : 1;
      if (clusters <= valleys || 2 * clusters * least <= sample_.size())
        add_shapes(view(), smoothed_cut(view(), clusters, least),
                   base - view().tree.evidence(clusters, least));
    }
  }

  void search_for(std::size_t clusters) {
    constexpr std::uint64_t kRandomStarts = 3;
    const bool is_priced = request_.rule != Rule::bic;
    const auto price_in = [&](const View& in, const std::vector<Local>& labels) {
      return is_priced ? kCutPrice * count_ * std::log1p(in.graph.mean_leak(labels) / kSlightLeak) : 0;
    };
    std::vector<Family> families = families_with(
        0, request_.least_size_given, [&](const auto& labels) { return price_in(view(), labels); });
    EllipseSearch& plain = families.front().search;
    for (Family& family : families) {
      if (clusters > 1 && clusters * plain.cloud().least_size() > sample_.size()) break;
      if (plain.by_size().contains(clusters)) family.search.offer(plain.by_size().at(clusters).labels);
      for (const View& from : views_) family.search.offer(start_from(from, clusters));
      if (const std::vector<Local> islands = view().graph.islands();
          std::ranges::max(islands) + 1 == clusters)
        family.search.offer(islands);
      for (std::uint64_t start = 0; start < (clusters <= kMostRandomCentres ? kRandomStarts : 1); ++start)
        family.search.offer_k_means(clusters, request_.seed + start);
      family.search.exchange(clusters);
    }
    add_mixtures(families, clusters);
    if (!is_priced && !candidates_.empty()) return;
    for (const View& from : views_) {
      if (&from != &view() && from.embedding.is_projection()) break;
      const std::vector<Local> labels = smoothed_cut(from, clusters, request_.least_size_given);
      add_shapes(from, labels, shapes_criterion(from, clusters, plain.cloud()) + price_in(from, labels));
    }
  }

  [[nodiscard]] std::vector<Family> families_with(double overlap_cost, std::size_t least_size,
                                                  const EllipseSearch::Price& price) const {
    // A mixture needs no common scale for its columns, but its starts and its round clusters do.
    const Embedding& plain = view().embedding;
    std::vector<Embedding> embeddings{plain};
    if (Embedding bent = plain.with_logarithms(view().points); bent.logarithms() > 0)
      embeddings.push_back(std::move(bent));
    const std::vector<double>& weights = sample_.weights;
    double typical = 0;
    for (const double weight : weights) typical += std::log(weight) / count_;
    typical = std::exp(typical);

    std::vector<Family> families;
    for (const Embedding& embedding : embeddings) {
      Cloud cloud{{},
                  0,
                  std::vector<double>(weights.size(), 1),
                  embedding.variances(sample_.noise),
                  request_.parameter_cost,
                  overlap_cost,
                  static_cast<double>(embedding.logarithms()),
                  std::ranges::max(sample_.noise) > 0};
      cloud.points = embedding.apply(values_, cloud.log_jacobian);
      for (double& floor : cloud.floors) floor = std::max(floor / typical, kLeastVariance);
      families.push_back({embedding, 0, {cloud, least_size, price}});
      if (std::ranges::min(weights) == std::ranges::max(weights)) continue;
      for (std::size_t point = 0; point < weights.size(); ++point)
        cloud.inflations[point] = typical / weights[point];
      families.push_back({embedding, typical, {cloud, least_size, price}});
    }
    return families;
  }

  void add_mixtures(const std::vector<Family>& families, std::optional<std::size_t> only) {
    double least = std::numeric_limits<double>::infinity();
    for (const Family& family : families) {
      for (const auto& [size, fit] : family.search.by_size()) {
        if (only && size != *only) continue;
        std::string name = "mixture, " + fit.form.name();
        if (fit.mixture.freedom != Ellipses::kNormal) name += " + heavy tails";
        if (fit.mixture.background_density > 0) name += " + background";
        if (family.embedding.logarithms() > 0) name += " + logarithms";
        if (family.typical_weight > 0) name += " + weights";
        const double criterion =
            request_.rule == Rule::cv ? cross_validated(family.search.cloud(), fit) : fit.criterion;
        candidates_.push_back(
            {{static_cast<std::int64_t>(size), name, criterion},
             {fit.mixture.shares, family.embedding, fit.mixture, {}, family.typical_weight, {}}});
        if (criterion < least) least = criterion, leader_ = fit;
      }
    }
  }

  /// How far the best mixture's borders are from the valleys: it may have tiled a shape, or spanned a gap.
  [[nodiscard]] std::pair<double, double> mixtures_faults() const {
    if (leader_.labels.empty()) return {0, 0};
    const ValleyTree tree(view().points, view().graph, request_.least_size, leader_.labels);
    double flat = 0;
    double spanned = 0;
    for (const ValleyTree::Merge& merge : tree.merges()) {
      if (leader_.labels[merge.first] == leader_.labels[merge.second]) {
        spanned += std::max(merge.evidence, 0.0);
      } else {
        flat += std::max(1 - merge.depth / ValleyTree::kChanceDepth, 0.0);
      }
    }
    return {std::min(flat, leader_.mixture.size() - 1.0), spanned};
  }

  /// Shapes pay for as many parameters as the best mixture would with their number of clusters.
  [[nodiscard]] double shapes_criterion(const View& in, std::size_t clusters, const Cloud& cloud) const {
    const std::size_t p = in.points.columns();
    const double parameters =
        static_cast<double>(clusters * (p + 1) - 1) +
        CovarianceForm{leader_.form.outline,
                       std::min(leader_.form.sharing, CovarianceForm::Sharing::own_size)}
            .parameters(clusters, p);
    return in.deviance + kShapePrice * count_ + cloud.cost_of(parameters);
  }

  static std::vector<Local> smoothed_cut(const View& in, std::size_t clusters, std::size_t least_size) {
    std::vector<Local> labels = in.tree.cut(clusters, least_size);
    in.graph.smooth(labels);
    return labels;
  }

  void add_shapes(const View& in, const std::vector<Local>& labels, double criterion) {
    std::vector<double> shares(std::ranges::max(labels) + 1);
    for (const Local label : labels) shares[label] += 1 / count_;
    candidates_.push_back(
        {{std::ssize(shares), in.embedding.is_isotropic() ? "shapes" : "shapes, standardised columns",
          criterion},
         {shares, in.embedding, std::nullopt, {in.points, labels, in.graph.spacings()}, 0, {}}});
  }

  /// Enough points, evenly through the sample, that each cluster has some.
  [[nodiscard]] Matrix donors(std::size_t clusters) const {
    const std::size_t wanted = std::min(std::max<std::size_t>(500, 20 * clusters), sample_.size());
    std::vector<std::size_t> rows(wanted);
    for (std::size_t k = 0; k < wanted; ++k) rows[k] = k * sample_.size() / wanted;
    return {wanted, values_.columns(), take_rows(values_.values(), rows, values_.columns())};
  }

  /// Coordinates have a spread of about 1.
  static constexpr double kLeastVariance = 1e-16;

  const PointSample& sample_;
  const PointRequest& request_;
  double count_;
  Matrix values_;
  std::vector<View> views_;
  std::vector<Candidate> candidates_;
  EllipseFit leader_;  // The best mixture.
};

}  // namespace

PointFinding search_points(const PointSample& sample, const PointRequest& request) {
  return PointSearch(sample, request).run();
}

}  // namespace pairfuse
