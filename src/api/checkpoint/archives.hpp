#pragma once

#include "api/checkpoint/table_file.hpp"
#include "graph/layout.hpp"
#include "select/grouped.hpp"
#include "solver/state_archive.hpp"

/// Arrays over nodes and edges, to and from a checkpoint. Rows are written where they lie, beside the units
/// that they belong to, and are sorted out only when they are read. All calls are collective.
namespace pairfuse {

class SavingArchive : public StateArchive {
 public:
  /// Writes the units and the graph.
  SavingArchive(TableWriter& file, const Layout& layout, const Shape& shape);

  [[nodiscard]] bool is_loading() const override { return false; }
  void numbers(std::string_view name, std::span<double> values) override { file_.numbers(name, values); }
  void nodes(std::string_view name, Values rows) override;
  void edges(std::string_view name, Values rows) override;
  void estimate(const std::string& name, const Grouped& grouped);

 private:
  TableWriter& file_;
  const LocalGraph& graph_;
  Shape shape_;
};

class LoadingArchive : public StateArchive {
 public:
  LoadingArchive(const TableReader& file, const Layout& layout, const Shape& shape);

  [[nodiscard]] bool is_loading() const override { return true; }
  void numbers(std::string_view name, std::span<double> values) override;
  void nodes(std::string_view name, Values rows) override;
  void edges(std::string_view name, Values rows) override;
  [[nodiscard]] Grouped estimate(const std::string& name);

 private:
  /// These rows of a table.
  [[nodiscard]] std::vector<double> fetch(std::string_view name, std::size_t columns,
                                          const std::vector<Global>& rows) const;

  const TableReader& file_;
  const Layout& layout_;
  const LocalGraph& graph_;
  Shape shape_;
  std::vector<Global> row_of_node_;
};

/// A share of the checkpoint's edges, in no order.
std::vector<Edge> saved_edges(const Communicator& comm, const TableReader& file, Global units);

}  // namespace pairfuse
