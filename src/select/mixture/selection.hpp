#pragma once

#include <optional>

#include "select/mixture/stages.hpp"
#include "select/selection_problem.hpp"

namespace pairfuse::mixture {

/// Collective. The partition of a regression or of counts by the mixture of docs/selection.md. Unset if no
/// mixture has the number of clusters that was asked for.
std::optional<Choice> choose(const SelectionProblem& problem);

/// Collective. The criterion of each fit of the path, with the mixture's components fitted to its clusters.
/// Unset for one with too many.
std::vector<std::optional<double>> score_path(const SelectionProblem& problem);

/// Collective. Each node's cluster, from a search of a small sample.
std::vector<Local> quick_labels(const Communicator& comm, const ModelType& type, const Options& options,
                                const Rows& rows, const Point& pooled,
                                const std::vector<Global>& unit_of_node);

}  // namespace pairfuse::mixture
