#pragma once

#include <vector>

#include "select/inference/members.hpp"

namespace pairfuse {

/// The free parameters of clusters that have some coefficients in common: each term's values, and then the
/// shared coefficients.
class Ties {
 public:
  /// `regions` is `Choice::term_regions`.
  Ties(std::span<const Local> regions, const Shape& shape);

  [[nodiscard]] std::size_t parameters() const { return parameters_; }
  /// The parameter that is this term of (β, γ) in a cluster.
  [[nodiscard]] std::size_t parameter(std::size_t cluster, std::size_t term) const {
    return term < shape_.p ? of_coefficient_[cluster * shape_.p + term]
                           : parameters_ - (shape_.p + shape_.q - term);
  }

  struct Entry {
    std::size_t row;
    std::size_t column;
    double value;
  };
  /// The information, as entries to add up, and the linear part of the objective's expansion.
  struct System {
    std::vector<Entry> information;
    std::vector<double> linear;
  };
  /// Collective. From `sum_expansions` of a refit that is `on_every_rank`.
  [[nodiscard]] System system(const Communicator& comm, Quadratic sums) const;

 private:
  Shape shape_;
  std::vector<std::size_t> of_coefficient_;
  std::size_t parameters_ = 0;
};

/// Collective. As `minimise`, under the ties, for a refit that is `on_every_rank`. `at` has a row per node.
bool minimise_tied(const Refit& refit, const Ties& ties, Point& at);

}  // namespace pairfuse
