#include "io/csv/gunzip.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include "pairfuse/error.hpp"

namespace pairfuse {

Gunzip::Gunzip(std::string path) : path_(std::move(path)), stream_(std::make_unique<z_stream>()) {
  constexpr int kGzipWrapper = 16;
  if (inflateInit2(stream_.get(), MAX_WBITS + kGzipWrapper) != Z_OK) throw std::bad_alloc();
}

Gunzip::~Gunzip() { inflateEnd(stream_.get()); }

void Gunzip::feed(std::string& piece, bool is_last, std::string& out) {
  constexpr std::size_t kStep = 1 << 16;
  z_stream& stream = *stream_;
  stream.next_in = reinterpret_cast<Bytef*>(piece.data());
  stream.avail_in = static_cast<uInt>(piece.size());
  for (bool is_full = false; stream.avail_in > 0 || (is_full && !has_ended_);
       is_full = stream.avail_out == 0) {
    // A file may hold several streams, one after another.
    if (has_ended_) inflateReset(&stream);
    out.resize(out.size() + kStep);
    stream.next_out = reinterpret_cast<Bytef*>(out.data() + out.size() - kStep);
    stream.avail_out = kStep;
    const int status = inflate(&stream, Z_NO_FLUSH);
    out.resize(out.size() - stream.avail_out);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
      throw InputError(fmt::format("{}: the file is not in gzip's format, or is damaged", path_));
    has_ended_ = status == Z_STREAM_END;
  }
  if (is_last && !has_ended_) throw InputError(fmt::format("{}: the gzip file is cut short", path_));
}

}  // namespace pairfuse
