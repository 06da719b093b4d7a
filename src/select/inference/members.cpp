#include "select/inference/members.hpp"

#include <numeric>

#include "base/vectors.hpp"

namespace pairfuse {
namespace {

Partition replicated(const Communicator& comm, Buffer<Local> labels, std::size_t count) {
  std::vector<Local> parts(count);
  std::iota(parts.begin(), parts.end(), 0);
  return {std::move(labels), count, Groups(comm, {parts.begin(), parts.end()}, parts),
          static_cast<Global>(count)};
}

}  // namespace

std::vector<double> Refit::sizes() const {
  std::vector<double> sizes(clusters().parts);
  for (std::size_t member = 0; member < member_count(); ++member)
    sizes[clusters().part_of[member]] += members.weight(member);
  clusters().groups.sum(sizes);
  return sizes;
}

double Refit::mean_weight() const {
  DataSums sums = model.sums();
  comm.sum_fields(sums);
  return sums.mean_weight();
}

Grouped on_every_rank(const Communicator& comm, const Grouped& estimate, const std::vector<Global>& numbers,
                      std::size_t count) {
  const std::size_t p = estimate.coefficients.columns();
  const std::vector<double> shares = part_shares(estimate.clusters);
  Matrix coefficients(count, p);
  for (std::size_t part = 0; part < numbers.size(); ++part)
    add_scaled(coefficients[numbers[part]], shares[part], estimate.coefficients[part], p);
  comm.sum(coefficients.values());
  Buffer<Local> labels = estimate.clusters.part_of;
  for (Local& label : labels) label = static_cast<Local>(numbers[label]);
  return {replicated(comm, std::move(labels), count), std::move(coefficients), estimate.shared};
}

Grouped spread_over_members(const Communicator& comm, const SoftLabels& labels, const Grouped& start,
                            Members& members) {
  Buffer<Local> clusters;
  SoftLabels::Unit unit;
  for (Local node = 0; node < start.clusters.part_of.size(); ++node) {
    labels.describe(node, unit);
    clusters.insert(clusters.end(), unit.clusters.begin(), unit.clusters.end());
    members.weights.insert(members.weights.end(), unit.probabilities.begin(), unit.probabilities.end());
    members.nodes.resize(clusters.size(), node);
  }
  return {replicated(comm, std::move(clusters), start.clusters.parts), start.coefficients, start.shared};
}

}  // namespace pairfuse
