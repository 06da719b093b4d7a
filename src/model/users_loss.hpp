#pragma once

#include "model/registry.hpp"
#include "pairfuse/options.hpp"

namespace pairfuse {

/// The regression with the user's loss if there is one, and otherwise the model of this name. Unit intercepts
/// are ignored by a model that does not take them.
ModelType choose_model(std::string_view name, const std::shared_ptr<const Loss>& loss,
                       bool has_unit_intercepts = false);
ModelType choose_model(const Options& options);

/// Throws InputError if the loss is seen to break its contract on some of these rows.
void check_loss(const Loss& loss, const Rows& rows);

}  // namespace pairfuse
