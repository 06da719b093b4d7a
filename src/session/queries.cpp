#include "session/queries.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "frame/spelling.hpp"
#include "graph/sphere.hpp"
#include "io/csv/table_input.hpp"
#include "io/graphs/edge_input.hpp"
#include "io/hdf5/hdf5_input.hpp"
#include "io/results/result_tables.hpp"
#include "pairfuse/error.hpp"
#include "pairfuse/tree.hpp"

namespace pairfuse {
namespace {

/// The edges from new units to fitted ones. A name that both have is the fitted unit.
std::vector<Edge> find_links(const NewInput& given, std::vector<std::string> names,
                             const std::vector<std::string>& new_names, const std::vector<Global>& known_as) {
  const Global fitted = std::ssize(names);
  std::vector<Global> new_unit;
  for (std::size_t unit = 0; unit < new_names.size(); ++unit) {
    if (known_as[unit] >= 0) continue;
    names.push_back(new_names[unit]);
    new_unit.push_back(static_cast<Global>(unit));
  }
  std::vector<Global> numbers;
  Input input{{}, UnitNames(Communicator::alone(), Texts(names), numbers)};
  if (input.names.units().owned() != names.size())
    throw InputError("--graph needs units that have names, in the fit and in the new data");
  given.add_graph(input);
  std::vector<Edge> links;
  for (const Edge& edge : input.problem.edges.value_or(std::vector<Edge>())) {
    const auto [old, fresh] = std::minmax(edge.from, edge.to);
    if (old < fitted && fresh >= fitted) links.push_back({new_unit[fresh - fitted], old, edge.weight});
  }
  return links;
}

NewData encode(const StoredResult& result, const NewInput& input, const Encoder& encoder,
               const Clustering& fit) {
  std::vector<std::string> fitted_names = result.texts("units");
  for (std::string& name : fitted_names) {
    if (may_compose(name)) name = composed(name);
  }
  NewRows given = input.rows(encoder);
  given.has_names = given.has_names && result.flag("model", "named_units");
  NewData data = make_new_units(std::move(given), input.source, encoder.model, fit, fitted_names);
  if (input.add_graph)
    data.units.edges = find_links(input, std::move(fitted_names), data.names, data.units.known_as);
  return data;
}

struct Predicted {
  [[nodiscard]] const Prediction& of_row(std::size_t row) const {
    return predictions.units[data.given_rows[row].first];
  }

  NewData data;
  Predictions predictions;
};

Clustering at_lambda(const StoredResult& result, double lambda) {
  const std::vector<double> lambdas = result.lambdas();
  const auto nearest =
      std::ranges::min_element(lambdas, {}, [&](double value) { return std::abs(value - lambda); });
  if (nearest == lambdas.end() || !(std::abs(*nearest - lambda) <= 1e-5 * *nearest)) {
    throw InputError(
        fmt::format("--lambda {} is not on the path, which has {}", lambda, fmt::join(lambdas, ", ")));
  }
  return result.clustering(fmt::format("fits/{}", nearest - lambdas.begin()));
}

Clustering at_count(const StoredResult& result, Global clusters, std::optional<Global> least_size) {
  Cut request{clusters, least_size, std::nullopt};
  const std::vector<double> lambdas = result.lambdas();
  if (result.flag("model", "users_graph") && !lambdas.empty()) request.last_lambda = lambdas.back();
  return {clusters, cut(result.tree(), request), {}, {}};
}

}  // namespace

NewInput new_input_from(const InputFiles& files) {
  NewInput input{files.data,
                 [&](const Encoder& encoder) {
                   require_readable(files.data);
                   return is_hdf5(files.data) ? read_new_hdf5(files.data, encoder)
                                              : read_new_table(files, encoder);
                 },
                 nullptr};
  if (files.edges.empty()) return input;
  input.add_graph = [&](Input& units) {
    require_readable(files.edges);
    read_graph_file(Communicator::alone(), files, units);
  };
  return input;
}

TableView predictions_table(const StoredResult& result, const NewInput& input) {
  static constexpr std::array kSources{"known", "neighbours", "data", "prior"};
  const Encoder encoder = result.encoder();
  FittedClusters fitted = result.fitted_clusters();
  const auto all = std::make_shared<Predicted>();
  all->data = encode(result, input, encoder, fitted.clustering);
  if (encoder.on_sphere) {
    for (Matrix* degrees : {&fitted.places, &all->data.units.coordinates}) {
      if (degrees->columns() == 2) *degrees = on_unit_sphere(*degrees);
    }
  }
  all->predictions = predict(fitted, all->data.units);

  TableView table{all->data.given_rows.size()};
  table.texts("unit", [all](std::size_t row) { return all->data.names[all->data.given_rows[row].first]; });
  table.integers("cluster", [all](std::size_t row) { return all->of_row(row).clusters[0].second; });
  table.numbers("probability", [all](std::size_t row) { return all->of_row(row).clusters[0].first; });
  table.texts("source",
              [all](std::size_t row) { return kSources[static_cast<int>(all->of_row(row).source)]; });
  const bool is_regression = encoder.model.outcome == Outcome::response;
  for (std::size_t k = 0; k < all->predictions.fitted.columns(); ++k) {
    table.numbers(is_regression ? "fitted" : "fitted_" + encoder.outcomes.at(k), [all, k](std::size_t row) {
      const Local place = all->data.given_rows[row].second;
      return place == kNoLocal ? std::nan("") : all->predictions.fitted[place][k];
    });
  }
  return table;
}

void CutRequest::check() const {
  if (clusters.has_value() == lambda.has_value()) throw InputError("give either --clusters or --lambda");
  if (lambda && min_cluster_size) throw InputError("--min-cluster-size applies only to --clusters");
}

TableView cut_table(const StoredResult& result, const CutRequest& request) {
  const auto chosen = std::make_shared<Clustering>(
      request.lambda ? at_lambda(result, *request.lambda)
                     : at_count(result, request.clusters.value_or(0), request.min_cluster_size));
  const auto names = std::make_shared<std::vector<std::string>>(result.texts("units"));
  // The names' column keeps the labels alive.
  return unit_columns(
      names->size(), [names, chosen](std::size_t unit) { return (*names)[unit]; }, chosen->labels,
      request.lambda ? result.texts("terms") : std::vector<std::string>(),
      [chosen](std::size_t unit, std::size_t k) { return chosen->coefficients[chosen->labels[unit]][k]; });
}

}  // namespace pairfuse
