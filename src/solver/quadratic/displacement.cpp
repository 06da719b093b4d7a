#include "solver/quadratic/displacement.hpp"

#include <algorithm>

#include "base/vectors.hpp"

namespace pairfuse {

template <class Real>
Displacement DisplacementSample<Real>::measure(const LocalGraph& graph, const EdgeArrays<Real>& edges,
                                               const Real* beta) {
  // The spacing is odd, to avoid a grid's period, and the sample moves on each time, so that none is
  // overlooked.
  constexpr std::size_t kLeastSample = 2048;  // Edges; as few as a quarter of that if the rows are long.
  constexpr std::size_t kWidestSpacing = 60;
  const std::size_t least_sample = kLeastSample / std::clamp<std::size_t>(edges.stride / 8, 1, 4);
  const std::size_t spacing = std::min<std::size_t>(graph.total_edges() / least_sample, kWidestSpacing) | 1U;
  Displacement displacement;
  with_stride(edges.stride, [&](auto stride) {
    const auto for_sample = [&](auto visit) {
      Real* last = last_.data();
      for (std::size_t edge = offset_; edge < graph.edges(); edge += spacing, last += 3 * stride) {
        visit(edge, last,
              std::array<const Real*, 3>{edges.dual + edge * stride, beta + edges.from[edge] * stride,
                                         beta + edges.to[edge] * stride});
      }
    };
    if (!last_.empty()) {
      for_sample([&](std::size_t edge, const Real* last, const auto& rows) {
        if (edges.step[edge] == 0) return;
        std::array<Real, 3> squares{};
        Real size = 0;
        for (std::size_t k = 0; k < stride; ++k) {
          size += rows[1][k] * rows[1][k];
          for (std::size_t row = 0; row < 3; ++row)
            squares[row] += (rows[row][k] - last[row * stride + k]) * (rows[row][k] - last[row * stride + k]);
        }
        displacement.size += graph.share(edge) * 4 * edges.step[edge] * size;
        displacement.dual += graph.share(edge) * squares[0] / edges.step[edge];
        displacement.primal += graph.share(edge) * 2 * edges.step[edge] * (squares[1] + squares[2]);
      });
    }
    offset_ = (offset_ + 1) % spacing;
    last_.resize((graph.edges() / spacing + 1) * 3 * stride);
    for_sample([&](std::size_t /*edge*/, Real* last, const auto& rows) {
      for (std::size_t row = 0; row < 3; ++row) copy_row(last + row * stride, rows[row], stride);
    });
  });
  return displacement;
}

template class DisplacementSample<float>;
template class DisplacementSample<double>;

}  // namespace pairfuse
