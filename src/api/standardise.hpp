#pragma once

#include "model/design.hpp"
#include "model/registry.hpp"
#include "pairfuse/options.hpp"
#include "parallel/communicator.hpp"

namespace pairfuse {

struct Prepared {
  Design design;
  ModelSettings settings;
  std::vector<std::string> notes;
};

/// Collective. Turns a checked problem's rows into those that the model takes: the reference category last,
/// an intercept column first, and columns centred and scaled. Throws InputError for a collinear covariate.
Prepared prepare_rows(const Communicator& comm, const ModelType& model, const Options& options,
                      Problem& problem);

}  // namespace pairfuse
