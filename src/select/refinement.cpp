#include "select/refinement.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/random.hpp"
#include "base/vectors.hpp"
#include "select/cluster_table.hpp"
#include "select/search.hpp"
#include "select/shapes/shapes.hpp"

namespace pairfuse {
namespace {

/// The search runs on about this many units at most, and all are assigned afterwards.
constexpr double kSearchedUnits = 4000;
constexpr int kFolds = 5;
/// Only points, whose EM is cheap, start from more clusters than this unless asked to.
constexpr std::size_t kSmallSeed = 12;

class Refiner {
 public:
  explicit Refiner(const SelectionProblem& problem)
      : problem_(problem),
        model_(problem.fusion.model),
        own_(problem.fusion.own()),
        are_points_(model_.shape().curvature == Curvature::isotropic && !model_.has_ridge() &&
                    !problem.is_plain_bic()),
        likelihood_(are_points_ ? normal_likelihood(problem.comm(), model_, {own_, problem.scorer.variance()})
                                : loss_likelihood(problem.comm(), model_, {own_, problem.scorer.variance()},
                                                  problem.has_varying_intercept)),
        searched_share_(std::min(
            1.0, std::max(kSearchedUnits, 100.0 * static_cast<double>(problem.options.clusters.value_or(0))) /
                     problem.units())),
        fit_(problem.comm(), *likelihood_, drawn(0, searched_share_), criterion()) {}

  std::optional<Choice> refine() {
    const std::vector<Mixture> starts = seeds();
    const double least_size = std::max(1.0, std::floor(problem_.least_size() * searched_share_));
    Search first(fit_, problem_.fusion.shrunken().beta, least_size);
    Search second(fit_, problem_.fusion.shrunken().beta, least_size);
    if (problem_.is_plain_bic() || !likelihood_->can_be_loose()) {
      run(first, starts, false);
    } else if (are_points_) {
      // A common covariance is much to estimate, so the tight search leads.
      run(first, starts, false);
      run(second, with_best(first, starts), true);
    } else {
      search_loose_first(starts, first, second);
    }
    const Mixture* chosen = choose(first, second);
    return chosen == nullptr ? std::nullopt : finish(parameters_of(*chosen));
  }

  std::optional<std::size_t> best_fit() const {
    std::optional<std::size_t> best;
    double least = std::numeric_limits<double>::infinity();
    Global last_count = 0;
    for (std::size_t k = 0; k < problem_.path.size(); ++k) {
      const Grouped& estimate = problem_.path[k].estimate;
      const Global count = estimate.clusters.count;
      if (count == std::exchange(last_count, count) || !can_be_mixture(count, problem_.units())) continue;
      const ClusterTable table(problem_.comm(), estimate, kMostMixed);
      Mixture mixture;
      mixture.centres = table.centres;
      mixture.shared = estimate.shared;
      mixture.is_loose = !are_points_ && likelihood_->can_be_loose();
      fit_.fit_labels(mixture, take_rows(table.of_node, fit_.units()), 8);
      fit_.expect(mixture);
      const double score =
          problem_.options.select == "cv" ? held_out_deviance(mixture, &table.of_node) : fit_.score(mixture);
      if (score < least) best = k, least = score;
    }
    return best;
  }

 private:
  /// The local units whose own random number lies in this range.
  [[nodiscard]] std::vector<Local> drawn(double from, double to, bool inside = true) const {
    std::vector<Local> units;
    for (Local node = 0; node < model_.units(); ++node) {
      const double draw = lot_of(problem_.options.seed, problem_.unit_of_node[node]);
      if (draw < searched_share_ && (draw >= from && draw < to) == inside) units.push_back(node);
    }
    return units;
  }

  [[nodiscard]] Criterion criterion() const {
    const bool is_plain = problem_.is_plain_bic();
    const double sample_size = is_plain ? problem_.scorer.sums().observations : problem_.units();
    return {is_plain, problem_.parameter_cost(std::max(sample_size * searched_share_, 8.0))};
  }

  void run(Search& search, std::vector<Mixture> starts, bool is_loose) const {
    for (Mixture& start : starts) {
      start.is_loose = is_loose;
      search.offer(std::move(start));
    }
    problem_.options.clusters ? search.reach(*problem_.options.clusters) : search.explore();
  }

