#pragma once

#include <span>
#include <string_view>
#include <variant>

namespace pairfuse {

/// Saves a solver's arrays, or fills them from what was saved on any number of ranks. A solver lists its
/// state once, for both directions. All calls are collective.
class StateArchive {
 public:
  /// Rows of the shape's stride.
  using Values = std::variant<float*, double*>;

  virtual ~StateArchive() = default;

  [[nodiscard]] virtual bool is_loading() const = 0;
  /// Numbers that all ranks have alike.
  virtual void numbers(std::string_view name, std::span<double> values) = 0;
  /// A row per owned node. Ghosts are the solver's to bring up to date.
  virtual void nodes(std::string_view name, Values rows) = 0;
  /// A row per edge, whose sign turns with the edge's direction.
  virtual void edges(std::string_view name, Values rows) = 0;
};

}  // namespace pairfuse
