#include "pairfuse/simulation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/buffer.hpp"
#include "base/names.hpp"
#include "base/random.hpp"
#include "base/vectors.hpp"
#include "model/correlation.hpp"
#include "model/exponential.hpp"
#include "model/registry.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

/// The coefficient of a panel's shared covariate.
constexpr double kSharedEffect = 0.5;
/// In the huber design, this share of the rows has this many times the noise.
constexpr double kOutlierShare = 0.1;
constexpr double kOutlierScale = 10;
/// In the cox design, the hazard of censoring over that of an event at η = 0.
constexpr double kCensoring = 0.25;

struct Recipe {
  std::string_view name;
  std::string_view model;
  Global rows;  // For counts, the mean number of events.
  Global dimensions;
  double separation;
};

constexpr std::array kRecipes{Recipe{"points", "means", 1, 2, 8},
                              Recipe{"grid", "means", 1, 3, 4},
                              Recipe{"counts", "multinomial", 200, 5, 1.5},
                              Recipe{"gaussian", "gaussian", 20, 2, 2},
                              Recipe{"binary", "binomial", 20, 2, 3},
                              Recipe{"poisson", "poisson", 20, 2, 1.2},
                              Recipe{"negbin", "negbin", 20, 2, 1.5},
                              Recipe{"huber", "huber", 20, 2, 2},
                              Recipe{"cox", "cox", 20, 2, 2}};

/// Group centres round a circle, in a plane that leans on every axis, neighbours `separation` apart.
Matrix true_coefficients(std::size_t groups, std::size_t p, double separation) {
  Matrix centres(groups, p);
  const auto count = static_cast<double>(groups);
  for (std::size_t group = 0; groups > 1 && group < groups; ++group) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(group) / count + 1;
    const double radius = separation / (2 * std::sin(std::numbers::pi / count));
    for (std::size_t k = 0; k < p; ++k) {
      const std::size_t axes_alike = k % 2 == 0 ? (p + 1) / 2 : p / 2;
      centres[group][k] =
          p == 1 ? separation * (static_cast<double>(group) - (count - 1) / 2)
                 : radius * (k % 2 == 0 ? std::cos(angle) : std::sin(angle)) / std::sqrt(axes_alike);
    }
  }
  return centres;
}

