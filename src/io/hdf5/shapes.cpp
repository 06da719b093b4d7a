#include "io/hdf5/shapes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace pairfuse {

std::size_t checked_width(const Hdf5Reader& file, const std::string& name, std::size_t rows,
                          std::size_t most_columns, double memory) {
  const std::vector<std::size_t> shape = file.shape(name);
  const std::size_t columns = shape.size() == 2 ? shape[1] : 1;
  if (shape.empty() || shape.size() > 2 || shape[0] != rows || columns > most_columns) {
    const std::vector<std::size_t> y_shape = file.shape("y");
    const bool transposed = (shape.size() == 2 && shape[1] == rows) ||
                            (!shape.empty() && y_shape.size() == 2 && shape[0] == y_shape[1]);
    file.refuse(name, fmt::format("its shape is [{}], but it should have {} rows and at most {} column(s){}",
                                  fmt::join(shape, ", "), rows, most_columns, transposed ? kTransposed : ""));
  }
  if (8 * static_cast<double>(rows) * static_cast<double>(columns) > memory)
    file.refuse(name, "it is larger than this job's memory");
  return columns;
}

}  // namespace pairfuse
