#pragma once

#include "frame/frame.hpp"

namespace pairfuse {

/// Collective. Those of the candidates that hold measurements: numbers that are no identifiers. The notes say
/// which are used and which left out. Throws InputError if there are none.
std::vector<std::size_t> choose_measurements(const Frame& frame, const std::vector<std::size_t>& candidates,
                                             std::vector<std::string>& notes);

}  // namespace pairfuse
