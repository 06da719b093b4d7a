#pragma once

#include <cpp11.hpp>

#include "session/fitted.hpp"

/// A fit within an R object. A bare external pointer would not survive saveRDS, so the handle is an empty
/// ALTREP vector, which packs the fit if and when R serialises it.
namespace pairfuse::r {

void register_handles(DllInfo* library);

cpp11::sexp make_handle(Fitted fitted);

/// Throws InputError for anything but a handle.
const Fitted& fitted_in(SEXP handle);

}  // namespace pairfuse::r
