#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>

#include "api/checkpoint/table_file.hpp"
#include "api/fit.hpp"
#include "harness.hpp"

namespace pairfuse::fuzz {
namespace {

Result fit_points(const Communicator& comm, const Checkpoints& checkpoints, bool stops) {
  Problem problem;
  problem.rows.y = Matrix(6, 2, {0, 1, 0.5, 2, 1, 1, 7, 6, 8, 8, 9, 6.5});
  Options options;
  options.graph = "knn:2";
  options.path = 3;
  options.select = "none";
  options.max_iterations = 40;
  options.checkpoints = checkpoints;
  bool is_second = false;
  options.progress = [&](const Progress& progress) { is_second = progress.fit == 1; };
  options.checkpoints.stop_requested = [&] { return stops && is_second; };
  return fit(comm, std::move(problem), options);
}

/// A true checkpoint, from the second of three fits.
std::vector<double> true_words(const Communicator& comm) {
  const std::string path =
      std::filesystem::temp_directory_path() / ("pairfuse-fuzz-" + std::to_string(getpid()));
  try {
    fit_points(comm, {path, 600, false, {}}, true);
  } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): the stop leaves the checkpoint
  }
  std::vector<double> words(std::filesystem::file_size(path) / sizeof(double));
  std::ifstream(path).read(reinterpret_cast<char*>(words.data()), std::ssize(words) * 8);
  std::filesystem::remove(path);
  return words;
}

}  // namespace

/// The bytes are edits to a true checkpoint, whose checksum is then mended so that the reader goes on. An
/// edit has two bytes for a word's position, one for its kind, and eight for a value.
void read_fuzzed(const Communicator& comm, std::string_view bytes) {
  static const std::vector<double> true_checkpoint = true_words(comm);
  std::vector<double> words = true_checkpoint;
  for (; bytes.size() >= 11; bytes.remove_prefix(11)) {
    const auto byte = [&](std::size_t k) { return static_cast<unsigned char>(bytes[k]); };
    const std::size_t at = (byte(0) + 256U * byte(1)) % words.size();
    if (byte(2) < 100) {
      std::memcpy(&words[at], &bytes[3], sizeof(double));
    } else if (byte(2) < 250) {
      words[at] += static_cast<signed char>(bytes[3]) % 8;
    } else {
      words.resize(at + 1);
    }
  }
  words.back() = std::bit_cast<double>(checksum_of(std::span(words).first(words.size() - 1), 0));
  const std::string path =
      as_file("checkpoint", {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(double)});

  const Result result = fit_points(comm, {path, 600, true, {}}, false);
  expect(result.resumed_fits.has_value(), "the file was read");
  for (const Fit& entry : result.fits) {
    expect(entry.estimate.labels.size() == 6, "every unit has a label");
    for (const Global label : entry.estimate.labels)
      expect(label >= 0 && std::cmp_less(label, entry.estimate.coefficients.rows()),
             "labels have coefficients");
  }
}

}  // namespace pairfuse::fuzz
