#pragma once

#include <algorithm>
#include <string>
#include <string_view>

/// When two texts are the same name.
namespace pairfuse {

/// Unicode's form NFC, in which é is one character whether it was saved as one or as two. A no-break space
/// becomes a plain one.
std::string composed(std::string_view text);

/// False if `composed` is sure to change nothing: combining marks begin at U+0300, and U+00A0 ends in the
/// byte A0.
inline bool may_compose(std::string_view text) {
  return std::ranges::any_of(
      text, [](char letter) { return static_cast<unsigned char>(letter) >= 0xCC || letter == '\xA0'; });
}

/// Without outer spaces, and without letter case or width in any script.
std::string caseless(std::string_view text);

}  // namespace pairfuse
