#include "io/results/stored_result.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/csv/text_file.hpp"
#include "io/results/result_file.hpp"
#include "model/registry.hpp"
#include "pairfuse/error.hpp"
#include "pairfuse/tree.hpp"

namespace pairfuse {
namespace {

std::string result_path(const std::string& folder) {
  require_readable(folder + "/result.h5");
  return folder + "/result.h5";
}

}  // namespace

StoredResult::StoredResult(const std::string& folder) : file_(result_path(folder)) { check_version(folder); }

StoredResult::StoredResult(const std::string& name, std::string_view image) : file_(name, image) {
  check_version(name);
}

void StoredResult::check_version(const std::string& name) const {
  if (const double version = file_.number("/", "format_version"); version > kFormatVersion) {
    throw InputError(
        fmt::format("{}: the result has format version {}, and needs a later pairfuse", name, version));
  }
}

std::size_t StoredResult::rows(const std::string& name) const {
  const std::vector<std::size_t> shape = file_.shape(name);
  if (shape.empty()) file_.refuse(name, "it is not a table");
  return shape[0];
}

std::string StoredResult::text(const std::string& name) const {
  if (rows(name) != 1) file_.refuse(name, "it should hold one text");
  return texts(name)[0];
}

Matrix StoredResult::matrix(const std::string& name) const {
  const std::vector<std::size_t> shape = file_.shape(name);
  if (shape.size() != 2) file_.refuse(name, "it is not a matrix");
  return {shape[0], shape[1], file_.numbers(name, 0, shape[0])};
}

Clustering StoredResult::clustering(const std::string& group) const {
  Clustering stored{0, file_.integers(group + "/labels", 0, rows(group + "/labels")),
                    matrix(group + "/coefficients"), numbers(group + "/shared")};
  stored.clusters = static_cast<Global>(stored.coefficients.rows());
  const bool whole =
      stored.labels.size() == rows("units") && stored.coefficients.columns() == rows("terms") &&
      stored.shared.size() == rows("shared_terms") &&
      std::ranges::all_of(stored.labels, [&](Global label) { return label >= 0 && label < stored.clusters; });
  if (!whole) file_.refuse(group, "its parts do not fit together");
  return stored;
}

std::vector<double> StoredResult::lambdas() const {
  std::vector<double> values;
  while (file_.has(fmt::format("fits/{}", values.size())))
    values.push_back(file_.number(fmt::format("fits/{}", values.size()), "lambda"));
  return values;
}

Matrix StoredResult::tree() const {
  if (!file_.has("tree"))
    file_.refuse("tree", "there is no tree, as after --select none or --groups; fit again without those");
  Matrix linkage = matrix("tree");
  if (linkage.rows() + 1 != rows("units") || !is_linkage(linkage))
    file_.refuse("tree", "it is not a linkage matrix of the units");
  return linkage;
}

FittedModel StoredResult::selection_model() const {
  if (!file_.has("selected/model")) return {};
  FittedModel model{text("selected/model/kind"), {}};
  for (const std::string& name : texts("selected/model/names"))
    model.parameters[name] = matrix("selected/model/parameters/" + name);
  return model;
}

FittedClusters StoredResult::fitted_clusters() const {
  const ModelType& type = find_model(text("model/name"));
  std::map<std::string, double> loss_parameters;
  for (std::size_t k = 0; type.family && k < type.family->parameters().size(); ++k) {
    const std::string& name = type.family->parameters()[k].name;
    loss_parameters[name] = file_.number("selected", name);
  }
  return {.model = text("model/name"),
          .loss = nullptr,
          .clustering = clustering("selected"),
          .scatter = file_.number("selected", "scatter"),
          .is_round = flag("selected", "round"),
          .places = matrix_if_any("places"),
          .has_coordinates = !encoder().roles.coordinates.empty(),
          .steadied = matrix_if_any("selected/steadied"),
          .selection_model = selection_model(),
          .probabilities =
              file_.has("selected/probabilities") ? numbers("selected/probabilities") : std::vector<double>(),
          .memberships = matrix_if_any("selected/memberships"),
          .loss_parameters = std::move(loss_parameters),
          .unit_intercepts = file_.has("selected/unit_intercepts") ? numbers("selected/unit_intercepts")
                                                                   : std::vector<double>()};
}

}  // namespace pairfuse
