#include "solver/solver.hpp"

#include <array>

#include "base/names.hpp"

namespace pairfuse {

const Method& find_method(std::string_view name) {
  static constexpr std::array kMethods{Method{"multilevel", make_multilevel},
                                       Method{"block-splitting", make_block_splitting},
                                       Method{"admm", make_admm}};
  return find_named(kMethods, "--method", name);
}

}  // namespace pairfuse
