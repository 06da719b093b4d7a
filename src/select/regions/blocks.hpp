#pragma once

#include <vector>

#include "select/cluster_table.hpp"
#include "select/regions/region_loss.hpp"

namespace pairfuse {

/// The regions of the blocks, numbered from 0 in the order of their first blocks.
struct Labels {
  bool operator==(const Labels&) const = default;

  std::vector<Local> of_block;
  std::size_t count = 0;
};

/// The graph that a search works on, alike on all ranks. A block is a connected set of units that stay
/// together. Blocks are in the order of their first places, so on a chain in the chain's.
class Blocks {
 public:
  /// Collective. Each group of `partition` is a block.
  Blocks(const RegionProblem& problem, const RecordForm& record_form, const UnitRecords& units,
         const Partition& partition);

  struct Link {
    Local block;
    float edges;
  };

  [[nodiscard]] std::size_t size() const { return records.rows(); }
  [[nodiscard]] std::span<const Link> links(std::size_t block) const {
    return {links_.data() + starts_[block], links_.data() + starts_[block + 1]};
  }
  [[nodiscard]] double shortfall(const double* record) const {
    return rules.shortfall(record[form.size_at()], record[form.total_at()]);
  }

  /// Each block on its own.
  [[nodiscard]] Labels apart() const;
  /// The connected pieces of the sets with these labels, which may be any numbers.
  [[nodiscard]] Labels pieces(const std::vector<Local>& labels) const;
  /// The record of each region.
  [[nodiscard]] Matrix sums(const Labels& labels) const;
  [[nodiscard]] std::vector<Border> borders_of(const Labels& labels) const;
  [[nodiscard]] double cut_edges(const Labels& labels) const;
  /// What the criterion charges for the partition itself.
  [[nodiscard]] double cost(const Labels& labels) const {
    return rules.cost(static_cast<double>(labels.count), cut_edges(labels));
  }
  /// The deviance above that of the units' own fits.
  [[nodiscard]] double deviance(const Labels& labels) const;
  /// The region of each of this rank's nodes. An island joins the region that is most like it.
  [[nodiscard]] std::vector<Local> on_nodes(const Labels& labels) const;
  /// Collective. The reverse, for labels that split no block.
  [[nodiscard]] Labels on_blocks(const Communicator& comm, const std::vector<Local>& labels) const;

  const RecordForm& form;
  RegionRules rules;
  bool is_chain;
  double squares;  ///< As in `UnitRecords`, as is the next.
  double values;
  Matrix records;
  Matrix islands;  ///< Their records.
  std::vector<Global> first_places;
  std::vector<Border> borders;
  std::vector<Local> of_node;  ///< An island has a number from `size()` on.

 private:
  std::vector<Local> starts_;
  std::vector<Link> links_;
};

/// Up to this many blocks are searched as they are.
inline constexpr Global kFewBlocks = 20000;

/// Collective. The blocks for a search: the units themselves, unless there are too many for every rank to
/// hold. Neighbours that the data cannot tell apart are then joined first, where they lie.
Partition coarsen(const RegionProblem& problem, const RecordForm& form, const Matrix& records,
                  Global enough = kFewBlocks);

/// Collective. These blocks, with those that touch a border between the nodes' regions broken into their
/// units.
Partition open_borders(const RegionProblem& problem, const Partition& blocks, std::vector<Local> labels);

}  // namespace pairfuse
