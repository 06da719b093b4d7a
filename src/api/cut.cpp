#include <fmt/format.h>

#include "pairfuse/error.hpp"
#include "pairfuse/tree.hpp"
#include "select/tree/tree.hpp"

namespace pairfuse {

bool is_linkage(const Matrix& tree) {
  bool whole = tree.columns() == 4 && tree.values().size() == 4 * tree.rows();
  for (std::size_t row = 0; whole && row < tree.rows(); ++row) {
    whole = tree[row][0] >= 0 && tree[row][0] < tree[row][1] &&
            tree[row][1] <= static_cast<double>(tree.rows() + row) && tree[row][3] >= 2;
  }
  return whole;
}

std::vector<Global> cut(const Matrix& tree, const Cut& request) {
  if (!is_linkage(tree)) throw InputError("the tree is not a whole linkage matrix");
  const auto units = static_cast<Global>(tree.rows() + 1);
  const Global clusters = request.clusters;
  if (clusters < 1 || clusters > units)
    throw InputError(fmt::format("--clusters must be from 1 to the {} units, but is {}", units, clusters));
  const double unjoined =
      request.last_lambda ? unjoined_height(*request.last_lambda) : std::numeric_limits<double>::infinity();
  Global components = 1;
  for (std::size_t row = 0; row < tree.rows(); ++row) components += tree[row][2] > unjoined ? 1 : 0;
  if (clusters < components) throw InputError(too_few_clusters(clusters, components));
  return cut_tree(tree, clusters, request.min_cluster_size.value_or(default_least_size(units, clusters)),
                  unjoined);
}

}  // namespace pairfuse
