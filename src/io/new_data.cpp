#include "io/new_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/buckets.hpp"
#include "base/rows.hpp"
#include "io/csv/text_file.hpp"
#include "io/graphs/edge_input.hpp"
#include "io/new_rows.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

/// Takes the weight off the rows whose outcome is unknown, and refuses those whose outcome is impossible.
void weigh_rows(const std::string& path, const ModelInfo& type, Rows& rows) {
  rows.weights.resize(rows.y.rows(), 1);
  for (std::size_t row = 0; row < rows.y.rows(); ++row) {
    for (double& y : std::span(rows.y[row], rows.y.columns())) {
      if (std::isnan(y) && type.outcome != Outcome::values) y = rows.weights[row] = 0;
      const std::string_view cause = std::isinf(y) || rows.weights[row] < 0
                                         ? "a value is infinite, or a weight negative"
                                         : type.objection(y, value_or(rows.trials, row, 1));
      if (!cause.empty()) throw InputError(fmt::format("{}, row {} of the data: {}", path, row + 1, cause));
    }
  }
}

/// The edges from new units to fitted ones. A name that both have is the fitted unit.
std::vector<Edge> read_links(const InputFiles& files, std::vector<std::string> names,
                             const std::vector<std::string>& new_names, const std::vector<Global>& known_as) {
  const Communicator alone = Communicator::alone();
  const Global fitted = std::ssize(names);
  std::vector<Global> new_unit;
  for (std::size_t unit = 0; unit < new_names.size(); ++unit) {
    if (known_as[unit] >= 0) continue;
    names.push_back(new_names[unit]);
    new_unit.push_back(static_cast<Global>(unit));
  }
  std::vector<Global> numbers;
  Input input{{}, UnitNames(alone, Texts(names), numbers), 0, {}, {}};
  if (input.names.units().owned() != names.size())
    throw InputError("--graph needs units that have names, in the fit and in the new data");
  require_readable(files.edges);
  read_edge_file(alone, files, input);
  std::vector<Edge> links;
  for (const Edge& edge : input.problem.edges.value_or(std::vector<Edge>())) {
    const auto [old, fresh] = std::minmax(edge.from, edge.to);
    if (old < fitted && fresh >= fitted) links.push_back({new_unit[fresh - fitted], old, edge.weight});
  }
  return links;
}

}  // namespace

NewData read_new_data(const StoredResult& result, const InputFiles& files) {
  require_readable(files.data);
  NewRows file = is_hdf5(files.data) ? read_new_hdf5(result, files.data) : read_new_table(result, files);
  weigh_rows(files.data, result.model(), file.rows);

  NewData data{
      {std::move(file.rows), std::move(file.coordinates), std::vector<Global>(file.names.size(), -1), {}},
      std::move(file.names),
      {}};
  const Buckets by_unit(file.unit_of_row.size(), data.names.size(),
                        [&](std::size_t row) { return file.unit_of_row[row]; });
  reorder_rows(data.units.rows, by_unit.order());
  data.units.rows.starts.assign(by_unit.starts().begin(), by_unit.starts().end());
  data.file_rows.resize(file.unit_of_row.size());
  for (Local place = 0; place < data.file_rows.size(); ++place)
    data.file_rows[by_unit.order()[place]] = {file.unit_of_row[by_unit.order()[place]], place};

  std::vector<Global> numbers;
  if (file.has_names && result.flag("model", "named_units"))
    data.units.known_as =
        UnitNames(Communicator::alone(), Texts(result.texts("units")), numbers).find(Texts(data.names));
  if (!files.edges.empty())
    data.units.edges = read_links(files, result.texts("units"), data.names, data.units.known_as);
  return data;
}

}  // namespace pairfuse
