#include "io/text_output.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/files.hpp"
#include "pairfuse/error.hpp"
#include "parallel/ownership.hpp"

namespace pairfuse {
namespace {

bool write_part(const std::string& path, std::string_view text, Global offset) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  if (file < 0) return false;
  const bool written = write_at(file, std::as_bytes(std::span(text)), offset);
  return close(file) == 0 && written;
}

}  // namespace

void write_in_rank_order(const Communicator& comm, const std::string& path,
                         const std::function<void(const TextSink&)>& produce) {
  Global offset = 0;
  const TextSink write = [&](std::string_view piece) {
    if (piece.empty()) return;
    if (!write_part(path, piece, offset)) throw Error(fmt::format("{}: {}", path, std::strerror(errno)));
    offset += std::ssize(piece);
  };
  std::vector<std::string> waiting;
  const TextSink keep = [&](std::string_view piece) {
    waiting.emplace_back(piece);
    offset += std::ssize(piece);
  };
  comm.together([&] { produce(comm.rank() == 0 ? write : keep); });
  offset = Ownership(comm, offset).first();
  comm.together([&] { std::ranges::for_each(waiting, write); });
}

void write_in_rank_order(const Communicator& comm, const std::string& path, std::string_view text) {
  write_in_rank_order(comm, path, [&](const TextSink& sink) { sink(text); });
}

}  // namespace pairfuse
