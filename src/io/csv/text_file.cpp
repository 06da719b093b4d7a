#include "io/csv/text_file.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>

#include "base/names.hpp"
#include "io/file_kinds.hpp"
#include "io/limits.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

/// A 32-bit count vectorises better than std::count's.
std::uint32_t count_lines(std::string_view piece) {
  std::uint32_t lines = 0;
  for (const char letter : piece) lines += letter == '\n' ? 1 : 0;
  return lines;
}

}  // namespace

void require_readable(const std::string& path) {
  if (access(path.c_str(), R_OK) != 0) throw InputError(fmt::format("{}: {}", path, std::strerror(errno)));
  if (!std::filesystem::is_regular_file(path)) {
    throw InputError(
        fmt::format("{}: not a regular file; every rank reads it, so a folder or a pipe will not do", path));
  }
}

TextFile::TextFile(const std::string& path, Encoding encoding) : path_(path), encoding_(std::move(encoding)) {
  require_readable(path);
  if (is_gzipped(path)) gunzip_.emplace(path);
  file_.open(path, std::ios::binary);
  size_ = std::filesystem::file_size(path);
  converter_ = iconv_open("UTF-8", encoding_.name.c_str());
  if (reinterpret_cast<std::intptr_t>(converter_) == -1) {
    throw InputError(fmt::format("{}: {} is unknown; `iconv --list` shows the names", encoding_.option,
                                 in_quotes(encoding_.name)));
  }
}

TextFile::~TextFile() { iconv_close(converter_); }

bool TextFile::can_seek() const {
  return !gunzip_ && (folded(encoding_.name) == "utf-8" || folded(encoding_.name) == "utf8");
}

std::uint64_t TextFile::seek_line(std::uint64_t byte) {
  file_.seekg(static_cast<std::streamoff>(byte));
  at_start_ = byte == 0;
  position_ = byte;
  for (bool found = at_start_; !found && position_ < size_; ++position_) {
    if (position_ - byte > kLongestLine) throw InputError(fmt::format("{}: a line is too long", path_));
    const int letter = file_.get();
    found = letter == '\n' || (letter == '\r' && file_.peek() != '\n');
  }
  file_.clear();
  return position_;
}

std::string_view TextFile::read(std::size_t bytes) {
  bytes = std::min<std::uint64_t>(bytes, size_ - position_);
  const std::size_t left_over = raw_.size();
  raw_.resize(left_over + bytes);
  if (!file_.read(raw_.data() + left_over, static_cast<std::streamsize>(bytes))) {
    throw InputError(fmt::format("{}: the file could not be read to its end", path_));
  }
  position_ += bytes;
  if (gunzip_) {
    std::string packed = raw_.substr(left_over);
    raw_.resize(left_over);
    gunzip_->feed(packed, position_ == size_, raw_);
  }

  text_.resize(std::max(text_.size(), 4 * (raw_.size() + 1)));
  char* in = raw_.data();
  char* out = text_.data();
  std::size_t in_left = raw_.size();
  std::size_t out_left = text_.size();
  const bool failed = iconv(converter_, &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1);
  // Some encodings hold a letter back until they know that no accent follows.
  if (!failed && position_ == size_) iconv(converter_, nullptr, nullptr, &out, &out_left);
  std::string_view text(text_.data(), out);
  if (failed && (errno != EINVAL || position_ == size_)) refuse(text);
  if (const std::size_t nul = text.find('\0'); nul != std::string_view::npos) refuse(text.substr(0, nul));
  raw_.erase(0, raw_.size() - in_left);
  lines_ += count_lines(text);

  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (at_start_ && text.starts_with(kByteOrderMark)) {
    text.remove_prefix(kByteOrderMark.size());
    at_start_ = false;
  }
  at_start_ = at_start_ && text.empty();
  return text;
}

void TextFile::refuse(std::string_view decoded) const {
  refuse_other_formats(path_);
  throw InputError(
      fmt::format("{}, line {}: this is not {} text; name the file's encoding with {}, such as "
                  "windows-1252 or utf-16",
                  path_, lines_ + count_lines(decoded) + 1, encoding_.name, encoding_.option));
}

}  // namespace pairfuse
