#pragma once

#include <optional>
#include <span>

#include "base/buffer.hpp"

namespace pairfuse {

/// The nodes of a graph without cycles, each before its parent. Those of a chain follow each other.
struct Forest {
  struct Branch {
    Local node;
    Local edge;  ///< To the parent; kNoLocal at a root.
  };
  Buffer<Branch> branches;
  bool is_chains = true;  ///< No node has more than two edges.
};

/// Unset if the edges form a cycle.
std::optional<Forest> find_forest(std::size_t nodes, std::span<const Local> from, std::span<const Local> to);

}  // namespace pairfuse
