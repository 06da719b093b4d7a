#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/parts.hpp"
#include "report/plot.hpp"

namespace pairfuse::report {
namespace {

/// A value per fit; NaN where there is none.
template <class Value>
std::vector<double> per_fit(const Result& result, Value value) {
  std::vector<double> values;
  values.reserve(result.fits.size());
  for (const Fit& fit : result.fits) values.push_back(static_cast<double>(std::invoke(value, fit)));
  return values;
}

std::vector<double> with(std::vector<double> values, std::optional<double> more) {
  if (more) values.push_back(*more);
  return values;
}

Plot against_lambda(const Result& result, Axis y, Size size = kHalfPage) {
  return {Axis::logarithmic("λ", per_fit(result, &Fit::lambda)), std::move(y), size};
}

/// A line through the fits' values, with the fits that did not converge in red.
Plot curve(const Result& result, Axis y, const std::vector<double>& values) {
  Plot plot = against_lambda(result, std::move(y));
  std::vector<Spot> spots;
  std::vector<Spot> stopped;
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (std::isnan(values[k])) continue;
    spots.push_back({result.fits[k].lambda, values[k]});
    if (result.fits[k].status != Status::converged) stopped.push_back(spots.back());
  }
  if (spots.size() > 1) plot.line(spots, colour(0));
  plot.dots(spots, colour(0));
  plot.dots(stopped, kAlert, 8);
  return plot;
}

std::string stopped_key(const Result& result) {
  const bool any = std::ranges::count(result.fits, Status::converged, &Fit::status) < std::ssize(result.fits);
  return any ? ' ' + swatch(kAlert, "did not converge") : "";
}

/// A partition that a search found belongs to no λ.
void mark_reported(Plot& plot, const Result& result) {
  if (!result.selected.fit) return;
  const double lambda = result.fits[*result.selected.fit].lambda;
  plot.mark_x(lambda, "reported: λ = " + rounded(lambda));
}

/// Left out where another criterion decided, so that it is not taken for that one.
std::string criterion(const Digest& digest) {
  const Result& result = digest.result;
  if (!result.selected.evidence.candidates.empty()) return "";
  const Options& options = digest.options;
  const bool is_modified = options.select == "mbic";
  const std::string name = is_modified ? "modified BIC" : "BIC";
  const std::vector<double> scores = per_fit(
      result, [&](const Fit& fit) { return (is_modified ? fit.mbic : fit.bic).value_or(std::nan("")); });
  const auto unscored = std::ranges::count_if(scores, [](double score) { return std::isnan(score); });
  if (unscored == std::ssize(scores)) return "";
  const std::optional<double> refit = is_modified ? std::nullopt : result.selected.bic;
  Plot plot = curve(result, Axis::linear(name, with(scores, refit)), scores);
  if (refit) plot.mark_y(*refit, "reported: " + rounded(*refit));
  mark_reported(plot, result);
  std::string caption = "Lower is better.";
  if (unscored > 0) caption += " Fits with too many clusters have no score.";
  return figure("path-scores", name + " of each fit", plot.svg(name + " against λ"),
                caption + stopped_key(result));
}

}  // namespace

std::string path_scores(const Digest& digest) {
  const Result& result = digest.result;
  if (result.fits.empty()) return "";
  const auto reported = static_cast<double>(digest.clusters.count);
  const std::vector<double> counts = per_fit(result, [](const Fit& fit) { return fit.estimate.clusters; });
  const std::vector<double> all = with(counts, reported);
  const double most = std::ranges::max(all);
  Plot plot = curve(
      result, most < 20 ? Axis::from_zero("clusters", most) : Axis::logarithmic("clusters", all), counts);
  plot.mark_y(reported, "reported: " + grouped(digest.clusters.count));
  mark_reported(plot, result);
  const bool was_searched = !result.selected.fit && !result.selected.is_given;
  return criterion(digest) +
         figure("counts", "The number of clusters", plot.svg("The number of clusters against λ"),
                fmt::format("A larger λ fuses more units, along a graph of {} in {}.{}{}",
                            counted(result.edges, "edge"), counted(result.components, "component"),
                            was_searched
                                ? " The reported clusters come from a search, and need not be those of any λ."
                                : "",
                            stopped_key(result)));
}

