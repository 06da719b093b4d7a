#pragma once

#include "io/units.hpp"
#include "pairfuse/result.hpp"

namespace pairfuse {

/// Raised when the meaning of anything in result.h5 changes; additions leave it as it is.
inline constexpr Global kFormatVersion = 1;

/// Collective. Writes result.h5 (docs/files.md).
void write_result_file(const Communicator& comm, const std::string& path, const UnitNames& names, const Result& result);

}  // namespace pairfuse
