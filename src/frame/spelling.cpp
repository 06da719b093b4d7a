#include "frame/spelling.hpp"

#include <utf8proc.h>

#include <memory>

#include "base/names.hpp"

namespace pairfuse {
namespace {

/// Text that is not UTF-8, as a command line's may be, stays as it is.
std::string normalised(std::string_view text, int options) {
  utf8proc_uint8_t* letters = nullptr;
  const utf8proc_ssize_t length =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &letters,
                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | options));
  const std::unique_ptr<void, void (*)(void*)> owner(letters, std::free);
  return length < 0 ? std::string(text) : std::string(letters, letters + length);
}

}  // namespace

std::string composed(std::string_view text) {
  std::string name = normalised(text, 0);
  for (const std::string_view space : {"\u00A0", "\u202F"}) {
    for (std::size_t at = 0; (at = name.find(space, at)) != std::string::npos;)
      name.replace(at, space.size(), 1, ' ');
  }
  return name;
}

std::string caseless(std::string_view text) {
  return normalised(trimmed(text), UTF8PROC_COMPAT | UTF8PROC_CASEFOLD);
}

}  // namespace pairfuse
