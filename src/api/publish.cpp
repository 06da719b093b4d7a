#include "api/publish.hpp"

#include <limits>

namespace pairfuse {

Publisher::Publisher(const Layout& layout, const std::vector<Global>& unit_of_node, const Partition& clusters)
    : Publisher(layout, unit_of_node, clusters, first_nodes(clusters, unit_of_node)) {}

Publisher::Publisher(const Layout& layout, const std::vector<Global>& unit_of_node, const Partition& clusters,
                     const std::vector<Local>& firsts)
    : layout_(layout),
      clusters_(clusters),
      leads_(take_rows(clusters.part_of, firsts)),
      route_(layout.graph().comm(), layout.units(), take_rows(unit_of_node, firsts)) {
  const std::vector<Global> arrived = route_.forward(take_rows(unit_of_node, firsts));
  if (std::ranges::is_sorted(arrived)) return;
  order_.assign(layout.units().owned(), kNoLocal);
  for (Local k = 0; k < arrived.size(); ++k) order_[layout.units().local(arrived[k])] = k;
  std::erase(order_, kNoLocal);
}

std::vector<Global> Publisher::numbers() const {
  const Ownership numbers(layout_.graph().comm(), route_.arrivals());
  std::vector<Global> of_arrival(route_.arrivals());
  for (std::size_t k = 0; k < of_arrival.size(); ++k)
    of_arrival[order_.empty() ? k : order_[k]] = numbers.global(k);
  const std::vector<Global> of_lead = route_.backward(std::move(of_arrival));
  std::vector<Global> of_part(clusters_.parts, std::numeric_limits<Global>::max());
  for (std::size_t k = 0; k < leads_.size(); ++k) of_part[leads_[k]] = of_lead[k];
  clusters_.groups.min(of_part);
  return of_part;
}

Clustering Publisher::clustering(const Matrix& coefficients, std::vector<double> shared) const {
  const std::size_t p = coefficients.columns();
  return {layout_.graph().comm().count(route_.arrivals()),
          layout_.to_units(take_rows(numbers(), clusters_.part_of)),
          Matrix(route_.arrivals(), p, per_cluster(coefficients.values(), p)), std::move(shared)};
}

}  // namespace pairfuse
