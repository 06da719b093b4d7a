#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "parallel/communicator.hpp"

/// Files of all ranks' texts, in rank order. The calls are collective, and throw on all ranks together.
namespace pairfuse {

using TextSink = std::function<void(std::string_view)>;

/// `produce` hands this rank's text to the sink in pieces, and must not communicate. It may be called twice:
/// a rank learns where its text begins from the lengths of those before it.
void write_in_rank_order(const Communicator& comm, const std::string& path,
                         const std::function<void(const TextSink&)>& produce);

void write_in_rank_order(const Communicator& comm, const std::string& path, std::string_view text);

}  // namespace pairfuse
