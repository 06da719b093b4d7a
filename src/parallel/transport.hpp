#pragma once

#include <cstddef>
#include <span>

#include "base/buffer.hpp"

namespace pairfuse {

/// How one rank's bytes reach the others: through MPI, or between threads. Only `Communicator` calls it.
class Transport {
 public:
  virtual ~Transport() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  /// Collective. How many of the ranks run on this rank's machine.
  [[nodiscard]] virtual int ranks_on_machine() = 0;
  [[nodiscard]] virtual bool is_mpi() const = 0;

  /// Start a message. Those between two ranks keep their order, and both ends give the same length.
  virtual void send(int to, const void* data, std::size_t bytes) = 0;
  virtual void receive(int from, void* data, std::size_t bytes) = 0;
  /// Finishes every message that this rank has started.
  virtual void wait() = 0;

  /// Collective. Every rank's bytes, in rank order.
  virtual void gather(const void* mine, std::span<const int> bytes, void* all) = 0;
  /// Collective. Entry r of `in` becomes what rank r has in `out` for this rank.
  virtual void transpose(const Global* out, Global* in) = 0;
  /// Collective.
  virtual void broadcast(void* data, std::size_t bytes, int root) = 0;
};

}  // namespace pairfuse
