// One fit through the library, for whole_runs.py: pairfuse_library_bench DATA.h5 [option=value]...
// Prints a summary as JSON, with the seconds of `fit` alone as `call`.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <pairfuse/pairfuse.hpp>

#include "base/stopwatch.hpp"
#include "parallel/memory.hpp"
#include "session/request.hpp"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace pairfuse;
  const MpiSession session(argc, argv);
  const Communicator comm = MpiSession::world();
  const std::vector<std::string> words(argv + 1, argv + argc);
  Request request;
  request.files.data = words.at(0);
  for (const std::string& word : std::span(words).subspan(1))
    request.set(word.substr(0, word.find('=')), {word.substr(word.find('=') + 1)});
  request.finish();
  Input input = read_input(comm, request.files, request.options);

  const Stopwatch clock;
  const Result result = fit(comm.handle(), std::move(input.problem), request.options);
  const double call = clock.seconds();
  const double memory = comm.max(static_cast<double>(peak_resident_bytes()));
  if (comm.rank() > 0) return 0;
  std::vector<std::string> fits;
  fits.reserve(result.fits.size());
  for (const Fit& entry : result.fits)
    fits.push_back(fmt::format(R"({{"iterations": {}}})", entry.iterations));
  const Seconds& seconds = result.seconds;
  fmt::print(R"({{"call": {}, "status": "{}", "edges": {}, "fits": [{}], "peak_rss_bytes": [{}], )", call,
             name(result.status), result.edges, fmt::join(fits, ", "), memory);
  fmt::print(R"("seconds": {{"graph": {}, "partition": {}, "solve": {}, "select": {}}}}})", seconds.graph,
             seconds.partition, seconds.solve, seconds.select);
}
