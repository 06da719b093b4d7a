#include "report/segments.hpp"

#include <cmath>

#include "report/collect.hpp"

namespace pairfuse {

std::vector<NamedSegment> name_segments(const Communicator& comm, const Result& result,
                                        const UnitName& name_of) {
  const std::vector<Segment>& segments = result.selected.evidence.segments;
  if (segments.empty()) return {};
  std::vector<Global> wanted;
  for (const Segment& segment : segments)
    wanted.insert(wanted.end(), {segment.first, segment.last, segment.earliest_first, segment.latest_first});
  const Ownership units(comm, result.selected.estimate.labels.size());
  std::vector<std::string> names = report::look_up(comm, units, wanted, name_of);
  const std::vector<double> times = report::look_up(comm, units, wanted, [&](std::size_t unit) {
    return result.times.empty() ? std::nan("") : result.times[unit];
  });
  const std::vector<Global> positions = report::collect(comm, result.chain_positions, wanted);
  const auto place = [&](std::size_t k) { return Place{positions[k], std::move(names[k]), times[k]}; };
  std::vector<NamedSegment> named;
  named.reserve(segments.size());
  for (const Segment& segment : segments) {
    const std::size_t k = 4 * named.size();
    named.push_back(
        {segment.cluster, place(k), place(k + 1), place(k + 2), place(k + 3), segment.probability});
  }
  return named;
}

}  // namespace pairfuse
