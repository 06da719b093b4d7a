#pragma once

#include "select/inference/information.hpp"

namespace pairfuse {

/// Collective. Adds to `Sandwich::joint` what comes from the error of the model that gave the members their
/// weights. A unit's score Σ w U becomes Σ w U + B I⁻¹ s, where B = Σ U (∂w/∂θ)' over all members.
void add_label_error(const Refit& refit, const Information& information, const SoftLabels& labels,
                     Matrix& joint);

}  // namespace pairfuse
