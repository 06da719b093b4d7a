#pragma once

#include <string>
#include <vector>

#include "report/colour_scale.hpp"

namespace pairfuse::report {

/// The pixels, row by row from the top, as a BMP file in a `data:` address. That format needs neither
/// compression nor checksums.
std::string bitmap_address(const std::vector<Rgb>& pixels, std::size_t width);

}  // namespace pairfuse::report