double normal_probability(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

double poisson_quantile(double probability, double mean) {
  // The sum starts where the terms below are negligible.
  double count = std::max(0.0, std::floor(mean - 10 * std::sqrt(mean)));
  double term = std::exp(count * std::log(mean) - mean - log_factorial(count));
  for (double sum = term; sum < probability && (term > 1e-17 || count < mean); sum += term)
    term *= mean / ++count;
  return count;
}

class Simulator {
 public:
  explicit Simulator(const Simulation& simulation)
      : simulation_(simulation),
        recipe_(find_named(kRecipes, "the design", simulation.design)),
        rows_(simulation.rows.value_or(recipe_.rows)),
        p_(simulation.dimensions.value_or(recipe_.dimensions)),
        side_(static_cast<Global>(std::ceil(std::sqrt(simulation.units)))),
        serial_(WorkingCorrelation::find(simulation.correlation) == WorkingCorrelation::Kind::ar1),
        has_levels_(simulation.intercept == "unit" || recipe_.model == "cox") {
    const double separation = simulation.separation.value_or(recipe_.separation);
    const auto require = [](bool holds, const char* message) {
      if (!holds) throw InputError(message);
    };
    require(simulation.units >= 1, "--units must be 1 or more");
    require(simulation.groups >= 1 && simulation.groups <= 1000, "--groups must be from 1 to 1000");
    require(rows_ >= 1 && rows_ <= 100000, "--rows must be from 1 to 100000");
    require(p_ >= 1 && p_ < kMostRegressionTerms, "--dimensions must be from 1 to 999");
    require(separation >= 0 && separation <= 1e6, "--separation must be from 0 to 1e6");
    require(simulation.correlation_value >= 0 && simulation.correlation_value < 1,
            "--correlation-value must be from 0 up to 1");
    require(simulation.intercept == "varying" || simulation.intercept == "unit",
            "--intercept must be varying or unit");
    const ModelType& type = find_model(recipe_.model);
    require(!has_levels_ || type.takes_unit_intercepts || type.has_free_level,
            "--intercept unit applies only to the designs gaussian, binary and poisson");
    out_.coefficients = true_coefficients(simulation.groups, p_, separation);
    require(!type.has_log_link || std::ranges::max(out_.coefficients.values()) < 4,
            "these rates would overflow; lower --separation or --groups");
    out_.model = recipe_.model;
  }

  Simulated run(Global first, std::size_t count) && {
    Problem& problem = out_.problem;
    const bool panel = recipe_.model != "means" && recipe_.model != "multinomial";
    const std::size_t each = recipe_.model == "multinomial" ? 1 : rows_;
    problem.rows.y = Matrix(count * each, panel ? 1 : p_ + (recipe_.model == "multinomial" ? 1 : 0));
    problem.rows.x = Matrix(count * each, panel ? slopes() : 0);
    problem.rows.z = Matrix(count * each, panel ? 1 : 0);
    for (std::size_t unit = 0; each > 1 && unit <= count; ++unit) problem.rows.starts.push_back(unit * each);
    for (std::size_t row = 0; each > 1 && row < count * each; ++row)
      problem.rows.time.push_back(static_cast<double>(row % each));
    if (recipe_.name == "grid") problem.edges.emplace();
    for (std::size_t k = 0; k < count; ++k) add_unit(first + static_cast<Global>(k), k * each, panel);
    return std::move(out_);
  }

 private:
  [[nodiscard]] std::size_t slopes() const { return has_levels_ ? p_ : p_ - 1; }

  void add_unit(Global unit, std::size_t first_row, bool panel) {
    Random random(simulation_.seed, unit);
    const Global group =
        recipe_.name == "grid" ? add_pixel(unit) : static_cast<Global>(random.below(simulation_.groups));
    out_.truth.push_back(group);
    const double* beta = out_.coefficients[group];
    if (panel) return add_panel(random, beta, first_row);
    if (recipe_.model == "multinomial") return add_counts(random, beta, first_row);
    for (std::size_t k = 0; k < rows_ * p_; ++k)
      out_.problem.rows.y[first_row][k] = beta[k % p_] + random.normal();
  }

  /// Adds a pixel's edges and returns its region. The regions are equal wedges round the image's centre.
  Global add_pixel(Global unit) {
    const Global row = unit / side_;
    const Global column = unit % side_;
    if (column + 1 < side_ && unit + 1 < simulation_.units)
      out_.problem.edges.value().push_back({unit, unit + 1, 1});
    if (unit + side_ < simulation_.units) out_.problem.edges.value().push_back({unit, unit + side_, 1});
    const double middle = (static_cast<double>(side_) - 1) / 2 + 0.01;
    const double turn = std::atan2(static_cast<double>(row) - middle, static_cast<double>(column) - middle) /
                            (2 * std::numbers::pi) +
                        0.5;
    return static_cast<Global>(turn * simulation_.groups) % simulation_.groups;
  }

  /// The last category is the reference.
  void add_counts(Random& random, const double* beta, std::size_t row) {
    std::vector<double> shares(beta, beta + p_);
    shares.push_back(0);
    log_sum_exp(shares);
    const double events = static_cast<double>(rows_) * (0.5 + random.uniform());
    for (std::size_t k = 0; k <= p_; ++k)
      out_.problem.rows.y[row][k] = poisson_quantile(random.uniform(), events * shares[k]);
  }

  /// Rows are tied together by a Gaussian copula, which leaves each row's own law as the model has it.
  void add_panel(Random& random, const double* beta, std::size_t first_row) {
    Rows& rows = out_.problem.rows;
    const double r = simulation_.correlation_value;
    const double carried = serial_ ? r : std::sqrt(r);
    double memory = random.normal();
    // A free level has a correlation of 0.45 with each covariate. A baseline also has a shape.
    const double level = has_levels_ ? random.normal() : beta[0];
    const double centre = has_levels_ ? level / 2 : 0;
    const double shape = recipe_.model == "cox" ? 0.5 + 1.5 * random.uniform() : 1;
    for (std::size_t row = first_row; row < first_row + rows_; ++row) {
      const double noise = carried * memory + std::sqrt(1 - carried * carried) * random.normal();
      if (serial_) memory = noise;
      for (std::size_t k = 0; k < slopes(); ++k) rows.x[row][k] = centre + random.normal();
      rows.z[row][0] = centre + random.normal();
      const double eta =
          level + dot(beta + p_ - slopes(), rows.x[row], slopes()) + kSharedEffect * rows.z[row][0];
      if (recipe_.model == "gaussian") {
        rows.y[row][0] = eta + noise;
      } else if (recipe_.model == "binomial") {
        rows.y[row][0] = normal_probability(-noise) < 1 / (1 + std::exp(-eta)) ? 1 : 0;
      } else if (recipe_.model == "huber") {
        rows.y[row][0] = eta + noise * (random.uniform() < kOutlierShare ? kOutlierScale : 1);
      } else if (recipe_.model == "cox") {
        const double event = -std::log(normal_probability(noise)) * std::exp(-std::clamp(eta, -100.0, 100.0));
        const double censoring = -std::log(random.uniform()) / kCensoring * std::exp(-level);
        rows.y[row][0] = std::pow(std::min(event, censoring), 1 / shape);
        rows.status.push_back(event <= censoring ? 1 : 0);
      } else {
        // The mean of two exponentials is a gamma factor, for a dispersion of ½.
        const double factor =
            recipe_.model == "negbin" ? -std::log(random.uniform() * random.uniform()) / 2 : 1;
        rows.y[row][0] = poisson_quantile(normal_probability(noise), factor * std::exp(std::min(eta, 20.0)));
      }
    }
  }

  const Simulation& simulation_;
  const Recipe& recipe_;
  std::size_t rows_;
  std::size_t p_;
  Global side_;
  bool serial_;
  bool has_levels_;  // Each unit has its own, and all coefficients are slopes.
  Simulated out_;
};

}  // namespace

Simulated simulate(const Simulation& simulation, Global first, std::size_t count) {
  return Simulator(simulation).run(first, count);
}

}  // namespace pairfuse
