#include "io/results/result_file.hpp"

#include <fmt/format.h>

#include "io/stored_encoder.hpp"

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

/// For a matrix that is shared out by rows, unless it has no columns.
void write_rows(const Communicator& comm, Hdf5Writer& file, const std::string& name, const Matrix& matrix) {
  if (const auto columns = static_cast<std::size_t>(comm.max(static_cast<double>(matrix.columns())));
      columns > 0)
    file.write(name, matrix.values(), matrix.rows(), columns);
}

/// For a matrix that all ranks have alike.
void write_once(const Communicator& comm, Hdf5Writer& file, const std::string& name, const Matrix& matrix) {
  file.write(name, matrix.values(), comm.rank() == 0 ? matrix.rows() : 0, matrix.columns());
}

void write_selection(const Communicator& comm, Hdf5Writer& file, const Selection& selected) {
  const Evidence& evidence = selected.evidence;
  write_clustering(file, "selected", selected.estimate);
  write_rows(comm, file, "selected/steadied", selected.steadied);
  write_rows(comm, file, "selected/memberships", evidence.memberships);
  if (comm.any(!evidence.probabilities.empty())) file.write("selected/probabilities", evidence.probabilities);
  if (selected.covariance.rows() > 0) write_once(comm, file, "selected/covariance", selected.covariance);
  if (comm.any(!selected.inferences.empty())) {
    const std::size_t p = selected.estimate.coefficients.columns();
    file.write_each<Global>("selected/estimate_flags", selected.sizes.size(), p,
                            [&](std::size_t cluster, Global* flags) {
                              for (std::size_t k = 0; k < p; ++k)
                                flags[k] = selected.inferences[cluster * p + k].flags;
                            });
  }
  if (comm.any(!selected.unit_intercepts.empty()))
    file.write("selected/unit_intercepts", selected.unit_intercepts);
  for (const auto& [name, value] : selected.loss_parameters) file.set_attribute("selected", name, value);
  if (evidence.model.kind.empty()) return;
  std::vector<std::string> names;
  for (const auto& [name, matrix] : evidence.model.parameters) {
    write_once(comm, file, "selected/model/parameters/" + name, matrix);
    names.push_back(name);
  }
  write_names(file, "selected/model/kind", {evidence.model.kind});
  write_names(file, "selected/model/names", names);
}

void write_graph(Hdf5Writer& file, const std::vector<Edge>& edges) {
  write_edge_ends(file, "graph/edges", edges);
  file.write_each<double>("graph/weights", edges.size(), std::nullopt,
                          [&](std::size_t e, double* weight) { *weight = edges[e].weight; });
}

void write_model(Hdf5Writer& file, const std::string& model, const Input& input, const Result& result) {
  write_names(file, "model/name", {model});
  write_names(file, "model/reference", {result.reference});
  write_encoder(file, input.encoder);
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

void write_edge_ends(Hdf5Writer& file, const std::string& name, const std::vector<Edge>& edges) {
  file.write_each<Global>(name, edges.size(), 2, [&](std::size_t e, Global* ends) {
    ends[0] = edges[e].from;
    ends[1] = edges[e].to;
  });
}

void write_result_file(const Communicator& comm, const std::string& path, const std::string& model,
                       const Input& input, const Result& result, const std::string& job) {
  const UnitNames& names = input.names;
  Hdf5Writer file(comm, path);
  file.set_attribute("/", "format_version", kFormatVersion);
  file.write_texts("units", names.units().owned(), [&](std::size_t unit) { return names.name(unit); });
  write_names(file, "job", {job});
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
  write_selection(comm, file, result.selected);
  write_rows(comm, file, "tree", result.tree);
  if (!result.comparison.empty()) file.write("baseline/labels", result.baseline_labels);
  write_rows(comm, file, "places", result.places);
  write_model(file, model, input, result);
  file.close();
}

}  // namespace pairfuse
