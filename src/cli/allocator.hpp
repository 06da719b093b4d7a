#pragma once

namespace pairfuse {

/// Sets the program's heap up for large arrays that come and go. A fresh page from the kernel costs more than
/// several sweeps over it, so freed memory is kept, and new memory is taken in huge pages.
void tune_allocator();

}  // namespace pairfuse
