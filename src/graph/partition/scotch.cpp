#include "graph/partition/scotch.hpp"

#ifdef PAIRFUSE_SCOTCH
#include <mpi.h>

#include <clocale>
#include <cmath>
#include <cstdio>
#include <limits>
#include <numeric>
// ptscotch.h needs FILE and MPI to be declared first.
#include <ptscotch.h>

#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

/// Ends a Scotch object that was started.
template <class Object, void (*End)(Object*)>
struct Scoped {
  Scoped() = default;
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;
  ~Scoped() {
    if (is_started) End(&object);
  }

  bool started(int status) { return is_started = status == 0; }

  Object object{};
  bool is_started = false;
};

/// With a spare entry, since Scotch takes a null array for one that is not given.
template <class Values>
std::vector<SCOTCH_Num> as_numbers(const Values& values) {
  std::vector<SCOTCH_Num> numbers(values.begin(), values.end());
  numbers.push_back(0);
  return numbers;
}

/// Scotch prints the strategy's numbers and parses them again, which fails with a decimal comma.
bool set_strategy(SCOTCH_Strat& strategy, int ranks, int parts) {
  constexpr double kImbalance = 0.02;
  const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  const locale_t callers = uselocale(plain);
  const int status = SCOTCH_stratDgraphMapBuild(&strategy, SCOTCH_STRATSPEED, ranks, parts, kImbalance);
  uselocale(callers);
  freelocale(plain);
  return status == 0;
}

}  // namespace

bool scotch_can_take(const Communicator& comm, Global units, Global edges) {
  return comm.is_mpi() && 2 * edges + units < std::numeric_limits<SCOTCH_Num>::max() / 2;
}

std::optional<std::vector<int>> scotch_parts(const Communicator& comm, const Adjacency& adjacency,
                                             const std::vector<double>& work, int parts) {
  // Its builds for 32 and 64 bits have the same name, so the loader may pick the other one.
  if (comm.any(SCOTCH_numSizeof() != sizeof(SCOTCH_Num)))
    throw Error("the PT-Scotch that was loaded has integers of another size than pairfuse was built for");
  // Loads are whole numbers, whose sum must not overflow.
  const double scale = std::min(1.0, 1e8 / comm.sum(std::reduce(work.begin(), work.end())));
  std::vector<SCOTCH_Num> loads(work.size() + 1);
  std::ranges::transform(work, loads.begin(),
                         [&](double load) { return static_cast<SCOTCH_Num>(std::ceil(load * scale)); });
  std::vector<SCOTCH_Num> starts = as_numbers(adjacency.starts);
  std::vector<SCOTCH_Num> neighbours = as_numbers(adjacency.neighbours);
  std::vector<SCOTCH_Num> weights = as_numbers(adjacency.weights);
  std::vector<SCOTCH_Num> found(work.size() + 1);
  const auto units = static_cast<SCOTCH_Num>(work.size());
  const auto ends = static_cast<SCOTCH_Num>(adjacency.neighbours.size());
  const auto require = [&](bool succeeded) {
    if (!comm.all(succeeded)) throw Error("PT-Scotch could not partition the graph");
  };

  // A context of its own, with one thread and its own random numbers, makes the result repeatable. With more
  // threads Scotch would need MPI_THREAD_MULTIPLE.
  Scoped<SCOTCH_Context, SCOTCH_contextExit> context;
  require(context.started(SCOTCH_contextInit(&context.object)) &&
          SCOTCH_contextOptionSetNum(&context.object, SCOTCH_OPTIONNUMDETERMINISTIC, 1) == 0 &&
          SCOTCH_contextRandomClone(&context.object) == 0 &&
          SCOTCH_contextThreadSpawn(&context.object, 1, nullptr) == 0);
  SCOTCH_contextRandomSeed(&context.object, 1);
  const Communicator own(static_cast<MPI_Comm>(comm.handle()));
  Scoped<SCOTCH_Dgraph, SCOTCH_dgraphExit> graph;
  Scoped<SCOTCH_Dgraph, SCOTCH_dgraphExit> bound;
  Scoped<SCOTCH_Strat, SCOTCH_stratExit> strategy;
  if (!comm.all(graph.started(SCOTCH_dgraphInit(&graph.object, own.handle())))) return std::nullopt;
  require(SCOTCH_dgraphBuild(&graph.object, 0, units, units, starts.data(), nullptr, loads.data(), nullptr,
                             ends, ends, neighbours.data(), nullptr,
                             comm.any(weights.size() > 1) ? weights.data() : nullptr) == 0);
  require(bound.started(SCOTCH_dgraphInit(&bound.object, own.handle())) &&
          SCOTCH_contextBindDgraph(&context.object, &graph.object, &bound.object) == 0);
  require(strategy.started(SCOTCH_stratInit(&strategy.object)) &&
          set_strategy(strategy.object, comm.size(), parts));
  require(SCOTCH_dgraphPart(&bound.object, parts, &strategy.object, found.data()) == 0);
  return std::vector<int>(found.begin(), found.end() - 1);
}

}  // namespace pairfuse
#else
namespace pairfuse {

bool scotch_can_take(const Communicator& /*comm*/, Global /*units*/, Global /*edges*/) { return false; }

std::optional<std::vector<int>> scotch_parts(const Communicator& /*comm*/, const Adjacency& /*adjacency*/,
                                             const std::vector<double>& /*work*/, int /*parts*/) {
  return std::nullopt;
}

}  // namespace pairfuse
#endif
