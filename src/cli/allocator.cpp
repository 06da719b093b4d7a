#include "cli/allocator.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <new>

#include "base/stopwatch.hpp"

// The sanitizers bring their own allocators. GCC and clang announce them differently.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define PAIRFUSE_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define PAIRFUSE_SANITIZED
#endif
#endif

#if defined(__GLIBC__) && defined(MADV_POPULATE_WRITE) && !defined(PAIRFUSE_SANITIZED)
#include <malloc.h>

namespace pairfuse {
namespace {

constexpr std::size_t kHugePage = 2 << 20;
constexpr std::size_t kLargeBlock = 128 << 10;

// Pages that are never touched cost nothing, so the heap starts out this long.
constexpr std::size_t kHeapStretch = 1 << 30;

// Threads may race to back the same pages, which does no harm.
std::atomic<bool> huge_pages_pay = false;
std::atomic<char*> heap_backed = nullptr;  // The stretch has its pages up to here.
char* heap_end = nullptr;

char* next_huge_page(char* at) {
  return at + (kHugePage - reinterpret_cast<std::uintptr_t>(at) % kHugePage) % kHugePage;
}

/// Backs huge pages from `page` up to `end`, for as long as that pays, and returns how far it came.
char* back(char* page, const char* end) {
  // A virtual machine that hands free memory back to its host takes longer over a huge page than over 512
  // small ones. That can only be found by trying.
  constexpr double kSlowSeconds = 1.5e-3;
  for (; huge_pages_pay && page < end; page += kHugePage) {
    const Stopwatch clock;
    if (madvise(page, kHugePage, MADV_HUGEPAGE) == 0 && madvise(page, kHugePage, MADV_POPULATE_WRITE) == 0 &&
        clock.seconds() < kSlowSeconds)
      continue;
    huge_pages_pay = false;
    char* const rest = heap_backed;
    madvise(rest, heap_end - rest, MADV_NOHUGEPAGE);
  }
  return page;
}

void* backed(void* block, std::size_t bytes) {
  if (block == nullptr) throw std::bad_alloc();
  if (bytes < kLargeBlock || !huge_pages_pay) return block;
  char* first = static_cast<char*>(block);
  if (first + bytes <= heap_end) {
    heap_backed = back(heap_backed, first + bytes);
  } else if (bytes > kHugePage) {
    back(next_huge_page(first), first + bytes - kHugePage);
  }
  return block;
}

}  // namespace

void tune_allocator() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, std::numeric_limits<int>::max());
  mallopt(M_TOP_PAD, kHeapStretch);
  char* const old_end = static_cast<char*>(sbrk(0));
  void* volatile growth = std::malloc(8 * kHugePage);
  std::free(growth);
  mallopt(M_TOP_PAD, 8 * kHugePage);
  heap_backed = next_huge_page(old_end);
  heap_end = next_huge_page(static_cast<char*>(sbrk(0))) - kHugePage;
  huge_pages_pay =
      heap_end > heap_backed && madvise(heap_backed, heap_end - heap_backed.load(), MADV_HUGEPAGE) == 0;
}

}  // namespace pairfuse

void* operator new(std::size_t bytes) { return pairfuse::backed(std::malloc(bytes), bytes); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return pairfuse::backed(memalign(static_cast<std::size_t>(alignment), bytes), bytes);
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { std::free(block); }

#else

void pairfuse::tune_allocator() {}

#endif
