#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "io/csv_writer.hpp"
#include "io/stored_result.hpp"
#include "pairfuse/error.hpp"
#include "pairfuse/tree.hpp"

namespace pairfuse {
namespace {

Clustering at_lambda(const StoredResult& result, double lambda) {
  const std::vector<double> lambdas = result.lambdas();
  const auto nearest =
      std::ranges::min_element(lambdas, {}, [&](double value) { return std::abs(value - lambda); });
  if (nearest == lambdas.end() || !(std::abs(*nearest - lambda) <= 1e-5 * lambda)) {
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

int run_export(const Communicator& comm, const std::vector<std::string>& words) {
  std::string folder;
  std::string out;
  std::optional<Global> clusters;
  std::optional<Global> least_size;
  std::optional<double> lambda;
  bool force = false;
  Arguments arguments("export", "Writes another cut of a finished path, without solving again.",
                      "Example:\n  pairfuse export towns --clusters 5 --out five.csv");
  arguments.add("DIR", folder, "", "The results of a fit");
  arguments.require();
  arguments.add("--out", out, "FILE", "A CSV file with each unit's cluster");
  arguments.require();
  arguments.add("--clusters", clusters, "K", "Cut the fusion tree into this many");
  arguments.add("--min-cluster-size", least_size, "N",
                "Smaller branches are outliers (default: a twentieth of the mean size)");
  arguments.add("--lambda", lambda, "L", "Or give the penalised fit at this value on the path");
  arguments.flag("--force", force, "Replace FILE");
  if (!parse_together(comm, arguments, words)) return kDone;
  if (clusters.has_value() == lambda.has_value()) throw InputError("give either --clusters or --lambda");

  return write_from_result(comm, out, force, [&](std::string& text) {
    const StoredResult result(folder);
    const Clustering chosen =
        clusters ? at_count(result, *clusters, least_size) : at_lambda(result, lambda.value_or(0));
    std::vector<std::string> header = lambda ? result.texts("terms") : std::vector<std::string>();
    header.insert(header.begin(), {"unit", "cluster"});
    CsvWriter table(comm, header);
    const std::vector<std::string> units = result.texts("units");
    for (std::size_t unit = 0; unit < units.size(); ++unit) {
      table << units[unit] << chosen.labels[unit];
      for (std::size_t k = 0; k < chosen.coefficients.columns(); ++k)
        table << chosen.coefficients[chosen.labels[unit]][k];
      table.end_line();
    }
    text = table.text();
    return result.flag("/", "converged");
  });
}

}  // namespace pairfuse
