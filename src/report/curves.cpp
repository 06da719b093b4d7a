#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/buckets.hpp"
#include "report/collect.hpp"
#include "report/parts.hpp"
#include "report/plot.hpp"

namespace pairfuse::report {
namespace {

constexpr std::size_t kMostPlots = 4;
constexpr std::size_t kMostDots = 1500;
constexpr std::size_t kMostMeans = 12;
constexpr std::size_t kLongestLevel = 12;
/// A ratio of events in fewer rows is mostly noise.
constexpr std::size_t kLeastRowsPerHazard = 20;

bool has_few_values(const std::vector<double>& values) {
  std::set<double> distinct;
  for (std::size_t k = 0; k < values.size() && distinct.size() <= kMostMeans; ++k) distinct.insert(values[k]);
  return distinct.size() <= kMostMeans && 2 * distinct.size() < values.size();
}

/// What a plot has along its x axis, with a value per sampled row.
struct Abscissa {
  Axis axis;
  std::vector<double> values;
  /// The terms that change along it, numbered over the varying and then the shared ones.
  std::vector<std::size_t> terms;
};

/// True if the rows at one time have one value, as a trend, its square and a period's dummy do.
bool follows_from(const std::vector<double>& times, const std::vector<double>& values) {
  std::map<double, double> at_time;
  for (std::size_t row = 0; row < times.size(); ++row) {
    if (at_time.try_emplace(times[row], values[row]).first->second != values[row]) return false;
  }
  return at_time.size() < times.size();
}

/// The dummies `column=level` from `first` on, as one axis.
Abscissa levels_of(const Digest& digest, std::size_t first, const std::string& prefix) {
  const Matrix& x = digest.result.sample.rows.x;
  const std::vector<std::string>& terms = digest.result.terms;
  const std::vector<std::string>& bases = digest.facts.base_levels;
  const auto base =
      std::ranges::find_if(bases, [&](const std::string& name) { return name.starts_with(prefix); });
  Cells levels{base == bases.end() ? "(base)" : label(base->substr(prefix.size()), kLongestLevel)};
  std::vector<std::size_t> dummies;
  std::vector<double> values(x.rows());
  for (std::size_t term = first; term < terms.size() && terms[term].starts_with(prefix); ++term) {
    for (std::size_t row = 0; row < x.rows(); ++row)
      values[row] += std::round(x[row][term]) * static_cast<double>(levels.size());
    dummies.push_back(term);
    levels.push_back(label(terms[term].substr(prefix.size()), kLongestLevel));
  }
  return {Axis::slots(label(prefix.substr(0, prefix.size() - 1)), levels), values, dummies};
}

std::vector<Abscissa> abscissas(const Digest& digest) {
  const Rows& rows = digest.result.sample.rows;
  const std::vector<std::string>& terms = digest.result.terms;
  std::vector<Abscissa> chosen;
  std::set<std::string> factors;
  std::vector<std::size_t> trend;
  for (std::size_t term = 0; term < terms.size(); ++term) {
    if (terms[term] == "intercept") continue;
    const std::vector<double> values = column_values(rows.x, term);
    const std::size_t equals = terms[term].find('=');
    const auto is_dummy = [](double value) { return std::abs(value * (1 - value)) < 1e-9; };
    if (follows_from(rows.time, values)) {
      trend.push_back(term);
    } else if (equals == std::string::npos || !std::ranges::all_of(values, is_dummy)) {
      chosen.push_back({Axis::linear(label(terms[term]), values), values, {term}});
    } else if (const std::string prefix = terms[term].substr(0, equals + 1); factors.insert(prefix).second) {
      chosen.push_back(levels_of(digest, term, prefix));
    }
  }
  if (!trend.empty() || (chosen.empty() && !rows.time.empty())) {
    for (std::size_t term = 0; term < rows.z.columns(); ++term) {
      if (follows_from(rows.time, column_values(rows.z, term))) trend.push_back(terms.size() + term);
    }
    chosen.insert(chosen.begin(), {time_axis(digest.facts, rows.time), rows.time, trend});
  }
  chosen.resize(std::min(chosen.size(), kMostPlots));
  return chosen;
}

/// The part of a row's η that changes along the axis.
double effect_of(const Digest& digest, std::size_t cluster, const Abscissa& x, std::size_t row) {
  const Rows& rows = digest.result.sample.rows;
  const std::size_t p = rows.x.columns();
  double sum = 0;
  for (const std::size_t term : x.terms) {
    sum += term < p ? digest.clusters.coefficients[cluster][term] * rows.x[row][term]
                    : digest.result.selected.estimate.shared[term - p] * rows.z[row][term - p];
  }
  return sum;
}

/// A cluster's fit if its rows were all moved to the place of the given row along the axis.
using Curve = std::function<double(std::size_t row)>;

/// The mean fitted value of the cluster's rows, or their hazard against that at the mean effect.
Curve curve_of(const Digest& digest, std::size_t cluster, const std::vector<std::size_t>& members,
               const Abscissa& x) {
  constexpr std::size_t kMostAveraged = 200;
  const auto effect = [&digest, cluster, &x](std::size_t row) { return effect_of(digest, cluster, x, row); };
  if (digest.rows.are_hazards) {
    double mean = 0;
    for (const std::size_t row : members) mean += effect(row) / static_cast<double>(members.size());
    return [effect, mean](std::size_t row) { return std::exp(effect(row) - mean); };
  }
  std::vector<double> rest;
  for (const std::size_t k : spaced(members.size(), kMostAveraged))
    rest.push_back(digest.rows.predictors[members[k]] - effect(members[k]));
  return [&digest, effect, rest](std::size_t row) {
    const double here = effect(row);
    double sum = 0;
    for (const double others : rest) sum += digest.model.mean(others + here);
    return sum / static_cast<double>(rest.size());
  };
}

/// `members` are in the order of x, here and below.
std::vector<Spot> line_along(const Curve& curve, const std::vector<std::size_t>& members,
                             const std::vector<double>& x) {
  constexpr double kSteps = 100;
  const double step = (x[members.back()] - x[members.front()]) / kSteps;
  std::vector<Spot> line;
  for (const std::size_t row : members) {
    if (line.empty() || x[row] > line.back().x + step) line.push_back({x[row], curve(row)});
  }
  return line;
}

/// The weighted means of x and of the outcome in a few runs of the rows. Equal x stay together. For hazards,
/// the outcome is the events over those that would be expected if the curve were level.
std::vector<Spot> binned_means(const FittedRows& rows, const Curve& curve,
                               const std::vector<std::size_t>& members, const std::vector<double>& x) {
  const std::size_t least =
      has_few_values(take_rows(x, members))
          ? 1
          : std::max(members.size() / kMostMeans, rows.are_hazards ? kLeastRowsPerHazard : 1);
  std::vector<Spot> means;
  for (std::size_t first = 0, end = 0; first < members.size(); first = end) {
    end = members.size() - first < 2 * least ? members.size() : first + least;
    while (end < members.size() && x[members[end]] == x[members[end - 1]]) ++end;
    Spot sum;
    double total = 0;
    for (const std::size_t row : std::span(members).subspan(first, end - first)) {
      const double weight = rows.weights[row] / (rows.are_hazards ? curve(row) : 1);
      total += weight;
      sum.x += weight * x[row];
      sum.y += rows.weights[row] * rows.observed[row][0];
    }
    if (total > 0 && std::isfinite(total)) means.push_back({sum.x / total, sum.y / total});
  }
  return means;
}

std::string curve_plot(const Digest& digest, const Abscissa& x, bool shows_means, Size size) {
  const FittedRows& rows = digest.rows;
  const std::size_t clusters = std::min(digest.clusters.shown(), kColours);
  std::vector<std::vector<std::size_t>> members(clusters + 1);
  std::vector<std::vector<Spot>> dots(clusters + 1);
  std::vector<std::vector<Spot>> lines(clusters);
  const auto position = [&](std::size_t row) {
    return std::min(digest.clusters.position(rows.labels[row]), clusters);
  };
  for (std::size_t row = 0; row < rows.size(); ++row) members[position(row)].push_back(row);
  for (const std::size_t row : spaced(rows.size(), shows_means ? 0 : kMostDots))
    dots[position(row)].push_back({x.values[row], rows.observed[row][0]});
  for (std::size_t k = 0; k < clusters; ++k) {
    if (members[k].empty()) continue;
    std::ranges::stable_sort(members[k], {}, [&](std::size_t row) { return x.values[row]; });
    const Curve curve = curve_of(digest, k, members[k], x);
    if (shows_means) dots[k] = binned_means(rows, curve, members[k], x.values);
    lines[k] = line_along(curve, members[k], x.values);
  }
  std::vector<double> extent;
  for (const auto* groups : {&dots, &lines}) {
    for (const std::vector<Spot>& spots : *groups)
      std::ranges::transform(spots, std::back_inserter(extent), &Spot::y);
  }
  // A stretch without events has no place on a logarithmic axis, and is drawn at its foot.
  if (rows.are_hazards) std::erase(extent, 0.0);
  Plot plot(x.axis,
            (rows.are_hazards ? Axis::logarithmic : Axis::linear)(rows.response_title(digest), extent), size);
  const bool are_few = shows_means || rows.size() < kMostDots / 3;
  plot.dots(dots[clusters], kGrey, 3.5, 0.4);
  for (std::size_t k = 0; k < clusters; ++k)
    plot.dots(dots[k], colour(k), are_few ? 5.5 : 3.5, are_few ? 0.65 : 0.45);
  for (std::size_t k = 0; k < clusters; ++k) {
    if (!lines[k].empty()) plot.lines({lines[k]}, colour(k), 2.5);
  }
  return plot.svg("Fitted curves against " + x.axis.title);
}

std::string meaning(const FittedRows& rows, bool shows_means) {
  if (rows.are_hazards) {
    return "A line is a cluster's fitted hazard, against its hazard at the covariate's mean. A dot is the "
           "number of "
           "events near that place, over the number that the units' baselines and the other covariates would "
           "give.";
  }
  const std::string dots = shows_means ? "A dot is the mean outcome of a cluster's rows near that place."
                           : rows.size() > kMostDots
                               ? fmt::format("A dot is one of a sample of {} rows.", grouped(kMostDots))
                               : "A dot is a row of the data.";
  return dots + " A line is a cluster's fit along that axis, averaged over the other covariates.";
}

}  // namespace

std::string curves(const Digest& digest) {
  const FittedRows& rows = digest.rows;
  if (rows.predictors.empty()) return "";
  const std::vector<Abscissa> axes = abscissas(digest);
  // A chain has its own figure against time.
  if (axes.empty() || !rows.along_chain.empty()) return "";
  // Outcomes with few values, such as yes and no, would lie on top of each other.
  const bool shows_means = rows.are_hazards || has_few_values(rows.observed.values());
  std::string plots;
  for (const Abscissa& x : axes)
    plots += curve_plot(digest, x, shows_means, axes.size() == 1 ? Size{kPageWidth, 360} : kHalfPage);
  std::string caption = meaning(rows, shows_means);
  if (digest.clusters.allow_for_labels && digest.certainty && digest.certainty->doubtful > 0)
    caption +=
        " A unit's dots take its likeliest cluster, while the fits weigh it by its probabilities, so the "
        "dots can lie further apart than the lines.";
  return figure("curves", "Fitted curves over the data", plots, digest.clusters.legend() + caption, true);
}

}  // namespace pairfuse::report
