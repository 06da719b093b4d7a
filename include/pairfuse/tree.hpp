#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "pairfuse/matrix.hpp"

namespace pairfuse {

struct Cut {
  std::int64_t clusters = 1;
  /// Smaller branches are outliers, and join a cluster. Unset: a twentieth of the clusters' mean size.
  std::optional<std::int64_t> min_cluster_size;
  /// The last λ of the path if `Result::is_users_graph`: clusters then stay connected in the graph.
  std::optional<double> last_lambda;
};

/// True if each row joins two units or earlier rows, as in a SciPy linkage matrix.
bool is_linkage(const Matrix& tree);

/// Each unit's cluster in a cut of the whole of `Result::tree`. Does not communicate. Throws InputError.
std::vector<std::int64_t> cut(const Matrix& tree, const Cut& request);

}  // namespace pairfuse
