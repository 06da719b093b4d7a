#include "select/shapes/points.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "parallel/stop.hpp"
#include "select/choice.hpp"
#include "select/numbering.hpp"
#include "select/shapes/point_classifier.hpp"
#include "select/shapes/point_search.hpp"
#include "select/shapes/sampling.hpp"

namespace pairfuse {
namespace {

/// Memberships are published if there are no more than this.
constexpr double kMostMemberships = 2e7;
/// A criterion that is higher by less than this is not strong evidence, on the usual scale for BIC.
constexpr double kNearlyAsGood = 10;

PointRequest request_for(const SelectionProblem& problem, std::size_t sampled) {
  const Options& options = problem.options;
  const auto size = static_cast<double>(sampled);
  const auto in_sample = [&](double least) {
    return static_cast<std::size_t>(std::max(1.0, least * size / problem.units()));
  };
  using Rule = PointRequest::Rule;
  // From here on a parameter costs at least 2, as in AIC.
  constexpr double kLeastSize = 8;
  return {options.select == "auto" ? Rule::automatic
          : options.select == "cv" ? Rule::cv
                                   : Rule::bic,
          problem.parameter_cost(std::max(size, kLeastSize)),
          options.clusters,
          in_sample(static_cast<double>(options.min_cluster_size.value_or(1))),
          in_sample(problem.least_size()),
          options.standardize,
          static_cast<std::uint64_t>(options.seed)};
}

/// What the model says of each node.
struct Labelling {
  std::vector<Local> labels;
  std::vector<double> probabilities;
  Matrix memberships;
  std::vector<std::uint8_t> flags;
  std::vector<double> sizes;  // On all ranks.
};

Labelling label_nodes(const SelectionProblem& problem, const PointModel& model) {
  constexpr std::size_t kBatch = 1 << 14;
  const std::size_t nodes = problem.rows.units();
  const std::size_t count = model.shares.size();
  const bool has_memberships =
      model.ellipses && problem.units() * static_cast<double>(count) <= kMostMemberships;
  Labelling found{{}, {}, Matrix(nodes, has_memberships ? count : 0), {}, std::vector<double>(count)};
  const PointClassifier classifier(model);
  in_batches(problem.comm(), nodes, kBatch, [&](std::size_t first, std::size_t length) {
    heed_stop(problem.comm());
    if (length == 0) return;
    Matrix points(length, problem.shape().p);
    std::vector<double> weights(points.rows());
    for (std::size_t k = 0; k < points.rows(); ++k) weights[k] = point_of_node(problem, first + k, points[k]);
    for (const auto& [clusters, background] : classifier.classify(points, weights)) {
      const std::size_t node = found.labels.size();
      found.labels.push_back(clusters.front().second);
      found.probabilities.push_back(std::min(clusters.front().first, 1.0) * (1 - background));
      found.flags.push_back(weights[node - first] == 0 ? kNoValue : background > 0.5 ? kBackground : 0);
      ++found.sizes[clusters.front().second];
      for (std::size_t k = 0; has_memberships && k < clusters.size(); ++k)
        found.memberships[node][clusters[k].second] = std::min(clusters[k].first, 1.0) * (1 - background);
    }
  });
  problem.comm().sum(found.sizes);
  return found;
}

/// Removes the empty clusters from the model, or else the smallest if it is too small. True if there was any.
bool drop_small(const std::vector<double>& sizes, double least_size, PointModel& model) {
  const double smallest = std::ranges::min(sizes);
  if (sizes.size() == 1 || smallest >= least_size) return false;
  const auto largest = static_cast<std::size_t>(std::ranges::max_element(sizes) - sizes.begin());
  std::vector<Local> numbers(sizes.size());
  Local next = 0;
  for (std::size_t k = 0; k < sizes.size(); ++k)
    numbers[k] = sizes[k] > smallest || k == largest ? next++ : kNoLocal;
  model.renumber(numbers);
  return true;
}

void renumber(const std::vector<Local>& numbers, Labelling& labelling) {
  labelling.labels = take_rows(numbers, labelling.labels);
  std::vector<double> row(labelling.memberships.columns());
  for (std::size_t node = 0; node < labelling.labels.size(); ++node) {
    for (std::size_t k = 0; k < row.size(); ++k) row[numbers[k]] = labelling.memberships[node][k];
    std::ranges::copy(row, labelling.memberships[node]);
  }
}

/// Names the best coarser and the best finer partition, if they are nearly as good.
std::vector<std::string> notes_on_rivals(const std::vector<ScoredModel>& candidates) {
  const ScoredModel& chosen = *std::ranges::find_if(candidates, &ScoredModel::chosen);
  std::vector<std::string> notes;
  for (const bool finer : {false, true}) {
    const ScoredModel* rival = nullptr;
    for (const ScoredModel& other : candidates) {
      if ((finer ? other.clusters > chosen.clusters : other.clusters < chosen.clusters) &&
          other.criterion < (rival != nullptr ? rival->criterion : chosen.criterion + kNearlyAsGood))
        rival = &other;
    }
    if (rival == nullptr) continue;
    notes.push_back(
        fmt::format("A {} partition is nearly as good: --clusters {} has a criterion only {:.1f} higher.",
                    finer ? "finer" : "coarser", rival->clusters, rival->criterion - chosen.criterion));
  }
  return notes;
}

}  // namespace

std::optional<Choice> cluster_points(const SelectionProblem& problem) {
  const Options& options = problem.options;
  const PointSample sample = draw_points(problem);
  if (std::cmp_less(sample.size(), std::max<Global>(2, options.clusters.value_or(1)))) return std::nullopt;
  // Every rank searches the same sample alike, so the answer cannot depend on how the units are shared out.
  auto [model, candidates] =
      stoppable(problem.comm(), [&] { return search_points(sample, request_for(problem, sample.size())); });

  Labelling labelling = label_nodes(problem, model);
  const auto least_size =
      static_cast<double>(options.clusters ? 1 : std::max<Global>(options.min_cluster_size.value_or(1), 1));
  while (drop_small(labelling.sizes, least_size, model)) labelling = label_nodes(problem, model);
  const std::size_t count = model.shares.size();
  if (options.clusters && std::cmp_not_equal(count, *options.clusters)) return std::nullopt;
  const std::vector<Local> numbers =
      in_order_of_first_units(problem.comm(), labelling.labels, count, problem.unit_of_node);
  model.renumber(numbers);
  renumber(numbers, labelling);

  Choice choice{labelled(problem.fusion, {labelling.labels.begin(), labelling.labels.end()})};
  choice.is_round = model.ellipses.has_value();
  choice.flags = std::move(labelling.flags);
  if (!options.clusters) {
    choice.notes = notes_on_rivals(candidates);
  } else if (const double smallest = std::ranges::min(labelling.sizes);
             smallest < static_cast<double>(options.min_cluster_size.value_or(1))) {
    choice.notes.push_back(fmt::format(
        "No partition into {} clusters that was tried keeps --min-cluster-size: the smallest has {} units.",
        count, smallest));
  }
  std::ranges::find_if(candidates, &ScoredModel::chosen)->clusters = static_cast<std::int64_t>(count);
  Evidence& evidence = choice.evidence;
  evidence.criterion = options.select == "auto" ? "penalised deviance"
                       : options.select == "cv" ? "cross-validated deviance"
                                                : "mixture BIC";
  evidence.candidates = std::move(candidates);
  evidence.model = model.stored();
  evidence.probabilities = std::move(labelling.probabilities);
  evidence.memberships = std::move(labelling.memberships);
  return choice;
}

}  // namespace pairfuse
