#pragma once

#include "frame/new_units.hpp"
#include "io/input.hpp"
#include "session/data.hpp"

/// The caller's data as the encoder takes them. Errors are InputError.
namespace pairfuse {

/// How ranks share what the caller gave.
enum class Holding {
  together,  ///< All see the same data, and each takes a part.
  apart,     ///< Each has its own.
};

Header header_of(const Data& data);

/// The columns that a fit or a prediction needs.
class MemoryTable {
 public:
  /// These call `data.column`, so they are for the caller's thread.
  MemoryTable(const Data& data, const ColumnRoles& roles, const ModelInfo& model);
  MemoryTable(const Data& data, const Encoder& encoder);

  /// Collective. A copy of this rank's rows.
  [[nodiscard]] Frame frame(const Communicator& comm, Holding holding) const;
  [[nodiscard]] std::size_t cells() const { return cells_; }

 private:
  void fetch(const Data& data, const ColumnPlan& plan);

  Header header_;
  std::size_t rows_;
  int first_row_;
  std::vector<DataColumn> columns_;
  std::size_t cells_ = 0;
};

/// Collective. Gives the input's problem its graph.
void add_edges(const Communicator& comm, const EdgeList& list, Holding holding, const InputFiles& files,
               Input& input);

}  // namespace pairfuse
