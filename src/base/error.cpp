#include "pairfuse/error.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace pairfuse {
namespace {

template <class Names>
std::string wording(const Names& names, const std::string& cause) {
  return fmt::format("{} {}: {}", names.size() == 1 ? "unit" : "units", fmt::join(names, " and "), cause);
}

}  // namespace

UnitError::UnitError(std::vector<std::int64_t> units, std::string cause)
    : InputError(wording(units, cause)), units_(std::move(units)), cause_(std::move(cause)) {}

std::string UnitError::describe(const std::vector<std::string>& names) const {
  return wording(names, cause_);
}

}  // namespace pairfuse
