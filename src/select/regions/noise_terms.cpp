#include "select/regions/noise_terms.hpp"

#include <cmath>
#include <limits>

#include "base/special.hpp"

namespace pairfuse {
namespace {

constexpr double kTiny = 1e-290;

template <class Sums>
std::vector<Sums> occupied(std::span<const Sums> bins) {
  std::vector<Sums> found;
  std::ranges::copy_if(bins, std::back_inserter(found), [](const Sums& bin) { return bin.count > 0; });
  return found;
}

/// The minimiser of a function with one dip, by golden section.
template <class Function>
double minimiser(double low, double high, Function function) {
  constexpr int kSteps = 24;
  constexpr double kGolden = 0.381966011250105;
  double inner = low + kGolden * (high - low);
  double least = function(inner);
  for (int step = 0; step < kSteps; ++step) {
    const double trial = inner + kGolden * (high - inner);
    if (const double value = function(trial); value < least) {
      low = std::exchange(inner, trial);
      least = value;
    } else {
      high = std::exchange(low, trial);
    }
  }
  return inner;
}

}  // namespace

double fit_variance(std::span<const VarianceSums> all, double least, double cost, ColumnNoise& column) {
  const std::vector<VarianceSums> bins = occupied(all);
  if (bins.empty()) return 0;
  double count = 0;
  double mean_information = 0;
  for (const VarianceSums& bin : bins) count += bin.count, mean_information += bin.information;
  mean_information /= count;
  const auto squares = [](const VarianceSums& bin) { return bin.squares * bin.count / bin.weight; };
  const auto deviance = [&](const ColumnNoise& noise) {
    double sum = 0;
    for (const VarianceSums& bin : bins) {
      const double variance = noise.variance(bin.information / bin.count);
      sum += squares(bin) / variance + bin.count * std::log(variance);
    }
    return sum;
  };
  const auto with_ratio = [&](double ratio) {
    double constant = 0;
    for (const VarianceSums& bin : bins) constant += squares(bin) / (1 + ratio * bin.information / bin.count);
    constant = std::max({constant / count, least, kTiny});
    return ColumnNoise{constant, ratio * constant};
  };
  const auto price = [&](const ColumnNoise& noise) {
    return cost * ((least > 0 && noise.constant > least ? 1 : 0) + (noise.slope > 0 ? 1 : 0));
  };
  const auto offer = [&](const ColumnNoise& noise) {
    if (deviance(noise) + price(noise) < deviance(column) + price(column)) column = noise;
  };
  column = with_ratio(0);
  if (least > 0) offer({least});
  if (bins.size() > 1) {
    constexpr double kLogRange = 12;
    const auto at = [&](double log_ratio) { return with_ratio(std::exp(log_ratio) / mean_information); };
    offer(at(minimiser(-kLogRange, kLogRange, [&](double log_ratio) { return deviance(at(log_ratio)); })));
  }
  column.typical = column.variance(mean_information);
  return price(column);
}

double fit_dependence(std::span<const DependenceSums> sums, double most, double cost, ColumnNoise& column) {
  struct Totals {
    double count = 0, squares = kTiny, log_variance = 0, variance = 0, slope = 0;
  };
  const auto totals = [&](double correlation) {
    Totals total;
    for (std::size_t n = 0; n < sums.size(); ++n) {
      const DependenceSums& sum = sums[n];
      if (sum.count == 0) continue;
      const auto [slope, variance] = Conditional(correlation, static_cast<double>(n));
      total.count += sum.count;
      total.squares += (sum.ee - slope * (2 * sum.es - slope * sum.ss)) / variance * sum.count / sum.weight;
      total.log_variance += sum.count * std::log(variance);
      total.variance += sum.count * variance;
      total.slope += sum.count * slope * static_cast<double>(n);
    }
    return total;
  };
  const auto deviance = [&](double correlation) {
    const Totals total = totals(correlation);
    return total.count * std::log(std::max(total.squares, kTiny)) + total.log_variance;
  };
  const double correlation = minimiser(0, most, deviance);
  if (!(deviance(correlation) + cost < deviance(0))) return 1;
  const Totals total = totals(correlation);
  const double factor = total.squares / totals(0).squares;
  column.correlation = correlation;
  column.innovation = factor * total.variance / total.count;
  column.inflation = std::max(column.innovation / std::pow(1 - total.slope / total.count, 2), 1.0);
  return factor;
}

double fit_tails(std::span<const TailSums> all, std::span<const double> by_values, double least, double cost,
                 Noise& noise) {
  const std::vector<TailSums> bins = occupied(all);
  TailSums total{};
  for (const TailSums& bin : bins) total.values += bin.values, total.squares += bin.squares;
  if (total.values == 0) return 0;
  double scale = noise.scale = std::max({total.squares / total.values, least, kTiny});
  double best = total.squares / scale + total.values * std::log(scale);
  for (const double freedom : {30.0, 15.0, 8.0, 5.0, 3.0, 2.0}) {
    const auto deviance = [&](double log_scale) {
      const double width = freedom * std::exp(log_scale);
      double sum = total.values * log_scale;
      for (const TailSums& bin : bins)
        sum += (freedom * bin.count + bin.values) * std::log1p(bin.squares / bin.count / width);
      return sum;
    };
    // The deviance is convex in the logarithm of the scale, which falls as the tails grow.
    constexpr double kLogRange = 40;
    const double top = std::log(scale) + 1;
    scale = std::exp(minimiser(std::max(top - kLogRange, std::log(std::max(least, kTiny))), top, deviance));
    double value = deviance(std::log(scale)) + total.values * std::log(freedom / 2) + cost;
    for (std::size_t r = 1; r < by_values.size(); ++r) {
      if (by_values[r] > 0)
        value +=
            2 * by_values[r] * (log_gamma(freedom / 2) - log_gamma((freedom + static_cast<double>(r)) / 2));
    }
    if (value < best) best = value, noise.freedom = freedom, noise.scale = scale;
  }
  return best;
}

}  // namespace pairfuse
