#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "io/results/output_lock.hpp"
#include "parallel/communicator.hpp"

namespace pairfuse {

/// The folder of one run's results, held against other runs for as long as this lives. Files are written in a
/// staging folder within it and moved out together. Making it and `commit` are collective.
class OutputFolder {
 public:
  /// Throws InputError if the folder cannot be used, or holds results or a checkpoint and `replace` is not
  /// set, or if one of the `inputs` would be replaced.
  OutputFolder(const Communicator& comm, const std::string& path, bool replace,
               const std::vector<std::string>& inputs);
  /// Removes what was staged but not committed, and the folder too if this run made it and it is empty.
  ~OutputFolder();
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] bool has_results() const;
  [[nodiscard]] std::string staged(std::string_view name) const { return staged_ / name; }
  [[nodiscard]] std::string checkpoint() const { return path_ / kCheckpoint; }

  /// The names of all files that a result may have.
  static std::span<const char* const> result_files();
  /// True if a run writes or removes a file of this name.
  static bool is_result_name(const std::filesystem::path& name);

  /// Replaces any earlier results by the staged files, all at once. The checkpoint is then removed, unless it
  /// is to be kept.
  void commit(bool keep_checkpoint);

 private:
  static constexpr const char* kCheckpoint = "checkpoint.bin";

  void refuse_inputs(const std::vector<std::string>& inputs) const;
  void claim(bool replace);
  void let_go() noexcept;

  Communicator comm_;
  std::filesystem::path path_;
  std::filesystem::path staged_;
  std::optional<OutputLock> lock_;  // On rank 0.
  bool made_ = false;
};

}  // namespace pairfuse
