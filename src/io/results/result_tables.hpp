#pragma once

#include "io/results/output_folder.hpp"
#include "io/results/typed_table.hpp"
#include "report/run_facts.hpp"

namespace pairfuse {

/// The first columns of a table with a row per unit: its name, its cluster, and that cluster's coefficient
/// for each of the terms.
TableView unit_columns(std::size_t units, TableView::Cells<std::string> name,
                       const std::vector<Global>& labels, const std::vector<std::string>& terms,
                       const std::function<double(std::size_t unit, std::size_t term)>& coefficient);

/// A table of docs/files.md. `view` is collective, and the result and the facts must outlive what it returns.
struct ResultTable {
  std::string_view name;  ///< Of its file, without .csv.
  TableView (*view)(const Communicator& comm, const RunFacts& facts, const Result& result);
};
std::span<const ResultTable> result_tables();

/// Collective. Stages units.csv, path.csv, and each other table that the result has rows for.
void write_tables(const Communicator& comm, const OutputFolder& folder, const RunFacts& facts,
                  const Result& result, bool with_trace);

}  // namespace pairfuse
