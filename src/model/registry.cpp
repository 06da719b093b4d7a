#include "model/registry.hpp"

#include <array>

#include "base/names.hpp"

namespace pairfuse {

const ModelType& find_model(std::string_view name) {
  static const std::array models{means_model(),   multinomial_model(), gaussian_model(), binomial_model(),
                                 poisson_model(), negbin_model(),      huber_model(),    cox_model()};
  return find_named(models, "--model", name);
}

}  // namespace pairfuse
