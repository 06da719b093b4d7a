#pragma once

#include "io/hdf5/hdf5_reader.hpp"

namespace pairfuse {

inline constexpr std::string_view kTransposed = "; R writes matrices transposed, so save t(x)";

/// A dataset's number of columns. Refuses a wrong shape, and more bytes than `memory`.
std::size_t checked_width(const Hdf5Reader& file, const std::string& name, std::size_t rows,
                          std::size_t most_columns, double memory);

}  // namespace pairfuse
