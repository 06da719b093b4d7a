#include "r/handle.hpp"

#define CPP11_PARTIAL
#include <cpp11/declarations.hpp>
// After R's main header, which it needs.
#include <R_ext/Altrep.h>

#include "pairfuse/error.hpp"

namespace pairfuse::r {
namespace {

// A handle's first datum is a pointer to the fit. One that was read back has only its second, the packed
// bytes, until it is first used.
R_altrep_class_t handle_class;

using Pointer = cpp11::external_pointer<Fitted>;

SEXP serialized_state(SEXP handle) {
  if (R_altrep_data2(handle) != R_NilValue) return R_altrep_data2(handle);
  BEGIN_CPP11
  const std::string bytes = fitted_in(handle).pack();
  SEXP raw = cpp11::safe[Rf_allocVector](RAWSXP, static_cast<R_xlen_t>(bytes.size()));
  std::ranges::copy(bytes, RAW(raw));
  return raw;
  END_CPP11
}

}  // namespace

void register_handles(DllInfo* library) {
  handle_class = R_make_altraw_class("pairfuse_handle", "pairfuse", library);
  R_set_altrep_Length_method(handle_class, [](SEXP /*handle*/) { return R_xlen_t{0}; });
  R_set_altvec_Dataptr_method(handle_class, [](SEXP /*handle*/, Rboolean /*writable*/) -> void* {
    static Rbyte nothing = 0;
    return &nothing;
  });
  R_set_altrep_Duplicate_method(handle_class, [](SEXP handle, Rboolean /*deep*/) {
    return R_new_altrep(handle_class, R_altrep_data1(handle), R_altrep_data2(handle));
  });
  R_set_altrep_Serialized_state_method(handle_class, serialized_state);
  R_set_altrep_Unserialize_method(
      handle_class, [](SEXP /*type*/, SEXP state) { return R_new_altrep(handle_class, R_NilValue, state); });
}

cpp11::sexp make_handle(Fitted fitted) {
  const Pointer pointer(new Fitted(std::move(fitted)));
  return cpp11::safe[R_new_altrep](handle_class, pointer, R_NilValue);
}

const Fitted& fitted_in(SEXP handle) {
  if (R_altrep_inherits(handle, handle_class) == FALSE)
    throw InputError(
        "this fit has lost its stored result, as one does that is saved with version = 2; fit it again");
  if (R_altrep_data1(handle) == R_NilValue) {
    const cpp11::raws bytes(R_altrep_data2(handle));
    const std::string_view packed(reinterpret_cast<const char*>(RAW(bytes)), bytes.size());
    R_set_altrep_data1(handle, Pointer(new Fitted(Fitted::unpack(packed))));
  }
  return *static_cast<const Fitted*>(R_ExternalPtrAddr(R_altrep_data1(handle)));
}

}  // namespace pairfuse::r
