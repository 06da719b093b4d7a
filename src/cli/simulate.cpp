#include <fmt/format.h>

#include <filesystem>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "io/results/output_file.hpp"
#include "io/results/simulation_files.hpp"
#include "io/shell_words.hpp"
#include "pairfuse/error.hpp"
#include "parallel/memory.hpp"

namespace pairfuse {
namespace {

/// The options with which `fit` reads the file.
std::string fit_options(const Simulation& simulation, const Simulated& data, bool as_table,
                        const std::string& edge_path) {
  const Rows& rows = data.problem.rows;
  std::string options = "--model " + data.model;
  if (simulation.intercept == "unit") options += " --intercept unit";
  if (!as_table) return options;
  options += rows.starts.empty() ? " --unit unit" : " --unit unit --time time";
  if (rows.z.columns() > 0) options += " --response y --shared z0";
  if (!rows.status.empty()) options += " --status status";
  for (std::size_t k = 0; k < rows.x.columns(); ++k)
    options += fmt::format("{}x{}", k == 0 ? " --varying " : ",", k);
  return data.problem.edges ? options + " --graph " + shell_word(edge_path) : options;
}

}  // namespace

int run_simulate(const Communicator& comm, const std::vector<std::string>& words) {
  Simulation simulation;
  std::string out;
  bool force = false;
  bool quiet = false;
  Arguments arguments(
      "simulate", "Makes data with known groups.",
      "Example:\n  pairfuse simulate binary --units 200 --correlation-value 0.3 --seed 7 --out panel.csv");
  arguments.add("DESIGN", simulation.design, "",
                "points, grid, counts, gaussian, binary, poisson, negbin, huber or cox");
  arguments.require();
  arguments.add("--out", out, "FILE", "A .h5 or .csv file");
  arguments.require();
  arguments.add("--units", simulation.units, "M", "How many units (default: 300)");
  arguments.add("--seed", simulation.seed, "S", "The same seed gives the same data (default: 1)");
  arguments.add("--groups", simulation.groups, "K", "How many true groups (default: 3)");
  arguments.add("--rows", simulation.rows, "N", "Rows per unit, or events for counts");
  arguments.add("--dimensions", simulation.dimensions, "P", "Coefficients per unit");
  arguments.add("--separation", simulation.separation, "D", "Between neighbouring groups' coefficients");
  arguments.add("--correlation", simulation.correlation, "KIND", "exchangeable (default) or ar1, in a panel");
  arguments.add("--correlation-value", simulation.correlation_value, "R", "Of the latent noise (default: 0)");
  arguments.add("--intercept", simulation.intercept, "KIND",
                "varying (default), or unit for a level per unit");
  arguments.flag("--force", force, "Replace FILE");
  arguments.flag("--quiet", quiet, "Print errors only");
  if (!parse_together(comm, arguments, words)) return kDone;

  std::filesystem::path path(out);
  const bool as_table = path.extension() == ".csv";
  if (!as_table && path.extension() != ".h5" && path.extension() != ".hdf5")
    throw InputError("--out must end in .h5 or .csv");
  const Rows one = simulate(simulation, 0, 1).problem.rows;
  const auto numbers = static_cast<double>(one.y.values().size() + one.x.values().size() +
                                           one.z.values().size() + 2 * one.time.size() + 8);
  constexpr double kBytesPerNumber = 10;
  if (numbers * static_cast<double>(simulation.units) * kBytesPerNumber > total_memory(comm))
    throw InputError("--units: so many would not fit in this job's memory");

  const Ownership units = Ownership::even(comm, simulation.units);
  const OutputFile file(comm, out, force);
  const Simulated data = simulate(simulation, units.first(), units.owned());
  const std::string edge_path = path.replace_extension().string() + "_edges.csv";
  if (as_table) {
    std::optional<OutputFile> edges;
    if (data.problem.edges) edges.emplace(comm, edge_path, force);
    write_simulation_table(comm, file.staged(), edges ? edges->staged() : "", units, data);
    if (edges) edges->commit();
  } else {
    write_simulation_hdf5(comm, file.staged(), units, data);
  }
  file.commit();
  if (comm.rank() == 0 && !quiet) {
    fmt::print("Wrote {} units in {} group(s). To fit them:\n  pairfuse fit {} {} --truth truth --out DIR\n",
               simulation.units, simulation.groups, shell_word(out),
               fit_options(simulation, data, as_table, edge_path));
  }
  return kDone;
}

}  // namespace pairfuse
