#include <fmt/format.h>

#include <cmath>

#include "base/names.hpp"
#include "io/graphs/edge_input.hpp"
#include "io/graphs/neighbour_list.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

struct Banner {
  bool is_dense;
  bool has_values;
  bool is_symmetric;
};

Banner read_banner(const std::string& path, const Words& first) {
  std::vector<std::string> words(first.words.size());
  std::ranges::transform(first.words, words.begin(), folded);
  if (words.size() != 5 || words[0] != "%%matrixmarket" || words[1] != "matrix")
    refuse_line(path, first.line,
                "a Matrix Market file begins like %%MatrixMarket matrix coordinate real general");
  const auto require_among = [&](const std::string& word, const std::vector<std::string>& known) {
    if (std::ranges::count(known, word) == 0)
      refuse_line(path, first.line,
                  fmt::format("a graph's matrix cannot be {}; {}", in_quotes(word), suggestion("", known)));
  };
  require_among(words[2], {"coordinate", "array"});
  require_among(words[3], {"real", "double", "integer", "unsigned-integer", "pattern"});
  require_among(words[4], {"general", "symmetric"});
  return {words[2] == "array", words[2] == "array" || words[3] != "pattern", words[4] == "symmetric"};
}

/// A dense matrix runs down each column, and a symmetric one from the diagonal.
void place_dense_entries(const Banner& banner, Global size, const Ownership& entries, NeighbourList& list) {
  Global column = 0;
  Global row = entries.first();
  for (std::size_t k = 0; k < entries.owned(); ++k, ++row) {
    while (row >= size) {
      ++column;
      row -= size - (banner.is_symmetric ? column : 0);
    }
    list.from.push_back(std::to_string(row + 1));
    list.to.push_back(std::to_string(column + 1));
  }
}

}  // namespace

NeighbourList read_matrix_market(const Communicator& comm, const std::string& path,
                                 const TextFormat& format) {
  const std::vector<Words> head = first_lines(comm, path, format, 2);
  const Banner banner = read_banner(path, head[0]);
  std::vector<Global> sizes;
  for (const std::string& word : head.back().words) sizes.push_back(whole_number(word).value_or(-1));
  if (sizes.size() != (banner.is_dense ? 2 : 3) || std::ranges::min(sizes) < 0)
    refuse_line(path, head.back().line,
                banner.is_dense ? "the numbers of rows and columns should follow the comments"
                                : "the numbers of rows, columns and entries should follow the comments");
  if (sizes[0] != sizes[1])
    refuse_line(path, head[1].line,
                fmt::format("a graph's matrix is square, but this one is {} by {}", sizes[0], sizes[1]));

  const std::size_t columns = (banner.is_dense ? 0 : 2) + (banner.has_values ? 1 : 0);
  Table table = load_words(comm, path, format, head[1].line + 1, columns);
  const Ownership entries(comm, table.rows());
  const auto size = static_cast<double>(sizes[0]);
  const double promised = !banner.is_dense      ? static_cast<double>(sizes[2])
                          : banner.is_symmetric ? size * (size + 1) / 2
                                                : size * size;
  if (static_cast<double>(entries.total()) != promised)
    throw InputError(fmt::format("{}: the file has {} entries, but its header promises {}", path,
                                 entries.total(), promised));

  NeighbourList list;
  list.areas = sizes[0];
  list.lines = table.lines();
  if (banner.has_values) list.weights = read_edge_weights(table, columns - 1);
  if (banner.is_dense) {
    place_dense_entries(banner, sizes[0], entries, list);
  } else {
    list.from = table.take_cells(0);
    list.to = table.take_cells(1);
  }
  return list;
}

}  // namespace pairfuse
