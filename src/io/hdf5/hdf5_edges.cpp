#include "io/hdf5/hdf5_edges.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "io/graphs/edge_input.hpp"
#include "io/hdf5/shapes.hpp"
#include "parallel/memory.hpp"

namespace pairfuse {
namespace {

/// Batches keep the edges in memory once. R compresses a dataset as one chunk, which a smaller batch would
/// expand again and again.
std::size_t batch_of(const Hdf5Reader& file, const std::string& name) {
  return std::max<std::size_t>(1 << 17, file.chunk_rows(name));
}

void read_ends(const Hdf5Reader& file, const UnitNames& names, std::size_t first, std::span<Edge> edges) {
  std::vector<Global> ends = file.integers("edges", first, edges.size());
  if (names.are_numbers()) {
    for (Global& end : ends) end = end >= 0 && end < names.units().total() ? end : UnitNames::kUnknown;
  } else {
    ends = names.find(as_texts(ends));
  }
  for (std::size_t k = 0; k < edges.size(); ++k) edges[k] = {ends[2 * k], ends[2 * k + 1]};
}

void read_weights(const Communicator& comm, const Hdf5Reader& file, std::size_t first,
                  std::span<Edge> edges) {
  const std::vector<double> weights = file.numbers("weights", first, edges.size());
  comm.together([&] {
    for (std::size_t k = 0; k < weights.size(); ++k) {
      edges[k].weight = weights[k];
      if (weights[k] >= 0 && std::isfinite(weights[k])) continue;
      file.refuse("weights", fmt::format("row {}: a weight must be finite and not negative, but this is {}",
                                         first + k, weights[k]));
    }
  });
}

}  // namespace

void read_hdf5_edges(const Communicator& comm, const InputFiles& files, const Hdf5Reader& file,
                     Input& input) {
  const std::vector<std::size_t> shape = file.shape("edges");
  const std::size_t count = shape.empty() ? 1 : shape[0];
  if (count > 0 && (shape.size() != 2 || shape[1] != 2)) {
    file.refuse("edges", fmt::format("its shape is [{}], but it should be [edges, 2]{}",
                                     fmt::join(shape, ", "), count == 2 ? kTransposed : ""));
  }
  require_room(comm, static_cast<double>(count), 1);
  const Ownership share = Ownership::even(comm, static_cast<Global>(count));
  const bool weighted =
      count > 0 && file.has("weights") && checked_width(file, "weights", count, 1, total_memory(comm)) == 1;
  std::vector<Edge> edges;
  comm.together([&] { edges.resize(share.owned()); });
  in_batches(comm, edges.size(), batch_of(file, "edges"), [&](std::size_t first, std::size_t length) {
    read_ends(file, input.names, share.global(first), std::span(edges).subspan(first, length));
  });
  in_batches(comm, weighted ? edges.size() : 0, batch_of(file, "weights"),
             [&](std::size_t first, std::size_t length) {
               read_weights(comm, file, share.global(first), std::span(edges).subspan(first, length));
             });
  const auto describe = [&](std::size_t row, const Edge& edge) {
    const Global id = Hdf5Reader(files.data)
                          .integers("edges", share.global(row), 1)[edge.from == UnitNames::kUnknown ? 0 : 1];
    return StrayEnd{std::to_string(id),
                    fmt::format("{}, dataset /edges, row {}", files.data, share.global(row))};
  };
  settle_edges(comm, files, std::move(edges), describe, input);
}

}  // namespace pairfuse
