#include "parallel/send_units.hpp"

#include <numeric>

#include "base/rows.hpp"
#include "parallel/route.hpp"

namespace pairfuse {

Rows send_units(const Communicator& comm, Rows rows, const std::vector<int>& ranks) {
  const bool grouped = comm.any(!rows.starts.empty());
  std::vector<int> row_ranks;
  if (grouped) {
    std::vector<std::size_t> lengths(ranks.size());
    for (std::size_t unit = 0; unit < ranks.size(); ++unit) {
      lengths[unit] = rows.first(unit + 1) - rows.first(unit);
      row_ranks.insert(row_ranks.end(), lengths[unit], ranks[unit]);
    }
    lengths = Route(comm, ranks).forward(std::move(lengths));
    rows.starts.assign(lengths.size() + 1, 0);
    std::partial_sum(lengths.begin(), lengths.end(), rows.starts.begin() + 1);
  }
  const Route route(comm, grouped ? row_ranks : ranks);
  for_each_field(
      rows, [&](Matrix& matrix) { matrix = route.forward(std::move(matrix)); },
      [&](std::vector<double>& column) {
        if (comm.any(!column.empty())) column = route.forward(std::move(column));
      });
  return rows;
}

}  // namespace pairfuse
