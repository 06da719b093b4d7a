#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/cells.hpp"
#include "io/hdf5/hdf5_input.hpp"
#include "io/hdf5/hdf5_reader.hpp"

namespace pairfuse {
namespace {

/// The categories of HDF5 input are named y0, y1, … by their columns.
void put_last(const Hdf5Reader& data, const std::string& reference, Matrix& y) {
  const std::optional<double> position =
      reference.starts_with('y') ? plain_number(reference.substr(1)) : std::nullopt;
  if (!position || *position < 0 || *position >= static_cast<double>(y.columns()))
    data.refuse("y", "the fit's categories came from a table, so the new counts must too");
  const auto column = static_cast<std::size_t>(*position);
  for (std::size_t row = 0; row < y.rows(); ++row)
    std::rotate(y[row] + column, y[row] + column + 1, y[row + 1]);
}

}  // namespace

NewRows read_new_hdf5(const std::string& path, const Encoder& encoder) {
  const Hdf5Reader data(path);
  const std::vector<std::size_t> first_shape = data.shape(data.has("y") ? "y" : data.has("x") ? "x" : "z");
  const std::size_t count = first_shape.empty() ? 0 : first_shape[0];
  const auto numbers = [&](const std::string& name, std::size_t columns, std::size_t length) {
    const std::vector<std::size_t> shape = data.shape(name);
    if (shape.empty() || shape.size() > 2 || shape[0] != length ||
        (shape.size() == 2 ? shape[1] : 1) != columns) {
      data.refuse(name, fmt::format("its shape is [{}], but the fit needs [{}, {}]", fmt::join(shape, ", "),
                                    length, columns));
    }
    std::vector<double> values = data.numbers(name, 0, length);
    const auto bad = std::ranges::find_if_not(values, [](double value) { return std::isfinite(value); });
    if (name != "y" && bad != values.end())
      data.refuse(name, fmt::format("row {}: a value must be finite, but this is {}",
                                    (bad - values.begin()) / columns, *bad));
    return values;
  };
  const auto terms = [&](const std::string& name, const Terms& fitted, std::size_t length) {
    const std::size_t width = term_names(fitted).size();
    return Matrix(length, width, width > 0 ? numbers(name, width, length) : std::vector<double>());
  };
  NewRows file;
  Rows& rows = file.rows;
  const std::size_t width = encoder.outcomes.size();
  rows.y =
      Matrix(count, width,
             data.has("y") ? numbers("y", width, count) : std::vector<double>(count * width, std::nan("")));
  if (encoder.model.outcome == Outcome::categories) put_last(data, encoder.outcomes.back(), rows.y);
  rows.x = terms("x", encoder.varying, count);
  rows.z = terms("z", encoder.shared, count);
  for (const auto& [name, column] :
       {std::pair("offset", &rows.offset), std::pair("trials", &rows.trials),
        std::pair("row_weights", &rows.weights), std::pair("status", &rows.status)}) {
    if (data.has(name)) *column = numbers(name, 1, count);
  }
  if (!data.has("offset") && !(encoder.roles.offset.empty() && encoder.roles.exposure.empty()))
    data.refuse("offset", "it is missing, but the fit had an offset");
  file.has_names = data.has("unit") && numbers("unit", 1, count).size() == count;
  file.unit_of_row.resize(count);
  std::iota(file.unit_of_row.begin(), file.unit_of_row.end(), 0);
  if (file.has_names) file.unit_of_row = data.integers("unit", 0, count);
  file.names = distinct_names(file.unit_of_row).strings();
  if (data.has("membership")) file.membership = terms("membership", encoder.membership, file.names.size());
  return file;
}

}  // namespace pairfuse
