#pragma once

#include "frame/encoder.hpp"
#include "io/hdf5/hdf5_reader.hpp"
#include "io/hdf5/hdf5_writer.hpp"

/// The encoder in the group /model of result.h5 (docs/reading.md).
namespace pairfuse {

/// Collective.
void write_encoder(Hdf5Writer& file, const Encoder& encoder);

/// Its outcomes are in the fit's order, with the reference category last. Errors are InputError.
Encoder read_encoder(const Hdf5Reader& file);

}  // namespace pairfuse
