#pragma once

#include <span>
#include <vector>

#include "graph/neighbours/neighbour_index.hpp"

namespace pairfuse {

/// Each point's nearest neighbours, with weights that follow the local spacing of the points.
class Neighbourhoods {
 public:
  struct Link {
    Local to;
    double squared_distance;
    double weight;
  };

  /// Coordinates have a spread of about 1.
  static constexpr double kLeastSpacing = 1e-12;

  /// How many neighbours set the spacing among this many points.
  static std::size_t spacing_neighbours(std::size_t points);
  /// Of a link between points with these spacings.
  static double log_weight(double squared_distance, double spacing, double other_spacing);

  /// There must be two points at least.
  explicit Neighbourhoods(const Matrix& points);

  [[nodiscard]] std::size_t size() const { return spacings_.size(); }
  [[nodiscard]] std::span<const Link> of(std::size_t point) const {
    return std::span(links_).subspan(point * length_, length_);
  }
  /// The root mean square of the distances to the nearest few.
  [[nodiscard]] const std::vector<double>& spacings() const { return spacings_; }
  /// The power of the distance by which the number of neighbours grows.
  [[nodiscard]] double intrinsic_dimension() const;
  /// −2 log L of a kernel density estimate, each point under the kernels of the others.
  [[nodiscard]] double deviance() const;
  /// The share of the links' weight that joins different clusters.
  [[nodiscard]] double cut_share(const std::vector<Local>& labels) const;
  /// The mean over the clusters of that share among their own links: the normalised cut, per cluster.
  [[nodiscard]] double normalised_cut(const std::vector<Local>& labels) const;
  /// Labels for the groups that stand far apart for their own smallest distances, however few their points.
  [[nodiscard]] std::vector<Local> islands() const;
  /// Moves points to the cluster that has most of their links' weight. No cluster is emptied.
  void smooth(std::vector<Local>& labels) const;

 private:
  std::size_t dimensions_;
  std::size_t length_;
  std::vector<Link> links_;
  std::vector<double> spacings_;
};

}  // namespace pairfuse
