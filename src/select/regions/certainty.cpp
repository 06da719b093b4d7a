#include "select/regions/certainty.hpp"

#include "select/numbering.hpp"
#include "select/regions/borders.hpp"
#include "select/regions/chain.hpp"

namespace pairfuse {
namespace {

constexpr std::array kPlaces{&Segment::first, &Segment::last, &Segment::earliest_first,
                             &Segment::latest_first};

/// Collective. Turns the segments' places on the chain into the units there.
void name_units(const RegionProblem& problem, const std::vector<Global>& unit_of_node,
                std::vector<Segment>& segments) {
  Numbering wanted;
  for (Segment& segment : segments) {
    for (const auto field : kPlaces) segment.*field = wanted(segment.*field);
  }
  std::vector<Global> units(wanted.keys().size());
  for (std::size_t node = 0; node < unit_of_node.size(); ++node) {
    if (const Local at = wanted.find(problem.places[node]); at != kNoLocal) units[at] = unit_of_node[node];
  }
  problem.comm().sum(units);
  for (Segment& segment : segments) {
    for (const auto field : kPlaces) segment.*field = units[segment.*field];
  }
}

}  // namespace

std::size_t add_certainty(const RegionProblem& problem, const Blocks& blocks, const RegionFit& fit,
                          const std::vector<Global>& unit_of_node, Evidence& evidence) {
  const Labels labels = blocks.on_blocks(problem.comm(), fit.labels);
  std::vector<double> probabilities;
  std::size_t gradual = 0;
  if (problem.is_chain) {
    const Global last = problem.graph.nodes().total() - 1;
    const std::vector<Local> numbers =
        in_order_of_first_units(problem.comm(), fit.labels, fit.count(), unit_of_node);
    std::vector<Segment>& segments = evidence.segments = {{numbers[0], 0, last}};
    for (const BreakPlace& found :
         break_places(blocks, labels, fit.noise.mean(&ColumnNoise::correlation), probabilities)) {
      const std::vector<Global>& places = blocks.first_places;
      gradual += found.is_gradual ? 1 : 0;
      segments.back().last = places[found.first] - 1;
      segments.push_back({numbers[segments.size()], places[found.first], last, places[found.earliest],
                          places[found.latest], found.probability});
    }
    name_units(problem, unit_of_node, segments);
  } else {
    probabilities = region_probabilities(blocks, labels, fit.noise.long_run_variance());
  }
  evidence.probabilities = take_rows(probabilities, blocks.of_node);
  return gradual;
}

}  // namespace pairfuse
