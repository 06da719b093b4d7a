#pragma once

// Comes before any Highway header. The kernels pack rows by a lane count known at compile time, which
// rules out scalable vectors; the older x86 sets are left to the portable target.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
