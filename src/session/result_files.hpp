#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace pairfuse {

/// The files of a result's folder, in memory. Errors are InputError.
class ResultFiles {
 public:
  static ResultFiles read(const std::string& folder);
  static ResultFiles unpack(std::string_view bytes);

  void write(const std::string& folder, bool force) const;
  [[nodiscard]] std::string pack() const;

  [[nodiscard]] bool has(const std::string& name) const { return files_.contains(name); }
  /// A file's bytes, or nothing if there is no such file.
  [[nodiscard]] const std::string& operator[](const std::string& name) const;
  /// What messages call a file.
  [[nodiscard]] std::string path(const std::string& name) const { return folder_ / name; }
  void add(const std::string& name, std::string bytes) { files_[name] = std::move(bytes); }

 private:
  std::filesystem::path folder_;
  std::map<std::string, std::string> files_;
};

std::string file_bytes(const std::string& path);

/// A new folder that only this user can read, which lasts as long as this object.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace pairfuse
