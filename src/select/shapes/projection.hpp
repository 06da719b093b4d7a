#pragma once

#include "pairfuse/matrix.hpp"

namespace pairfuse {

/// The directions in which to look for clusters among many columns, a row for each and `most` at most: the
/// principal components that stand out from noise, two at least, and then the multimodal columns that those
/// leave out. The points are centred, and `varying` of their columns are not constant.
Matrix projection_axes(const Matrix& points, std::size_t varying, std::size_t most);

}  // namespace pairfuse
