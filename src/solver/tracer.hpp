#pragma once

#include <array>
#include <cmath>

#include "solver/monitor.hpp"
#include "solver/quadratic/certificate.hpp"
#include "solver/surrogate.hpp"

namespace pairfuse {

/// Writes a trace row per sweep of the default method, if a trace is wanted. The residuals are root mean
/// squares: of the duals' changes over their steps, which is by how much the edges' constraints fail, and of
/// β's.
template <class Real>
class Tracer {
 public:
  Tracer(const Fusion& fusion, Monitor& monitor, Surrogate<Real>& surrogate)
      : fusion_(fusion), monitor_(monitor), surrogate_(surrogate) {
    surrogate.level().scales.is_traced = monitor.options().trace;
    if (monitor.options().trace) remember();
  }

  /// Collective.
  void record(double lambda, std::int64_t iteration) {
    if (!monitor_.options().trace) return;
    const Level<Real>& level = surrogate_.level();
    const LocalGraph& graph = fusion_.graph;
    std::array<double, 2> squares{};
    for (std::size_t k = 0; k < graph.edges() * level.stride; ++k) {
      const std::size_t edge = k / level.stride;
      if (level.step[edge] > 0)
        squares[0] += graph.share(edge) * std::pow((level.dual[k] - dual_[k]) / level.step[edge], 2);
    }
    for (std::size_t k = 0; k < graph.owned() * level.stride; ++k)
      squares[1] += std::pow(level.beta[k] - beta_[k], 2);
    fusion_.comm().sum(squares);
    const auto p = static_cast<double>(fusion_.model.shape().p);
    Point at = surrogate_.iterate();
    monitor_.record(
        iteration,
        {{"objective", objective_at(fusion_, lambda, at, level.dual.data())},
         {"primal_residual",
          std::sqrt(squares[0] / std::max(1.0, p * static_cast<double>(graph.total_edges())))},
         {"dual_residual", std::sqrt(squares[1] / (p * static_cast<double>(graph.nodes().total())))}});
    remember();
  }

 private:
  void remember() {
    beta_ = surrogate_.level().beta;
    dual_ = surrogate_.level().dual;
  }

  const Fusion& fusion_;
  Monitor& monitor_;
  Surrogate<Real>& surrogate_;
  Buffer<Real> beta_;
  Buffer<Real> dual_;
};

}  // namespace pairfuse
