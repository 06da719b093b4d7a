#include "harness.hpp"

#include <sys/mman.h>

#include <cmath>
#include <fstream>
#include <map>

#include "pairfuse/error.hpp"

namespace pairfuse::fuzz {

std::string as_file(const std::string& name, std::string_view bytes) {
  static std::map<std::string, std::string> paths;
  std::string& path = paths[name];
  if (path.empty()) path = "/proc/self/fd/" + std::to_string(memfd_create(name.c_str(), 0));
  expect((std::ofstream(path, std::ios::binary) << bytes << std::flush).good(), "the input can be saved");
  return path;
}

void expect(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(std::string("it does not hold that ") + promise);
}

Input few_units(const Communicator& comm, bool named) {
  const Texts names({"0", "1", "2", "03", "100000", "a", "B", "é"});
  std::vector<Global> numbers;
  return {{}, named ? UnitNames(comm, names, numbers) : UnitNames(comm, names.size())};
}

void expect_a_graph(const Input& input) {
  expect(input.problem.edges.has_value(), "there is a graph");
  for (const Edge& edge : input.problem.edges.value_or(std::vector<Edge>())) {
    expect(input.names.units().owns(edge.from) && input.names.units().owns(edge.to), "the ends are units");
    expect(edge.weight >= 0 && std::isfinite(edge.weight), "weights are finite and not negative");
  }
}

}  // namespace pairfuse::fuzz

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  try {
    pairfuse::fuzz::read_fuzzed(pairfuse::Communicator::alone(), {bytes, size});
  } catch (const pairfuse::InputError& refusal) {
    pairfuse::fuzz::expect(*refusal.what() != '\0', "a refusal has a message");
  }
  return 0;
}
