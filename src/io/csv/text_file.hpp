#pragma once

#include <iconv.h>

#include <cstdint>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>

#include "io/csv/gunzip.hpp"

namespace pairfuse {

/// Throws InputError unless the path names a regular file that can be read.
void require_readable(const std::string& path);

struct Encoding {
  std::string name = "UTF-8";
  std::string option = "--encoding";  ///< What sets it, for messages.
};

/// A file's text as UTF-8 without a byte-order mark, a piece at a time. Errors are InputError.
class TextFile {
 public:
  TextFile(const std::string& path, Encoding encoding);
  ~TextFile();
  TextFile(const TextFile&) = delete;
  TextFile& operator=(const TextFile&) = delete;

  /// Decodes up to `bytes` more of the file. The text lasts until the next call.
  std::string_view read(std::size_t bytes);

  /// Whether reading can begin in the middle. In a gzipped file, and in other encodings than UTF-8, a byte's
  /// meaning may depend on earlier ones.
  [[nodiscard]] bool can_seek() const;
  /// If so, before any `read`: goes past the first line end from this byte on, and returns where that is.
  /// Byte 0 begins a line by itself.
  std::uint64_t seek_line(std::uint64_t byte);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] std::uint64_t position() const { return position_; }

 private:
  [[noreturn]] void refuse(std::string_view decoded) const;

  std::string path_;
  Encoding encoding_;
  std::ifstream file_;
  std::optional<Gunzip> gunzip_;
  iconv_t converter_;
  std::uint64_t size_ = 0;
  std::uint64_t position_ = 0;
  std::uint64_t lines_ = 0;
  bool at_start_ = true;
  std::string raw_;  // Begins with the part of a character that the last piece cut off.
  std::string text_;
};

}  // namespace pairfuse
