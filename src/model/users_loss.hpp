#pragma once

#include "model/registry.hpp"
#include "pairfuse/loss.hpp"

namespace pairfuse {

/// The regression with the user's loss if there is one, and otherwise the model of this name.
ModelType choose_model(std::string_view name, const std::shared_ptr<const Loss>& loss);

/// Throws InputError if the loss is seen to break its contract on some of these rows.
void check_loss(const Loss& loss, const Rows& rows);

}  // namespace pairfuse
