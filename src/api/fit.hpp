#pragma once

#include "pairfuse/error.hpp"
#include "pairfuse/fit.hpp"
#include "parallel/communicator.hpp"

namespace pairfuse {

/// Collective, on any transport. This rank's share of the problem gives its share of the result.
/// A fit that keeps checkpoints tells `on_fingerprint` that of its options and data, before it does any work.
Result fit(const Communicator& comm, Problem problem, const Options& options,
           const std::function<void(const std::string&)>& on_fingerprint = nullptr);

/// `Options::threads`, or else the usable cores that a problem of this many numbers and units repays.
int thread_count(const Options& options, std::size_t numbers, std::size_t units);

}  // namespace pairfuse
