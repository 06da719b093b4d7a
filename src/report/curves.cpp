#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "report/collect.hpp"
#include "report/parts.hpp"
#include "report/plot.hpp"

namespace pairfuse::report {
namespace {

constexpr std::size_t kMostPlots = 4;
constexpr std::size_t kMostDots = 1500;

/// What a plot has along its x axis, with a value per sampled row.
struct Abscissa {
  Axis axis;
  std::vector<double> values;
  /// For a covariate, along which a curve holds the others fixed. Otherwise it joins means of the fitted
  /// values.
  std::optional<std::size_t> term = std::nullopt;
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
  Cells levels{"(base)"};
  std::vector<double> values(x.rows());
  for (std::size_t term = first; term < terms.size() && terms[term].starts_with(prefix); ++term) {
    for (std::size_t row = 0; row < x.rows(); ++row)
      values[row] += std::round(x[row][term]) * static_cast<double>(levels.size());
    levels.push_back(label(terms[term].substr(prefix.size()), 12));
  }
  return {Axis::slots(label(prefix.substr(0, prefix.size() - 1)), levels), values};
}

std::vector<Abscissa> abscissas(const Digest& digest) {
  const Rows& rows = digest.result.sample.rows;
  const std::vector<std::string>& terms = digest.result.terms;
  std::vector<Abscissa> chosen;
  std::set<std::string> factors;
  bool has_trend = false;
  for (std::size_t term = 0; term < terms.size() && chosen.size() < kMostPlots; ++term) {
    if (terms[term] == "intercept") continue;
    const std::vector<double> values = column_values(rows.x, term);
    const std::size_t equals = terms[term].find('=');
    const auto is_dummy = [](double value) { return std::abs(value * (1 - value)) < 1e-9; };
    if (follows_from(rows.time, values)) {
      has_trend = true;
    } else if (equals == std::string::npos || !std::ranges::all_of(values, is_dummy)) {
      chosen.push_back({Axis::linear(label(terms[term]), values), values, term});
    } else if (const std::string prefix = terms[term].substr(0, equals + 1); factors.insert(prefix).second) {
      chosen.push_back(levels_of(digest, term, prefix));
    }
  }
  if (has_trend || (chosen.empty() && !rows.time.empty()))
    chosen.insert(chosen.begin(), {time_axis(digest.facts, rows.time), rows.time});
  chosen.resize(std::min(chosen.size(), kMostPlots));
  return chosen;
}

/// The weighted means of x and y in at most `most` runs of the rows, which are in the order of x. Equal x
/// stay together.
std::vector<Spot> binned_means(const FittedRows& rows, const std::vector<std::size_t>& members,
                               const std::vector<double>& x, const Matrix& y, std::size_t most) {
  std::set<double> distinct;
  for (std::size_t k = 0; k < members.size() && distinct.size() <= most; ++k) distinct.insert(x[members[k]]);
  const std::size_t least = distinct.size() <= most ? 1 : members.size() / most;
  std::vector<Spot> means;
  for (std::size_t first = 0, end = 0; first < members.size(); first = end) {
    end = members.size() - first < 2 * least ? members.size() : first + least;
    while (end < members.size() && x[members[end]] == x[members[end - 1]]) ++end;
    Spot sum;
    double weight = 0;
    for (std::size_t k = first; k < end; ++k) {
      weight += rows.weights[members[k]];
      sum.x += rows.weights[members[k]] * x[members[k]];
      sum.y += rows.weights[members[k]] * y[members[k]][0];
    }
    means.push_back({sum.x / weight, sum.y / weight});
  }
  return means;
}

/// The mean fitted value of some of a cluster's rows, if the covariate were set to each value in its range.
std::vector<Spot> partial_curve(const Digest& digest, std::size_t cluster,
                                const std::vector<std::size_t>& members, const std::vector<double>& x,
                                std::size_t term) {
  constexpr int kSteps = 30;
  constexpr std::size_t kMostAveraged = 500;
  const std::vector<std::size_t> averaged = spaced(members.size(), kMostAveraged);
  const double slope = digest.clusters.coefficients[cluster][term];
  std::vector<Spot> curve;
  for (int step = 0; step <= kSteps; ++step) {
    Spot spot{std::lerp(x[members.front()], x[members.back()], static_cast<double>(step) / kSteps), 0};
    for (const std::size_t k : averaged) {
      spot.y += digest.model.mean(digest.rows.predictors[members[k]] + slope * (spot.x - x[members[k]])) /
                static_cast<double>(averaged.size());
    }
    curve.push_back(spot);
  }
  return curve;
}

std::string curve_plot(const Digest& digest, const Abscissa& x, bool shows_means, Size size) {
  constexpr std::size_t kMostMeans = 12;
  constexpr std::size_t kMostVertices = 100;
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
    if (shows_means) dots[k] = binned_means(rows, members[k], x.values, rows.observed, kMostMeans);
    lines[k] = x.term ? partial_curve(digest, k, members[k], x.values, *x.term)
                      : binned_means(rows, members[k], x.values, rows.fitted, kMostVertices);
  }
  std::vector<double> extent;
  for (const auto* groups : {&dots, &lines}) {
    for (const std::vector<Spot>& spots : *groups)
      std::ranges::transform(spots, std::back_inserter(extent), &Spot::y);
  }
  Plot plot(x.axis, Axis::linear(rows.response_title(digest), extent), size);
  const bool are_few = shows_means || rows.size() < kMostDots / 3;
  plot.dots(dots[clusters], kGrey, 3.5, 0.4);
  for (std::size_t k = 0; k < clusters; ++k)
    plot.dots(dots[k], colour(k), are_few ? 5.5 : 3.5, are_few ? 0.65 : 0.45);
  for (std::size_t k = 0; k < clusters; ++k) {
    if (!lines[k].empty()) plot.lines({lines[k]}, colour(k), 2.5);
  }
  return plot.svg("Fitted curves against " + x.axis.title);
}

}  // namespace

std::string curves(const Digest& digest) {
  const FittedRows& rows = digest.rows;
  if (rows.predictors.empty()) return "";
  const std::vector<Abscissa> axes = abscissas(digest);
  // A chain has its own figure against time.
  if (axes.empty() || !rows.along_chain.empty()) return "";
  const bool is_binary =
      std::ranges::all_of(rows.observed.values(), [](double y) { return y == 0 || y == 1; });
  std::string plots;
  for (const Abscissa& x : axes)
    plots += curve_plot(digest, x, is_binary, axes.size() == 1 ? Size{kPageWidth, 360} : kHalfPage);
  std::string caption = is_binary ? "A dot is the mean outcome of a cluster's rows near that place."
                        : rows.size() > kMostDots
                            ? fmt::format("A dot is one of a sample of {} rows.", grouped(kMostDots))
                            : "A dot is a row of the data.";
  const auto covariates = std::ranges::count_if(axes, [](const Abscissa& x) { return x.term.has_value(); });
  if (covariates < std::ssize(axes))
    caption += " Against time or levels, a line joins the means of a cluster's fitted values.";
  if (covariates > 0)
    caption +=
        " Against a covariate, a line is a cluster's fit as that one changes, averaged over the others.";
  return figure("curves", "Fitted curves over the data", plots, digest.clusters.legend() + caption, true);
}

}  // namespace pairfuse::report
