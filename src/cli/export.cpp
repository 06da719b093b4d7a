#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "io/csv/csv_writer.hpp"
#include "io/results/result_tables.hpp"
#include "io/results/stored_result.hpp"
#include "pairfuse/error.hpp"
#include "pairfuse/tree.hpp"

namespace pairfuse {
namespace {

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

void write_cut(const std::string& path, const StoredResult& result, const std::vector<std::string>& terms,
               const Clustering& chosen) {
  const std::vector<std::string> units = result.texts("units");
  write_csv(Communicator::alone(), path, unit_header(terms), [&](CsvWriter& table) {
    for (std::size_t unit = 0; unit < units.size(); ++unit) {
      table << units[unit] << chosen.labels[unit];
      for (std::size_t k = 0; k < terms.size(); ++k) table << chosen.coefficients[chosen.labels[unit]][k];
      table.end_line();
    }
  });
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
  if (lambda && least_size) throw InputError("--min-cluster-size applies only to --clusters");

  return write_from_result(
      comm, folder, out, force, [&](const StoredResult& result, const std::string& path) {
        if (lambda) return write_cut(path, result, result.texts("terms"), at_lambda(result, *lambda));
        write_cut(path, result, {}, at_count(result, clusters.value_or(0), least_size));
      });
}

}  // namespace pairfuse
