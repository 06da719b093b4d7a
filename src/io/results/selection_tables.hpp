#pragma once

#include "io/results/typed_table.hpp"
#include "report/run_facts.hpp"

/// The tables of estimates and of evidence, each as a `ResultTable::view`.
namespace pairfuse {

TableView clusters_table(const Communicator& comm, const RunFacts& facts, const Result& result);
TableView shared_table(const Communicator& comm, const RunFacts& facts, const Result& result);
TableView contrasts_table(const Communicator& comm, const RunFacts& facts, const Result& result);
TableView membership_table(const Communicator& comm, const RunFacts& facts, const Result& result);

TableView candidates_table(const Communicator& comm, const RunFacts& facts, const Result& result);
TableView segments_table(const Communicator& comm, const RunFacts& facts, const Result& result);
TableView bootstrap_table(const Communicator& comm, const RunFacts& facts, const Result& result);

}  // namespace pairfuse
