#pragma once

#include "frame/new_units.hpp"
#include "io/input.hpp"

namespace pairfuse {

/// Reads, on one rank, rows with the columns of a finished fit; the outcome may be left out. The edge file,
/// if there is one, joins new units to fitted ones, whose names are numbers unless `has_names`. Errors are
/// InputError.
NewData read_new_data(const InputFiles& files, const Encoder& encoder, const Clustering& fit,
                      std::vector<std::string> fitted_names, bool has_names);

}  // namespace pairfuse
