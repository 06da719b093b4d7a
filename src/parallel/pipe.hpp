#pragma once

#include <algorithm>
#include <atomic>
#include <cstring>
#include <span>

#include "base/buffer.hpp"

namespace pairfuse {

/// Apart by this much, two threads' variables share no cache line, nor a pair that is fetched together.
inline constexpr std::size_t kFalseSharingBytes = 128;

/// A bounded queue of bytes from one thread to one other, without locks. Neither thread ever touches the
/// other's buffers, so either may unwind at any moment.
class Pipe {
 public:
  /// For the writer, before its first `write`. Most pairs of many ranks never talk, and need no memory.
  void open(std::size_t capacity) {
    if (ring_.empty()) ring_.resize(capacity);
  }

  /// Copies as much as there is room for, and returns how much that was.
  std::size_t write(std::span<const char> bytes) {
    const std::size_t written = written_.load(std::memory_order_relaxed);
    const std::size_t room = ring_.size() - (written - read_.load(std::memory_order_acquire));
    const std::size_t at = written % ring_.size();
    const std::size_t count = std::min({bytes.size(), room, ring_.size() - at, ring_.size() / kPieces});
    std::memcpy(&ring_[at], bytes.data(), count);
    written_.store(written + count, std::memory_order_release);
    return count;
  }

  /// Fills as much as has been written, and returns how much that was.
  std::size_t read(std::span<char> bytes) {
    const std::size_t read = read_.load(std::memory_order_relaxed);
    const std::size_t present = written_.load(std::memory_order_acquire) - read;
    if (present == 0) return 0;
    const std::size_t at = read % ring_.size();
    const std::size_t count = std::min({bytes.size(), present, ring_.size() - at, ring_.size() / kPieces});
    std::memcpy(bytes.data(), &ring_[at], count);
    read_.store(read + count, std::memory_order_release);
    return count;
  }

 private:
  /// A long message goes in pieces, so that both threads copy at the same time.
  static constexpr std::size_t kPieces = 4;

  Buffer<char> ring_;
  alignas(kFalseSharingBytes) std::atomic<std::size_t> written_ = 0;
  alignas(kFalseSharingBytes) std::atomic<std::size_t> read_ = 0;
};

}  // namespace pairfuse
