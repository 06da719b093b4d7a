#pragma once

#include "io/results/output_folder.hpp"
#include "io/units.hpp"
#include "pairfuse/result.hpp"

namespace pairfuse {

/// The bits of `UnitFlag` as units.csv names them.
std::string flag_names(std::uint8_t flags);

/// unit, cluster and the terms, of which none may take another column's name.
std::vector<std::string> unit_header(const std::vector<std::string>& terms);

/// Collective. Stages units.csv and path.csv, and clusters.csv and trace.csv where there is a refit or a
/// trace.
void write_tables(const Communicator& comm, const OutputFolder& folder, const UnitNames& names,
                  const Result& result, bool with_trace);

}  // namespace pairfuse
