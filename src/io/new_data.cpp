#include "io/new_data.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "frame/spelling.hpp"
#include "io/csv/table_input.hpp"
#include "io/graphs/edge_input.hpp"
#include "io/hdf5/hdf5.hpp"
#include "io/hdf5/hdf5_input.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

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
  Input input{{}, UnitNames(alone, Texts(names), numbers)};
  if (input.names.units().owned() != names.size())
    throw InputError("--graph needs units that have names, in the fit and in the new data");
  require_readable(files.edges);
  read_graph_file(alone, files, input);
  std::vector<Edge> links;
  for (const Edge& edge : input.problem.edges.value_or(std::vector<Edge>())) {
    const auto [old, fresh] = std::minmax(edge.from, edge.to);
    if (old < fitted && fresh >= fitted) links.push_back({new_unit[fresh - fitted], old, edge.weight});
  }
  return links;
}

}  // namespace

NewData read_new_data(const InputFiles& files, const Encoder& encoder, const Clustering& fit,
                      std::vector<std::string> fitted_names, bool has_names) {
  require_readable(files.data);
  for (std::string& name : fitted_names) {
    if (may_compose(name)) name = composed(name);
  }
  NewRows given = is_hdf5(files.data) ? read_new_hdf5(files.data, encoder) : read_new_table(files, encoder);
  given.has_names = given.has_names && has_names;
  NewData data = make_new_units(std::move(given), files.data, encoder.model, fit, fitted_names);
  if (!files.edges.empty())
    data.units.edges = read_links(files, std::move(fitted_names), data.names, data.units.known_as);
  return data;
}

}  // namespace pairfuse
