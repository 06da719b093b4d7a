#include "select/inference/dispersion.hpp"

#include <cmath>

#include "base/vectors.hpp"
#include "select/inference/interval.hpp"

namespace pairfuse {
namespace {

/// A term's sandwich says something about the dispersion if it rests on about two units or more.
constexpr double kLeastPooledUnits = 1.5;

Dispersion pearson_dispersion(const Refit& refit, double parameters) {
  PearsonSums sums;
  for (std::size_t member = 0; member < refit.member_count(); ++member) {
    const double weight = refit.members.weight(member);
    const PearsonSums own = refit.model.pearson_sums(refit.members.node(member), refit.beta(member),
                                                     refit.estimate.shared.data());
    sums.squares += weight * own.squares;
    sums.expected += weight * own.expected;
    sums.values += weight * own.values;
  }
  refit.comm.sum_fields(sums);
  const double freedom = std::round(sums.values) - parameters;
  if (freedom < 1) return {};
  return {sums.squares / sums.expected * sums.values / freedom, freedom};
}

/// A cluster has no more free coefficients than its units' rows determine.
double count_parameters(const Refit& refit) {
  const auto [p, q, form] = refit.shape();
  std::vector<double> ranks(refit.clusters().parts);
  for (std::size_t member = 0; member < refit.member_count(); ++member) {
    ranks[refit.clusters().part_of[member]] +=
        refit.members.weight(member) * refit.model.rank(refit.members.node(member));
  }
  refit.clusters().groups.sum(ranks);
  for (double& rank : ranks) rank = std::min(rank, static_cast<double>(p));
  const double own = dot(ranks.data(), part_shares(refit.clusters()).data(), ranks.size());
  return std::round(refit.comm.sum(own)) + static_cast<double>(q);
}

/// The one that gives the wider interval. An unknown one gives none.
Dispersion wider(const Dispersion& a, const Dispersion& b) {
  const auto width = [](const Dispersion& dispersion) {
    return student_quantile(kIntervalTails, dispersion.freedom) * std::sqrt(dispersion.value);
  };
  return std::isnan(a.value) || width(b) > width(a) ? b : a;
}

std::vector<Dispersion> unit_dispersions(const Refit& refit, const Information& information,
                                         const Sandwich& sandwich, const std::vector<std::uint8_t>& flags,
                                         double of_rows) {
  const std::size_t p = refit.shape().p;
  const std::vector<double> part_share = part_shares(refit.clusters());
  Matrix sums(p, 2);  // Σ freedom · ratio, and Σ freedom.
  for (std::size_t k = 0; k < refit.first_shared(); ++k) {
    const VarianceShares& shares = sandwich.shares[k];
    const double units = shares.total * shares.total / shares.squares;
    const double ratio = sandwich.corrected.own[k] / information.own_variance(k);
    const bool is_forced = !refit.model.traits().has_scale_per_term && has_collapsed(ratio, of_rows);
    if (flags[k] != 0 || !(units >= kLeastPooledUnits) || is_forced) continue;
    sums[k % p][0] += part_share[k / p] * (units - 1) * ratio;
    sums[k % p][1] += part_share[k / p] * (units - 1);
  }
  refit.comm.sum(sums.values());
  std::vector<Dispersion> pooled(p);
  for (std::size_t term = 0; term < p; ++term) {
    if (sums[term][1] > 0) pooled[term] = {sums[term][0] / sums[term][1], std::max(sums[term][1], 1.0)};
  }
  return pooled;
}

}  // namespace

Dispersions row_dispersions(const Refit& refit, double parameters) {
  const Dispersion pearson = pearson_dispersion(refit, parameters);
  if (refit.model.traits().is_on_residuals()) return {pearson.value, pearson};
  const Dispersion least{refit.mean_weight()};
  return {std::fmax(pearson.value, least.value), wider(least, pearson)};
}

std::vector<Dispersions> find_dispersions(const Refit& refit, const Information& information,
                                          const Sandwich& sandwich, const std::vector<std::uint8_t>& flags) {
  const auto [p, q, form] = refit.shape();
  const Dispersions of_rows = row_dispersions(refit, count_parameters(refit));
  const std::vector<Dispersion> of_units =
      unit_dispersions(refit, information, sandwich, flags, of_rows.of_error);
  // It stands in for a term that has no estimate of its own.
  Dispersion greatest;
  for (const Dispersion& dispersion : of_units) {
    if (std::isnan(greatest.value) || dispersion.value > greatest.value) greatest = dispersion;
  }
  std::vector<Dispersions> dispersions(p + q, of_rows);
  for (std::size_t term = 0; term < p + q; ++term) {
    const bool has_own = term < p && !std::isnan(of_units[term].value);
    if (!refit.model.traits().has_scale_per_term) {
      dispersions[term].of_interval = wider(of_rows.of_interval, has_own ? of_units[term] : greatest);
    } else if (has_own) {
      dispersions[term] = {of_units[term].value, of_units[term]};
    }
  }
  return dispersions;
}

}  // namespace pairfuse
