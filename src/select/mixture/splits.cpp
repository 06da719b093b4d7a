#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "select/mixture/modes.hpp"
#include "select/mixture/moves.hpp"
#include "select/mixture/scatter.hpp"

namespace pairfuse::mixture {
namespace {

/// A trial on one component's units only has to rank it, and to give a start. This is a share of a
/// component's cost.
constexpr double kTrialTolerance = 0.03;

/// Where only gainful splits count, one is tried if its score test promises this share of that cost.
constexpr double kLeastPromise = 0.25;

/// There, too, the halves must differ by a unit's standard error. Among very many units, closer ones gain by
/// any flaw in the model of the noise, and no unit could be placed in one of them.
constexpr double kLeastSeparation = 1;

double second_share(const Fitted& two) {
  const Information& information = two.assignment.information;
  return std::clamp(information.size(1) / information.size(information.all()), kNegligible, 1 - kNegligible);
}

Parameters start_of(const Data& data, const Parameters& one, const Scatter::Halves& cut) {
  Parameters two = one.with_components(std::array<std::size_t, 2>{0, 0});
  std::vector<double> step(two.values.size());
  std::ranges::copy(cut.first, &step[two.centre(0)]);
  std::ranges::copy(cut.second, &step[two.centre(1)]);
  limit_step(data, two, step);
  add_scaled(two.values.data(), 1, step.data(), step.size());
  two[two.logits(1)] += std::log(cut.share / (1 - cut.share));
  return two;
}

std::optional<Split> best_split(const Data& data, const Units& units, const Fitted& fitted,
                                std::size_t component, const std::vector<Local>& members, bool gainful_only) {
  const double cost = parameter_cost(units.total) * component_parameters(data, fitted.parameters.terms());
  const std::vector<Scatter::Halves> cuts = Scatter(data, units, fitted.assignment, members, component)
                                                .cuts(gainful_only ? kLeastPromise * cost : 0);
  if (cuts.empty()) return std::nullopt;
  const Units own(data.comm, take_rows(units.nodes, members), take_rows(units.weights, members));
  Parameters alone = fitted.parameters.with_components(std::array{component});
  std::fill_n(&alone[alone.logits(0)], data.dimensions.logits, 0);

  Stopping stopping{.tolerance = kTrialTolerance * cost, .most_rounds = 1, .holds_common = true};
  const Fitted one = fit(data, {data, own}, std::move(alone), 0, stopping);
  stopping.bar = one.criterion - cost / 3;
  std::optional<Split> best;
  for (const Scatter::Halves& cut : cuts) {
    const Parameters start = start_of(data, one.parameters, cut);
    const Fitted two = fit(data, {data, own}, start, 0, stopping);
    const double gain = one.criterion - two.criterion;
    if (!std::isfinite(gain) || (best && gain <= best->gain + stopping.tolerance)) continue;
    if (gainful_only && squared_separation(data, two, 0, 1, 1) < kLeastSeparation) continue;
    // Under noise that was fitted to cover both, the halves fall together again. They stay apart for the
    // whole fit.
    const bool has_held = two.criterion < stopping.bar;
    best = {component, gain, has_held ? second_share(two) : cut.share, has_held ? two.parameters : start};
  }
  return best;
}

}  // namespace

std::vector<Split> find_splits(const Data& data, const Units& units, const Fitted& fitted,
                               bool gainful_only) {
  std::vector<std::vector<Local>> members(fitted.parameters.components());
  for (Local k = 0; k < units.nodes.size(); ++k) members[fitted.assignment.labels[k]].push_back(k);
  std::vector<Split> splits;
  for (std::size_t component = 0; component < members.size(); ++component) {
    if (fitted.assignment.sizes[component] < 2) continue;
    if (std::optional<Split> split =
            best_split(data, units, fitted, component, members[component], gainful_only))
      splits.push_back(std::move(*split));
  }
  std::ranges::stable_sort(splits, std::greater<>(), &Split::gain);
  return splits;
}

std::size_t count_gainful(const std::vector<Split>& splits, double cost) {
  return std::ranges::count_if(splits, [&](const Split& split) { return split.gain > cost; });
}

Parameters with_splits(const Parameters& parameters, std::span<const Split> splits) {
  std::vector<std::size_t> listed(parameters.components());
  std::iota(listed.begin(), listed.end(), 0);
  for (const Split& split : splits) listed.push_back(split.component);
  Parameters more = parameters.with_components(listed);
  for (std::size_t k = 0; k < splits.size(); ++k) {
    const auto& [component, gain, share, halves] = splits[k];
    for (const std::size_t half : {0, 1}) {
      const std::size_t place = half == 0 ? component : parameters.components() + k;
      copy_row(&more[more.centre(place)], &halves[halves.centre(half)], more.dimensions().width);
      more[more.logits(place)] += std::log(half == 0 ? 1 - share : share);
      if (more.terms().dispersion_per_group || parameters.components() == 1)
        more[more.dispersion(place)] = halves[halves.dispersion(half)];
    }
  }
  return more;
}

std::vector<Merge> find_merges(const Data& data, const Fitted& fitted) {
  const Information& information = fitted.assignment.information;
  const std::size_t count = fitted.parameters.components();
  std::vector<Merge> merges(count, {0, 0, std::numeric_limits<double>::infinity()});
  for (std::size_t second = 1; second < count; ++second) {
    for (std::size_t first = 0; first < second; ++first) {
      const double loss = squared_separation(data, fitted, first, second, 1) /
                          (1 / information.size(first) + 1 / information.size(second));
      for (const std::size_t end : {first, second}) {
        if (loss < merges[end].loss) merges[end] = {first, second, loss};
      }
    }
  }
  std::erase_if(merges, [](const Merge& merge) { return merge.first == merge.second; });
  std::ranges::sort(merges, {},
                    [](const Merge& merge) { return std::tuple(merge.loss, merge.first, merge.second); });
  const auto is_same = [](const Merge& a, const Merge& b) {
    return a.first == b.first && a.second == b.second;
  };
  merges.erase(std::unique(merges.begin(), merges.end(), is_same), merges.end());
  return merges;
}

Parameters with_merges(const Fitted& fitted, std::span<const Merge> merges) {
  Parameters all = fitted.parameters;
  const Information& information = fitted.assignment.information;
  std::vector<std::size_t> kept(all.components());
  std::iota(kept.begin(), kept.end(), 0);
  std::vector<bool> is_used(all.components());
  for (const auto& [first, second, loss] : merges) {
    if (is_used[first] || is_used[second]) continue;
    is_used[first] = is_used[second] = true;
    std::erase(kept, second);
    const double share = information.size(second) / (information.size(first) + information.size(second));
    const auto [less, more] = std::minmax({all[all.logits(first)], all[all.logits(second)]});
    for (std::size_t a = 0; a < all.record_size(); ++a)
      all[all.centre(first) + a] += share * (all[all.centre(second) + a] - all[all.centre(first) + a]);
    all[all.logits(first)] = more + std::log1p(std::exp(less - more));
  }
  return all.with_components(kept);
}

}  // namespace pairfuse::mixture