  /// These starts, and a search's mixtures of about its best size.
  [[nodiscard]] std::vector<Mixture> with_best(const Search& search, std::vector<Mixture> starts) const {
    const std::optional<Global>& wanted = problem_.options.clusters;
    const std::size_t found = wanted ? *wanted : search.best().size();
    for (const auto& [size, mixture] : search.by_size()) {
      if (size + 1 >= found && size <= found + (wanted ? 0 : 2)) starts.push_back(parameters_of(mixture));
    }
    return starts;
  }

  /// Correlated rows would send a tight search on and on, so it only tries what the loose one found.
  void search_loose_first(std::vector<Mixture> starts, Search& loose, Search& tight) const {
    const std::optional<Global>& wanted = problem_.options.clusters;
    run(loose, starts, true);
    if (likelihood_->can_be_on_roots()) {
      starts.clear();
      for (const auto& [size, mixture] : loose.by_size()) {
        if (size <= std::max<std::size_t>(loose.best().size(), wanted.value_or(0)))
          starts.emplace_back(parameters_of(mixture)).is_on_roots = true;
      }
      run(loose, starts, true);
    }
    for (Mixture& start : with_best(loose, wanted ? starts : std::vector<Mixture>())) {
      start.is_loose = false;
      tight.offer(std::move(start));
    }
  }

  /// True for a large seed whose clusters beyond the best seed's earn less than half of what they cost. EM on
  /// it would take most of the search's time, and not make up for that.
  [[nodiscard]] bool is_overgrown(const Mixture& seed, const Mixture& best, double worse_by) const {
    if (seed.size() <= std::max(kSmallSeed, 2 * best.size())) return false;
    const auto more_parameters = static_cast<double>((seed.size() - best.size()) * (problem_.shape().p + 1));
    return worse_by > fit_.criterion().per_parameter * more_parameters / 2;
  }

  /// One cluster, and the large clusters of the fits on the path that make the best mixtures.
  std::vector<Mixture> seeds() {
    constexpr std::size_t kSeedsKept = 2;
    const Point pooled = problem_.fusion.pooled();
    const Mixture one = one_cluster(problem_.comm(), problem_.fusion.graph.nodes(), problem_.shape(), pooled);
    const auto fitted = [&](std::size_t size, const std::vector<Local>& labels) {
      // Fusion shrinks centres together and may leave some infinitely far, so they are fitted afresh.
      Mixture mixture = one;
      mixture.centres = Matrix(size, problem_.shape().p,
                               take_rows(one.centres.values(), std::vector<Local>(size), problem_.shape().p));
      fit_.fit_labels(mixture, take_rows(labels, fit_.units()), model_.is_quadratic() ? 2 : 4);
      return mixture;
    };
    std::vector<Mixture> starts{fitted(1, std::vector<Local>(model_.units()))};
    std::multimap<double, std::pair<std::size_t, Mixture>> ranked;
    const std::size_t most =
        std::min<std::size_t>(problem_.options.clusters ? *problem_.options.clusters * 3 / 2 + 2
                              : are_points_             ? kMostMixed
                                                        : kSmallSeed,
                              kMostMixed);
    std::size_t last_size = 1;
    for (std::size_t k = problem_.path.size(); k-- > 0;) {
      const ClusterTable table(problem_.comm(), problem_.path[k].estimate, kMostMixed,
                               std::max(3.0, problem_.units() / 400));
      const std::size_t size = table.sizes.size();
      if (size <= last_size || size > most ||
          std::reduce(table.sizes.begin(), table.sizes.end()) < problem_.units() / 2)
        continue;
      last_size = size + size / 4;
      Mixture mixture = fitted(size, table.of_node);
      fit_.improve(mixture, 2);
      const double misfit =
          problem_.options.clusters
              ? std::abs(static_cast<double>(size) - static_cast<double>(*problem_.options.clusters) - 0.4)
              : fit_.score(mixture);
      ranked.emplace(misfit, std::pair(k, parameters_of(mixture)));
    }
    source_ = ranked.empty() ? problem_.path.size() - 1 : ranked.begin()->second.first;
    while (ranked.size() > kSeedsKept) ranked.erase(std::prev(ranked.end()));
    for (const auto& [misfit, seed] : ranked) {
      const auto& [least_misfit, best] = *ranked.begin();
      if (problem_.options.clusters || !is_overgrown(seed.second, best.second, misfit - least_misfit))
        starts.push_back(seed.second);
    }
    return starts;
  }

