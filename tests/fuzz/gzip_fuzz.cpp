#include <zlib.h>

#include "harness.hpp"
#include "io/csv/gunzip.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse::fuzz {
namespace {

std::string gzipped(std::string text) {
  constexpr int kGzipWrapper = 16;
  constexpr int kMemoryLevel = 1;
  z_stream stream{};
  deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + kGzipWrapper, kMemoryLevel, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = static_cast<uInt>(text.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  expect(deflate(&stream, Z_FINISH) == Z_STREAM_END, "the text can be packed");
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string expanded(std::string_view packed, std::size_t step) {
  Gunzip gunzip("input");
  std::string text;
  for (std::size_t first = 0; first < packed.size(); first += step) {
    std::string piece(packed.substr(first, step));
    gunzip.feed(piece, first + step >= packed.size(), text);
  }
  return text;
}

}  // namespace

/// The last byte gives the length of the pieces, and the one before it how often the text is repeated. The
/// bytes are packed as two streams and expanded again, and then taken for a gzip file themselves.
void read_fuzzed(const Communicator& /*comm*/, std::string_view bytes) {
  if (bytes.size() < 2) return;
  const std::size_t step = 32 + 8 * static_cast<unsigned char>(bytes.back());
  std::string text;
  for (int k = 0; k < static_cast<unsigned char>(bytes[bytes.size() - 2]); ++k) text += bytes;
  const std::string packed = gzipped(text) + gzipped(std::string(bytes));
  try {
    expect(expanded(packed, step) == text.append(bytes), "a packed text comes back as it was");
  } catch (const InputError&) {
    expect(false, "a whole gzip file is read");
  }
  constexpr std::size_t kHeaderBytes = 10;
  expanded(packed.substr(0, kHeaderBytes).append(bytes), step);
}

}  // namespace pairfuse::fuzz
