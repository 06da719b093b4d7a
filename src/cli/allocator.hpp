#pragma once

namespace pairfuse {

/// Sets the program's heap up for large arrays that come and go.
void tune_allocator();

}  // namespace pairfuse
