#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "parallel/communicator.hpp"

/// Files of all ranks' texts, in rank order. The calls are collective, and throw on all ranks together.
namespace pairfuse {

using TextSink = std::function<void(std::string_view)>;

/// `produce` hands this rank's text to the sink in pieces, and must not communicate. All ranks do so at once,
/// and those after the first keep their text in memory until they know where it begins.
void write_in_rank_order(const Communicator& comm, const std::string& path,
                         const std::function<void(const TextSink&)>& produce);

void write_in_rank_order(const Communicator& comm, const std::string& path, std::string_view text);

}  // namespace pairfuse
