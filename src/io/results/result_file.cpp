#include "io/results/result_file.hpp"

#include <fmt/format.h>

namespace pairfuse {
namespace {

void write_clustering(Hdf5Writer& file, const std::string& group, const Clustering& clustering) {
  const Matrix& coefficients = clustering.coefficients;
  file.write(group + "/labels", clustering.labels);
  file.write(group + "/coefficients", coefficients.values(), coefficients.rows(), coefficients.columns());
  file.write(group + "/shared", file.once(clustering.shared));
}

void write_names(Hdf5Writer& file, const std::string& name, const std::vector<std::string>& names) {
  file.write_texts(name, file.once(names).size(), [&](std::size_t k) { return names[k]; });
}

void write_graph(Hdf5Writer& file, const std::vector<Edge>& edges) {
  write_edge_ends(file, "graph/edges", edges);
  file.write_each<double>("graph/weights", edges.size(), std::nullopt,
                          [&](std::size_t e, double* weight) { *weight = edges[e].weight; });
}

void write_model(Hdf5Writer& file, const std::string& model, ColumnRoles roles, const Input& input,
                 const Result& result) {
  if (input.has_offset_dataset) roles.offset = "offset";
  write_names(file, "model/name", {model});
  write_names(file, "model/reference", {result.reference});
  write_names(file, "model/base_levels", input.base_levels);
  for (const auto& [name, columns] : listed_roles(roles))
    write_names(file, fmt::format("model/{}", name), *columns);
  for (const auto& [name, column] : single_roles(roles))
    write_names(file, fmt::format("model/{}", name), {*column});
  const auto set_flag = [&](const char* group, const char* name, bool value) {
    file.set_attribute(group, name, Global{value ? 1 : 0});
  };
  set_flag("/", "converged", result.status == Status::converged);
  set_flag("model", "named_units", !input.names.are_numbers());
  set_flag("model", "users_graph", result.is_users_graph);
  set_flag("selected", "round", result.selected.is_round);
  file.set_attribute("selected", "scatter", result.selected.scatter);
}

}  // namespace

std::vector<std::pair<const char*, std::vector<std::string>*>> listed_roles(ColumnRoles& roles) {
  return {{"unit", &roles.unit},
          {"varying", &roles.varying},
          {"shared", &roles.shared},
          {"coordinates", &roles.coordinates}};
}

std::vector<std::pair<const char*, std::string*>> single_roles(ColumnRoles& roles) {
  return {{"response", &roles.response}, {"event", &roles.event},     {"offset", &roles.offset},
          {"trials", &roles.trials},     {"weights", &roles.weights}, {"category", &roles.category},
          {"count", &roles.count}};
}

void write_edge_ends(Hdf5Writer& file, const std::string& name, const std::vector<Edge>& edges) {
  file.write_each<Global>(name, edges.size(), 2, [&](std::size_t e, Global* ends) {
    ends[0] = edges[e].from;
    ends[1] = edges[e].to;
  });
}

void write_result_file(const Communicator& comm, const std::string& path, const std::string& model,
                       const ColumnRoles& roles, const Input& input, const Result& result) {
  const UnitNames& names = input.names;
  Hdf5Writer file(comm, path);
  file.set_attribute("/", "format_version", kFormatVersion);
  file.write_texts("units", names.units().owned(), [&](std::size_t unit) { return names.name(unit); });
  write_names(file, "terms", result.terms);
  write_names(file, "shared_terms", result.shared_terms);
  write_graph(file, result.graph);
  for (std::size_t k = 0; k < result.fits.size(); ++k) {
    const Fit& fit = result.fits[k];
    const std::string group = fmt::format("fits/{}", k);
    write_clustering(file, group, fit.estimate);
    file.set_attribute(group, "lambda", fit.lambda);
    file.set_attribute(group, "converged", Global{fit.status == Status::converged ? 1 : 0});
  }
  write_clustering(file, "selected", result.selected.estimate);
  if (const Matrix& steadied = result.selected.steadied; comm.any(steadied.columns() > 0))
    file.write("selected/steadied", steadied.values(), steadied.rows(), steadied.columns());
  if (comm.any(result.tree.columns() > 0)) file.write("tree", result.tree.values(), result.tree.rows(), 4);
  if (!result.comparison.empty()) file.write("baseline/labels", result.baseline_labels);
  if (comm.any(result.places.columns() > 0))
    file.write("places", result.places.values(), result.places.rows(), result.places.columns());
  write_model(file, model, roles, input, result);
  file.close();
}

}  // namespace pairfuse
