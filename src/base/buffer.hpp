#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>
#include <vector>

namespace pairfuse {

/// A position among one rank's nodes or edges.
using Local = std::uint32_t;
/// A position among all ranks' nodes.
using Global = std::int64_t;

inline constexpr Local kNoLocal = ~Local{0};

constexpr std::size_t round_up(std::size_t count, std::size_t multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

/// Aligns to a cache line and leaves numbers unset, as most large arrays are overwritten at once.
template <class T>
struct BufferAllocator {
  using value_type = T;
  static constexpr std::align_val_t kAlignment{64};

  BufferAllocator() = default;
  template <class U>
  explicit BufferAllocator(const BufferAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(::operator new(count * sizeof(T), kAlignment)); }
  void deallocate(T* values, std::size_t /*count*/) { ::operator delete(values, kAlignment); }

  template <class U>
  void construct(U* place) {
    ::new (static_cast<void*>(place)) U;
  }
  template <class U, class... Arguments>
  void construct(U* place, Arguments&&... arguments) {
    ::new (static_cast<void*>(place)) U(std::forward<Arguments>(arguments)...);
  }

  bool operator==(const BufferAllocator& /*other*/) const { return true; }
};

template <class T>
using Buffer = std::vector<T, BufferAllocator<T>>;

/// Zeros whose pages the kernel supplies in one call, which costs less than a fault for each.
template <class T>
Buffer<T> zeros(std::size_t count) {
  Buffer<T> values(count);
#ifdef MADV_POPULATE_WRITE
  constexpr std::size_t kPage = 4096;
  char* bytes = reinterpret_cast<char*>(values.data());
  if (count * sizeof(T) > 64 * kPage)
    madvise(bytes - reinterpret_cast<std::uintptr_t>(bytes) % kPage, count * sizeof(T), MADV_POPULATE_WRITE);
#endif
  std::fill(values.begin(), values.end(), 0);
  return values;
}

/// Gives a container's memory back.
template <class Container>
void release(Container& container) {
  container = Container();
}

}  // namespace pairfuse
