#include "session/result_files.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "io/csv/text_file.hpp"
#include "io/results/output_folder.hpp"
#include "io/text_output.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

constexpr std::string_view kPackedStart = "pairfuse result 1\n";

[[noreturn]] void refuse_packed() {
  throw InputError("the stored result is damaged, or needs a later pairfuse");
}

/// Takes the first `size` bytes, and a line break after them.
std::string_view take(std::string_view& bytes, std::size_t size) {
  if (size >= bytes.size() || bytes[size] != '\n') refuse_packed();
  return std::exchange(bytes, bytes.substr(size + 1)).substr(0, size);
}

}  // namespace

std::string file_bytes(const std::string& path) {
  std::string bytes(std::filesystem::file_size(path), '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes)))
    throw InputError(fmt::format("{}: the file cannot be read", path));
  return bytes;
}

ResultFiles ResultFiles::read(const std::string& folder) {
  ResultFiles files;
  files.folder_ = folder;
  for (const char* name : {"result.h5", "summary.json", "units.csv"}) require_readable(files.path(name));
  for (const char* name : OutputFolder::result_files()) {
    if (std::filesystem::is_regular_file(files.path(name))) files.add(name, file_bytes(files.path(name)));
  }
  return files;
}

void ResultFiles::write(const std::string& folder, bool force) const {
  const Communicator alone = Communicator::alone();
  OutputFolder output(alone, folder, force, {});
  for (const char* name : OutputFolder::result_files()) {
    if (files_.contains(name)) write_in_rank_order(alone, output.staged(name), files_.at(name));
  }
  output.commit(false);
}

std::string ResultFiles::pack() const {
  std::string bytes(kPackedStart);
  for (const auto& [name, content] : files_)
    bytes.append(fmt::format("{}\n{}\n", name, content.size())).append(content).push_back('\n');
  return bytes;
}

ResultFiles ResultFiles::unpack(std::string_view bytes) {
  if (!bytes.starts_with(kPackedStart)) refuse_packed();
  bytes.remove_prefix(kPackedStart.size());
  ResultFiles files;
  while (!bytes.empty()) {
    const std::string name(take(bytes, bytes.find('\n')));
    const std::string_view digits = take(bytes, bytes.find('\n'));
    std::size_t size = std::string_view::npos;
    std::from_chars(digits.data(), digits.data() + digits.size(), size);
    files.add(name, std::string(take(bytes, size)));
  }
  return files;
}

const std::string& ResultFiles::operator[](const std::string& name) const {
  static const std::string none;
  const auto found = files_.find(name);
  return found == files_.end() ? none : found->second;
}

TemporaryFolder::TemporaryFolder() : path_(std::filesystem::temp_directory_path() / "pairfuse-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw Error(fmt::format("{}: {}", path_, std::strerror(errno)));
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace pairfuse
