#include "cli/allocator.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>

namespace pairfuse {

void tune_allocator() {
#ifdef __GLIBC__
  // Fresh pages from the kernel cost more than a sweep over them, so freed ones stay in the heap, and a stretch of
  // heap is set aside to be backed by huge pages. Pages that are never touched cost nothing.
  constexpr int kStretch = 1 << 30;
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 2 * (kStretch - 1));
  mallopt(M_TOP_PAD, kStretch);
  constexpr std::uintptr_t kHugePage = 2 << 20;
  if (void* probe = std::malloc(16 * kHugePage - kHugePage / 2)) {
    char* first = static_cast<char*>(probe) + (kHugePage - reinterpret_cast<std::uintptr_t>(probe) % kHugePage);
    madvise(first, kStretch, MADV_HUGEPAGE);
    std::free(probe);
  }
  mallopt(M_TOP_PAD, 16 << 20);
#endif
}

}  // namespace pairfuse