  /// The deviance of each fold of units under the mixture refitted to the others, by EM or to given labels.
  [[nodiscard]] double held_out_deviance(const Mixture& mixture, const std::vector<Local>* labels) const {
    double deviance = 0;
    for (int fold = 0; fold < kFolds; ++fold) {
      const double from = searched_share_ * fold / kFolds;
      const double to = searched_share_ * (fold + 1) / kFolds;
      const MixtureFit training(problem_.comm(), *likelihood_, drawn(from, to, false), fit_.criterion());
      Mixture trained = parameters_of(mixture);
      labels != nullptr ? training.fit_labels(trained, take_rows(*labels, training.units()), 4)
                        : training.improve(trained, 15);
      trained = parameters_of(trained);
      MixtureFit(problem_.comm(), *likelihood_, drawn(from, to), fit_.criterion()).expect(trained);
      deviance += trained.deviance;
    }
    // The folds' fits begin at the full fit, which flatters large mixtures; this much is asked of each
    // cluster.
    return deviance + 2 * static_cast<double>(mixture.size() * (mixture.centres.columns() + 1));
  }

  [[nodiscard]] const Mixture* choose(const Search& first, const Search& second) const {
    const Mixture* chosen = nullptr;
    double least = std::numeric_limits<double>::infinity();
    for (const Search* search : {&first, &second}) {
      for (const auto& [size, mixture] : search->by_size()) {
        const std::optional<Global>& wanted = problem_.options.clusters;
        if (wanted ? std::cmp_not_equal(size, *wanted) : size + 4 < search->best().size()) continue;
        const double score = problem_.options.select == "cv" && !wanted ? held_out_deviance(mixture, nullptr)
                                                                        : fit_.score(mixture);
        if (score < least) chosen = &mixture, least = score;
      }
    }
    return chosen;
  }

  /// Assigns all units.
  [[nodiscard]] std::optional<Choice> finish(Mixture mixture) const {
    std::vector<Local> all(model_.units());
    std::iota(all.begin(), all.end(), 0);
    const MixtureFit whole(problem_.comm(), *likelihood_, std::move(all), fit_.criterion());
    whole.improve(mixture, searched_share_ < 1 ? 1 : 0);
    if (!problem_.options.clusters) whole.drop_small(mixture, problem_.least_size(), 0);
    std::vector<Local> labels = MixtureFit::labels(mixture);
    const bool is_round = !are_points_ || problem_.scorer.variance() > 0 ||
                          !follow_shapes(problem_, own_.beta, mixture, labels);

    Point point(model_.units(), problem_.shape());
    point.shared = mixture.shared;
    for (std::size_t node = 0; is_round && node < labels.size(); ++node)
      copy_row(point.beta[node], mixture.centres[labels[node]], problem_.shape().p);
    Partition clusters =
        partition_by_label(problem_.comm(), problem_.fusion.graph.nodes(), {labels.begin(), labels.end()});
    if (problem_.options.clusters && clusters.count != *problem_.options.clusters) return std::nullopt;
    return Choice{Grouped(std::move(clusters), point, problem_.shape()), source_, is_round};
  }

  const SelectionProblem& problem_;
  const Model& model_;
  Point own_;
  bool are_points_;
  std::unique_ptr<Likelihood> likelihood_;
  double searched_share_;
  MixtureFit fit_;
  std::size_t source_ = 0;
};

}  // namespace

std::optional<Choice> refine_freely(const SelectionProblem& problem) {
  if (std::cmp_greater(problem.options.clusters.value_or(1), kMostMixed)) return std::nullopt;
  return Refiner(problem).refine();
}

std::optional<std::size_t> best_as_mixture(const SelectionProblem& problem) {
  return Refiner(problem).best_fit();
}

}  // namespace pairfuse