std::string coefficient_paths(const Digest& digest) {
  const Paths& paths = digest.paths;
  const Result& result = digest.result;
  if (paths.lambdas.empty()) return "";
  std::string plots;
  for (std::size_t k = 0; k < paths.terms.size(); ++k) {
    // A path that runs far beyond the finite estimates, toward infinity, is left to end at the frame.
    std::vector<double> values;
    values.reserve(paths.units.size());
    for (const std::size_t unit : paths.units)
      values.push_back(result.sample.estimates[unit][paths.terms[k]]);
    const Axis finite = Axis::linear("", values);
    const double slack = finite.high - finite.low;
    for (const Matrix& estimate : paths.estimates) {
      for (std::size_t unit = 0; unit < estimate.rows(); ++unit) {
        if (estimate[unit][k] > finite.low - slack && estimate[unit][k] < finite.high + slack)
          values.push_back(estimate[unit][k]);
      }
    }
    const std::string name = label(result.terms[paths.terms[k]], 32);
    Plot plot = against_lambda(result, Axis::linear(name, values),
                               paths.terms.size() < 3 ? kHalfPage : Size{kThirdOfPage, 260});
    for (std::size_t unit = paths.units.size(); unit-- > 0;) {
      std::vector<Spot> spots;
      spots.reserve(paths.lambdas.size());
      for (std::size_t fit = 0; fit < paths.lambdas.size(); ++fit)
        spots.push_back({paths.lambdas[fit], paths.estimates[fit][unit][k]});
      plot.line(spots, colour(digest.positions[paths.units[unit]]), 1.2, 0.7);
    }
    mark_reported(plot, result);
    plots += plot.svg("The paths of " + name);
  }
  return figure("paths", "Coefficient paths", plots,
                fmt::format("{}A line is the penalised estimate of one of {}; lines join where units fuse.",
                            digest.clusters.legend(), counted(std::ssize(paths.units), "unit")),
                true);
}

std::string convergence(const Digest& digest) {
  const Result& result = digest.result;
  if (result.fits.empty()) return "";
  constexpr double kLeastGapDrawn = 1e-16;
  const bool stops_on_gap = digest.options.method == "multilevel";
  const std::vector<double> gaps =
      per_fit(result, [&](const Fit& fit) { return std::max(fit.gap, kLeastGapDrawn); });
  Plot errors = curve(result, Axis::logarithmic("relative gap", with(gaps, digest.options.tol)), gaps);
  if (stops_on_gap) errors.mark_y(digest.options.tol, "tolerance");
  const std::vector<double> iterations = per_fit(result, &Fit::iterations);
  const Plot work = curve(result, Axis::from_zero("iterations", std::ranges::max(iterations)), iterations);

  std::vector<Cells> rows{{"λ", "Clusters", "Objective", "Gap", "Kind", "Iterations", "Status"}};
  for (const Fit& fit : result.fits) {
    rows.push_back({rounded(fit.lambda), grouped(fit.estimate.clusters), fmt::format("{:.8g}", fit.objective),
                    rounded(fit.gap), std::string(name(fit.gap_kind)), grouped(fit.iterations),
                    std::string(name(fit.status))});
  }
  const Global proven = std::ranges::count(result.fits, GapKind::duality, &Fit::gap_kind);
  const std::string meaning =
      proven == std::ssize(gaps) ? "a proven bound on the relative error"
      : proven == 0
          ? "an estimate of the relative error, from the KKT conditions"
          : fmt::format(
                "a proven bound on the relative error in {} of the fits, and an estimate in the others",
                proven);
  return figure(
             "gaps", "Distance from the optimum", errors.svg("The relative gap against λ"),
             fmt::format("The gap is {}. It is about the penalised objective at each λ, and says nothing of "
                         "whether the reported clusters are right.{}{}",
                         meaning, stops_on_gap ? "" : " This method stops on its residuals, not on the gap.",
                         stopped_key(result))) +
         figure("iterations", "Iterations", work.svg("Iterations against λ"),
                fmt::format("Of the {} method.{}", escaped(digest.options.method), stopped_key(result))) +
         folded_away("All fits as a table", table(rows));
}

}  // namespace pairfuse::report
