#include "select/cluster_table.hpp"

#include <algorithm>

namespace pairfuse {

ClusterTable::ClusterTable(const Communicator& comm, const Grouped& grouped) {
  const Partition& clusters = grouped.clusters;
  // A group is known by the least of its parts' numbers, and that part speaks for it.
  const Ownership parts(comm, clusters.parts);
  std::vector<Global> names = part_names(comm, clusters);
  std::vector<Local> speaking;
  for (Local part = 0; part < clusters.parts; ++part) {
    if (names[part] == parts.global(part)) speaking.push_back(part);
  }
  const std::vector<Global> all = comm.gather_all(take_rows(names, speaking));
  const std::size_t p = grouped.coefficients.columns();
  centres = Matrix(all.size(), p, comm.gather_all(take_rows(grouped.coefficients.values(), speaking, p)));
  sizes = comm.gather_all(take_rows(group_sizes(clusters), speaking));
  for (Global& name : names) name = std::ranges::lower_bound(all, name) - all.begin();
  for (const Local part : clusters.part_of) of_node.push_back(static_cast<Local>(names[part]));
}

}  // namespace pairfuse
