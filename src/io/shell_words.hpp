#pragma once

#include <string>
#include <string_view>

namespace pairfuse {

/// A word as a shell must be given it to pass it on unchanged.
std::string shell_word(std::string_view word);

}  // namespace pairfuse
