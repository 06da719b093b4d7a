#pragma once

#include <vector>

#include "select/mixture/objective.hpp"

namespace pairfuse::mixture {

/// Differences below this share are rounding, and must not decide anything.
inline constexpr double kRounding = 1e-7;

/// How the scores of some units scatter about their mean, against the information that they hold. Where they
/// scatter more than it explains, a split or a unit effect may gain. All calls are collective.
class Scatter {
 public:
  struct Direction {
    std::vector<double> move;  ///< Of a centre: one standard error of an average unit's estimate.
    double variance = 0;  ///< Of the units' estimates along it, in those errors: about 1 if all are alike.
  };

  /// `listed` are places in `units`, and `block` is the information's for them.
  Scatter(const Data& data, const Units& units, const Assignment& assignment,
          const std::vector<Local>& listed, std::size_t block);
  /// Of all units.
  Scatter(const Data& data, const Units& units, const Assignment& assignment);

  /// Of the scores' parts along a move. Along a loading, those are the units' predicted effects.
  struct Moments {
    double variance = 0;
    double kurtosis = 0;                 ///< Less a normal's.
    std::vector<double> kurtosis_slope;  ///< In the move.
  };
  [[nodiscard]] Moments moments(const std::vector<double>& move) const;

  [[nodiscard]] Direction widest() const;
  [[nodiscard]] Direction along_coefficient(std::size_t a) const;
  /// Takes out of the scores all that goes with their part along this move.
  void remove(const std::vector<double>& move);

  /// Two sets of units: the share of the second, and for each the move that takes the centre to it.
  struct Halves {
    double share = 0;
    std::vector<double> first;
    std::vector<double> second;
  };
  /// The two sides of the widest direction and, if some unit lies further out than chance would put it, those
  /// around it against the rest. The first cut is left out if its spread promises less than `least_gain`.
  [[nodiscard]] std::vector<Halves> cuts(double least_gain) const;

 private:
  [[nodiscard]] std::vector<double> squared_lengths() const;
  /// The weighted mean of the scores, each times its factor.
  [[nodiscard]] std::vector<double> mean_of(const std::vector<double>& factors) const;
  [[nodiscard]] std::vector<double> projections(const std::vector<double>& move) const;
  [[nodiscard]] double mean_square(const std::vector<double>& values) const;
  void add_cut(const std::vector<double>& move, double threshold, std::vector<Halves>& cuts) const;

  const Communicator& comm_;
  const Information& information_;
  std::size_t block_;
  Matrix scores_;
  std::vector<double> weights_;  // They add up to 1 over all ranks.
  double total_ = 0;
};

}  // namespace pairfuse::mixture
