#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/neighbours/neighbour_index.hpp"
#include "pairfuse/matrix.hpp"

namespace pairfuse {

/// Which covariances a mixture allows.
struct CovarianceForm {
  enum class Structure { round, diagonal, full };
  enum class Sharing { common, own_size, own };

  [[nodiscard]] double parameters(std::size_t clusters, std::size_t dimensions) const;
  [[nodiscard]] std::string name() const;

  Structure structure = Structure::round;
  Sharing sharing = Sharing::common;
};

/// A point's standing in one cluster.
struct Membership {
  Local cluster;
  double probability;
  double squared_distance;  ///< Mahalanobis's.
};

/// A mixture of Student's distributions, and a uniform background.
struct Ellipses {
  /// With this many degrees of freedom, the distributions are normal.
  static constexpr double kNormal = 0;

  [[nodiscard]] std::size_t size() const { return centres.rows(); }
  [[nodiscard]] std::size_t dimensions() const { return centres.columns(); }

  /// To be called when the parameters have changed.
  void prepare();
  /// Appends the clusters that could hold the point: all, or of many those with the nearest centres.
  void list_nearby(const double* point, std::vector<Membership>& memberships) const;

  struct Density {
    double log_density;
    double background;  ///< The probability that the point belongs to no cluster.
  };
  /// Completes the listed memberships, as probabilities given that the point is not background. Its
  /// covariances are the clusters' times `inflation`.
  Density evaluate(const double* point, double inflation, std::span<Membership> memberships) const;

  Matrix centres;
  /// Per cluster, the lower triangular W for which W'W is the inverse of its scale matrix.
  Matrix whiteners;
  std::vector<double> shares;
  double freedom = kNormal;
  double background_density = 0;  ///< The background's share over its volume.
  /// That of a single point spread over this volume. Below it, a point is an outlier.
  double least_density = 0;

  std::vector<double> log_heights = {};                   ///< Of each cluster at its centre, by `prepare`.
  std::shared_ptr<const NeighbourIndex> index = nullptr;  ///< Of the centres if they are many, by `prepare`.
};

/// The logarithm of a standard Student's density in this many dimensions: that at its centre, and what a
/// distance adds to it.
double log_student_constant(double freedom, double dimensions);
double log_student_kernel(double freedom, double dimensions, double squared_distance);

}  // namespace pairfuse
