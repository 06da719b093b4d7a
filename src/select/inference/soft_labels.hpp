#pragma once

#include <vector>

#include "base/buffer.hpp"
#include "pairfuse/matrix.hpp"

namespace pairfuse {

/// Each unit's probabilities of a few clusters, from a model with parameters θ, and what it takes to carry
/// the error of θ into estimates that use them as weights. To first order, θ's error is I⁻¹ Σ score. Clusters
/// have the numbers of the result. Nothing here communicates.
class SoftLabels {
 public:
  struct Unit {
    std::vector<Local> clusters;  ///< Those that are not negligible,
    std::vector<double> probabilities;
    Matrix slopes;              ///< and a row for each: the derivative of its probability in θ.
    std::vector<double> score;  ///< The derivative of the unit's log-likelihood in θ.
  };

  virtual ~SoftLabels() = default;

  [[nodiscard]] virtual std::size_t clusters() const = 0;
  /// I⁻¹, alike on all ranks. If θ is too long for that, it is empty, and so are `slopes` and `score`.
  [[nodiscard]] virtual const Matrix& inverse_information() const = 0;
  virtual void describe(std::size_t node, Unit& unit) const = 0;
};

}  // namespace pairfuse
