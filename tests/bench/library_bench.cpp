// One fit through the library, on simulated data in memory, for whole_runs.py:
//     pairfuse_library_bench DESIGN UNITS SEED [--option value]...
// Prints the seconds of each phase as JSON.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <functional>
#include <map>
#include <pairfuse/pairfuse.hpp>

#include "base/stopwatch.hpp"
#include "parallel/memory.hpp"
#include "parallel/ownership.hpp"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace pairfuse;
  const MpiSession session(argc, argv);
  const Communicator comm = MpiSession::world();
  const std::vector<std::string> words(argv + 1, argv + argc);
  Simulation simulation;
  simulation.design = words.at(0);
  simulation.units = std::stoll(words.at(1));
  simulation.seed = std::stoll(words.at(2));
  const Ownership units = Ownership::even(comm, simulation.units);
  Simulated data = simulate(simulation, units.first(), units.owned());

  Options options;
  options.model = data.model;
  const std::map<std::string, std::string*> texts{{"--graph", &options.graph},
                                                  {"--penalty", &options.penalty},
                                                  {"--select", &options.select},
                                                  {"--baseline", &options.baseline},
                                                  {"--correlation", &options.correlation}};
  for (std::size_t k = 3; k < words.size(); k += 2) {
    if (words[k] == "--max-seconds") {
      options.max_seconds = std::stod(words.at(k + 1));
    } else {
      *texts.at(words[k]) = words.at(k + 1);
    }
  }
  const Stopwatch clock;
  const Result result = fit(comm.handle(), std::move(data.problem), options);
  const double whole = clock.seconds();
  const Seconds& seconds = result.seconds;
  const double memory = comm.max(static_cast<double>(peak_resident_bytes()));
  std::vector<std::string> fits;
  for (const Fit& entry : result.fits)
    fits.push_back(fmt::format(R"({{"iterations": {}}})", entry.iterations));
  if (comm.rank() > 0) return 0;
  fmt::print(R"({{"status": "{}", "edges": {}, "fits": [{}], "peak_rss_bytes": [{}], )", name(result.status),
             result.edges, fmt::join(fits, ", "), memory);
  fmt::print(R"("seconds": {{"graph": {}, "partition": {}, "solve": {}, "select": {}}}}})", seconds.graph,
             seconds.partition, seconds.solve, whole - seconds.graph - seconds.partition - seconds.solve);
}
