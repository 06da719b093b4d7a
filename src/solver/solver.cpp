#include "solver/solver.hpp"

#include <array>

#include "base/names.hpp"
#include "solver/exact_chains.hpp"

namespace pairfuse {
namespace {

std::unique_ptr<Solver> make_default(const Fusion& fusion, Monitor& monitor) {
  return with_exact_chains(fusion, monitor, make_multilevel);
}

}  // namespace

const Method& find_method(std::string_view name) {
  static constexpr std::array kMethods{Method{"multilevel", make_default},
                                       Method{"block-splitting", make_block_splitting},
                                       Method{"admm", make_admm}};
  return find_named(kMethods, "--method", name);
}

}  // namespace pairfuse
