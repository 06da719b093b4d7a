#include "select/mixture/scatter.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/matrix_rows.hpp"

namespace pairfuse::mixture {
namespace {

/// A start needs no more than the rough direction.
constexpr int kPowerSteps = 8;

std::vector<Local> all_places(const Units& units) {
  std::vector<Local> places(units.nodes.size());
  std::iota(places.begin(), places.end(), 0);
  return places;
}

}  // namespace

Scatter::Scatter(const Data& data, const Units& units, const Assignment& assignment,
                 const std::vector<Local>& listed, std::size_t block)
    : comm_(data.comm),
      information_(assignment.information),
      block_(block),
      scores_(rows_of(assignment.scores, listed)),
      weights_(take_rows(units.weights, listed)),
      total_(comm_.sum(std::reduce(weights_.begin(), weights_.end()))) {
  for (double& weight : weights_) weight /= total_;
  const std::vector<double> mean = mean_of(std::vector<double>(listed.size(), 1));
  for (std::size_t k = 0; k < listed.size(); ++k) add_scaled(scores_[k], -1, mean.data(), mean.size());
}

Scatter::Scatter(const Data& data, const Units& units, const Assignment& assignment)
    : Scatter(data, units, assignment, all_places(units), assignment.information.all()) {}

Scatter::Moments Scatter::moments(const std::vector<double>& move) const {
  std::vector<double> along = projections(move);
  const double variance = mean_square(along);
  std::vector<double> squares(along.size());
  std::ranges::transform(along, squares.begin(), [&](double value) { return value * value / variance; });
  const double fourth = mean_square(squares);
  for (std::size_t k = 0; k < along.size(); ++k) along[k] *= 4 * (squares[k] - fourth) / variance;
  return {variance, fourth - 3, mean_of(along)};
}

std::vector<double> Scatter::mean_of(const std::vector<double>& factors) const {
  std::vector<double> mean(scores_.columns());
  for (std::size_t k = 0; k < factors.size(); ++k)
    add_scaled(mean.data(), weights_[k] * factors[k], scores_[k], mean.size());
  comm_.sum(mean);
  return mean;
}

std::vector<double> Scatter::projections(const std::vector<double>& move) const {
  std::vector<double> values(scores_.rows());
  for (std::size_t k = 0; k < values.size(); ++k) values[k] = dot(scores_[k], move.data(), move.size());
  return values;
}

double Scatter::mean_square(const std::vector<double>& values) const {
  double sum = 0;
  for (std::size_t k = 0; k < values.size(); ++k) sum += weights_[k] * values[k] * values[k];
  return comm_.sum(sum);
}

std::vector<double> Scatter::squared_lengths() const {
  std::vector<double> squares(scores_.rows());
  for (std::size_t k = 0; k < squares.size(); ++k)
    squares[k] = dot(scores_[k], information_.over_mean(block_, scores_[k]).data(), scores_.columns());
  return squares;
}

Scatter::Direction Scatter::widest() const {
  // Power iteration from the direction of skew, which no order of the rows or the columns changes.
  std::vector<double> score = mean_of(squared_lengths());
  double spread = 0;
  for (std::size_t k = 0; k < scores_.rows(); ++k)
    spread += weights_[k] * dot(scores_[k], scores_[k], score.size());
  // Symmetric scores have no skew.
  if (const double size = std::sqrt(comm_.sum(spread));
      std::sqrt(dot(score.data(), score.data(), score.size())) < kRounding * size) {
    for (std::size_t a = 0; a < score.size(); ++a) score[a] = size / static_cast<double>(a + 1);
  }
  Direction direction{std::vector<double>(score.size())};
  std::vector<double> along(scores_.rows());
  for (int step = 0; step < kPowerSteps; ++step) {
    std::vector<double> move = information_.over_mean(block_, score.data());
    const double length = std::sqrt(dot(move.data(), score.data(), move.size()));
    if (!(length > 0)) break;
    for (double& entry : move) entry /= length;
    direction.move = std::move(move);
    score = mean_of(along = projections(direction.move));
  }
  direction.variance = mean_square(along);
  return direction;
}

Scatter::Direction Scatter::along_coefficient(std::size_t a) const {
  Direction direction{std::vector<double>(scores_.columns())};
  direction.move[a] = 1 / std::sqrt(information_.mean_diagonal(block_, a));
  direction.variance = mean_square(projections(direction.move));
  return direction;
}

void Scatter::remove(const std::vector<double>& move) {
  const std::vector<double> along = projections(move);
  const double variance = mean_square(along);
  const std::vector<double> covariance = mean_of(along);
  for (std::size_t k = 0; k < along.size() && variance > 0; ++k)
    add_scaled(scores_[k], -along[k] / variance, covariance.data(), covariance.size());
}

void Scatter::add_cut(const std::vector<double>& move, double threshold, std::vector<Halves>& cuts) const {
  std::vector<double> is_beyond = projections(move);
  for (double& value : is_beyond) value = value > threshold ? 1 : 0;
  const double share = mean_square(is_beyond);
  if (share == 0 || share > 1 - kRounding) return;
  const std::vector<double> pull = information_.over_mean(block_, mean_of(is_beyond).data());
  Halves& halves = cuts.emplace_back(Halves{share, pull, pull});
  for (double& entry : halves.first) entry /= share - 1;
  for (double& entry : halves.second) entry /= share;
}

std::vector<Scatter::Halves> Scatter::cuts(double least_gain) const {
  std::vector<Halves> found;
  const Direction direction = widest();
  if (!(direction.variance > kRounding)) return found;
  // The score test of a spread beyond the errors'.
  if (total_ * std::pow(std::max(direction.variance - 1, 0.0), 2) / 2 >= least_gain)
    add_cut(direction.move, kRounding * std::sqrt(direction.variance), found);

  std::vector<double> squares = squared_lengths();
  const double mean = comm_.sum(dot(squares.data(), weights_.data(), squares.size()));
  const double largest = comm_.max(squares.empty() ? 0 : std::ranges::max(squares));
  // Laurent and Massart's bound on the largest of so many χ² variables.
  const double rarity = std::log(total_) / static_cast<double>(scores_.columns());
  if (largest < mean * (1 + 2 * std::sqrt(rarity) + 2 * rarity)) return found;
  for (double& square : squares) square = square > largest * (1 - kRounding) ? 1 : 0;
  const std::vector<double> move = information_.over_mean(block_, mean_of(squares).data());
  add_cut(move, mean_square(squares) * largest / 2, found);
  return found;
}

}  // namespace pairfuse::mixture
