#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "select/shapes/ellipses.hpp"

namespace pairfuse {

/// Points to fit a mixture to, and the terms on which fits are compared.
struct Cloud {
  [[nodiscard]] std::size_t size() const { return points.rows(); }
  /// Fewer than three points say nothing about a cluster's spread.
  [[nodiscard]] std::size_t least_size() const { return has_known_noise ? 1 : 3; }
  [[nodiscard]] bool has_room_for(std::size_t clusters) const {
    return clusters == 1 || clusters * least_size() <= size();
  }
  /// Of the least box that holds the points.
  [[nodiscard]] double box_volume() const;
  /// What so many parameters cost. As in Hurvich and Tsai's correction, it grows as they use up the values.
  [[nodiscard]] double cost_of(double parameters) const {
    const auto values = static_cast<double>(points.values().size());
    return parameter_cost * parameters *
           (has_known_noise ? 1 : values / std::max(values - parameters - 1, 0.5));
  }

  Matrix points;
  double log_jacobian = 0;         ///< Of the map that made the points, summed over them.
  std::vector<double> inflations;  ///< Each point's variance, over that of a typical one.
  std::vector<double> floors;      ///< Per coordinate, the least variance of a cluster.
  double parameter_cost = 0;
  double overlap_cost = 0;       ///< Per unit of the memberships' entropy.
  double map_parameters = 0;     ///< Those that were fitted to make the points.
  bool has_known_noise = false;  ///< The floors are variances within units.
};

struct EllipseFit {
  Ellipses mixture;
  CovarianceForm form;
  double deviance = 0;  ///< −2 log L, in the data's units.
  double parameters = 0;
  double criterion = 0;
  std::vector<Local> labels;
  /// Per cluster: the one that it shares most points with, and that share of its own.
  std::vector<std::pair<double, Local>> overlaps;
};

/// EM from labels below `count`, of which kNoLocal ones are left out of the first step. The covariances'
/// form, the tails and the background are chosen by BIC on the way. It gives up when it will not get below
/// `to_beat`, and returns nothing if a cluster is left with no point.
std::optional<EllipseFit> fit_ellipses(const Cloud& cloud, const std::vector<Local>& labels,
                                       std::size_t count, double to_beat);

}  // namespace pairfuse
