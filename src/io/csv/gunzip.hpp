#pragma once

#include <memory>
#include <string>
#include <string_view>

struct z_stream_s;

namespace pairfuse {

/// Expands a gzip file, given in pieces. Errors are InputError.
class Gunzip {
 public:
  explicit Gunzip(std::string path);
  ~Gunzip();
  Gunzip(const Gunzip&) = delete;
  Gunzip& operator=(const Gunzip&) = delete;

  /// Adds to `out` all that can be expanded so far.
  void feed(std::string& piece, bool is_last, std::string& out);

 private:
  std::string path_;
  std::unique_ptr<z_stream_s> stream_;
  bool has_ended_ = false;
};

}  // namespace pairfuse
