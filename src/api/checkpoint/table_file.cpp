#include "api/checkpoint/table_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <filesystem>

#include "base/files.hpp"
#include "base/random.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

static_assert(std::endian::native == std::endian::little, "checkpoints are little-endian");

constexpr auto kMagic = std::bit_cast<double>(std::array{'p', 'a', 'i', 'r', 'f', 'u', 's', 'e'});
/// Raised when the meaning of anything in a checkpoint changes.
constexpr double kVersion = 1;
constexpr Global kWord = sizeof(double);
constexpr std::size_t kBatchWords = 1 << 17;

struct Header {
  std::array<char, 32> name{};
  double rows = 0;
  double columns = 0;
};
using HeaderWords = std::array<double, sizeof(Header) / kWord>;

bool is_index(double value, Global end) {
  return value >= 0 && value < static_cast<double>(end) && value == std::floor(value);
}

}  // namespace

std::uint64_t checksum_of(std::span<const double> words, Global first) {
  std::uint64_t sum = 0;
  for (const double word : words) sum += scramble(std::bit_cast<std::uint64_t>(word) ^ scramble(first++));
  return sum;
}

TableWriter::TableWriter(const Communicator& comm, std::string path)
    : comm_(comm), path_(std::move(path)), partial_(comm.broadcast(temporary_name(path_), 0)) {
  try {
    if (comm_.rank() == 0) {
      remove_temporaries(path_);
      descriptor_ = open(partial_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    }
    require(comm_.rank() > 0 || descriptor_ >= 0);
    if (comm_.rank() > 0) descriptor_ = open(partial_.c_str(), O_WRONLY | O_CLOEXEC);
    require(descriptor_ >= 0);
    append(std::array{kMagic, kVersion});
  } catch (...) {
    discard();
    throw;
  }
}

TableWriter::~TableWriter() { discard(); }

void TableWriter::discard() noexcept {
  if (descriptor_ >= 0) close(descriptor_);
  if (comm_.rank() == 0) unlink(partial_.c_str());
}

void TableWriter::require(bool succeeded) const {
  const int cause = errno;
  comm_.together([&] {
    if (!succeeded)
      throw Error(fmt::format("{}: the checkpoint could not be written: {}", path_, std::strerror(cause)));
  });
}

bool TableWriter::put(std::span<const double> words, Global first) {
  checksum_ += checksum_of(words, first);
  return write_at(descriptor_, std::as_bytes(words), first * kWord);
}

void TableWriter::append(std::span<const double> words) {
  require(comm_.rank() > 0 || put(words, words_));
  words_ += std::ssize(words);
}

void TableWriter::write(std::string_view name, std::size_t rows, std::size_t columns,
                        const std::function<void(std::size_t, double*)>& fill) {
  const Ownership shares(comm_, rows);
  Header header{{}, static_cast<double>(shares.total()), static_cast<double>(columns)};
  name.copy(header.name.data(), header.name.size());
  append(std::bit_cast<HeaderWords>(header));
  const auto width = static_cast<Global>(columns);
  std::vector<double> batch;
  bool succeeded = true;
  for (std::size_t first = 0; succeeded && first < rows; first += batch.size() / columns) {
    batch.resize(std::min(rows - first, kBatchWords / columns + 1) * columns);
    for (std::size_t row = 0; row < batch.size() / columns; ++row) fill(first + row, &batch[row * columns]);
    succeeded = put(batch, words_ + shares.global(first) * width);
  }
  require(succeeded);
  words_ += shares.total() * width;
}

void TableWriter::numbers(std::string_view name, std::span<const double> values) {
  write(name, comm_.rank() == 0 ? values.size() : 0, 1,
        [&](std::size_t k, double* out) { *out = values[k]; });
}

void TableWriter::text(std::string_view name, std::string_view letters) {
  std::vector<double> codes;
  for (const char letter : letters) codes.push_back(static_cast<unsigned char>(letter));
  numbers(name, codes);
}

void TableWriter::commit() {
  append(std::array{std::bit_cast<double>(comm_.wrapping_sum(checksum_))});
  require(fsync(descriptor_) == 0 && close(std::exchange(descriptor_, -1)) == 0);
  require(comm_.rank() > 0 || (rename(partial_.c_str(), path_.c_str()) == 0 &&
                               sync_to_disk(std::filesystem::absolute(path_).parent_path())));
}

TableReader::TableReader(const Communicator& comm, std::string path)
    : comm_(comm), path_(std::move(path)), descriptor_(open_latest(path_)) {
  try {
    if (comm_.any(descriptor_ < 0)) refuse("it cannot be opened by every rank");
    const Global bytes =
        comm_.count(comm_.rank() == 0 ? std::max<off_t>(lseek(descriptor_, 0, SEEK_END), 0) : 0);
    const std::vector<double> start = get(0, 2);
    require(start[0] == kMagic && bytes % kWord == 0);
    check_sum(bytes / kWord - 1);
    if (start[1] != kVersion) refuse("a later release of pairfuse wrote it");
    find_tables(bytes / kWord - 1);
  } catch (...) {
    if (descriptor_ >= 0) close(descriptor_);
    throw;
  }
}

TableReader::~TableReader() { close(descriptor_); }

void TableReader::refuse(std::string_view cause) const {
  throw InputError(
      fmt::format("--resume: {}: {}. To start again, give --force in place of --resume", path_, cause));
}

void TableReader::require(bool holds) const {
  if (!comm_.all(holds)) refuse("it is damaged");
}

std::vector<double> TableReader::get(Global first, std::size_t count) const {
  std::vector<double> words(count);
  require(read_at(descriptor_, std::as_writable_bytes(std::span(words)), first * kWord));
  return words;
}

void TableReader::check_sum(Global words) const {
  const Ownership shares = Ownership::even(comm_, words);
  std::uint64_t sum = 0;
  in_batches(comm_, shares.owned(), kBatchWords, [&](std::size_t first, std::size_t count) {
    sum += checksum_of(get(shares.global(first), count), shares.global(first));
  });
  sum = comm_.wrapping_sum(sum);
  require(sum == std::bit_cast<std::uint64_t>(get(words, 1)[0]));
}

void TableReader::find_tables(Global words) {
  for (Global at = 2; at < words;) {
    HeaderWords stored{};
    std::ranges::copy(get(at, stored.size()), stored.begin());
    const auto header = std::bit_cast<Header>(stored);
    at += std::ssize(stored);
    require(is_index(header.rows, words) && is_index(header.columns - 1, 1 << 20) &&
            header.rows * header.columns <= static_cast<double>(words - at));
    const Table found{at, static_cast<Global>(header.rows), static_cast<Global>(header.columns)};
    tables_.emplace(std::string(header.name.data(), strnlen(header.name.data(), header.name.size())), found);
    at += found.rows * found.columns;
  }
}

const TableReader::Table& TableReader::table(std::string_view name) const {
  const auto found = tables_.find(name);
  require(found != tables_.end());
  return found->second;
}

Ownership TableReader::shares(std::string_view name, std::size_t columns) const {
  const Table& found = table(name);
  require(std::cmp_equal(found.columns, columns));
  return Ownership::even(comm_, found.rows);
}

std::vector<double> TableReader::read(std::string_view name, Global first, std::size_t count) const {
  const Table& found = table(name);
  return get(found.first_word + first * found.columns, count * found.columns);
}

std::vector<double> TableReader::numbers(std::string_view name) const {
  return read(name, 0, shares(name, 1).total());
}

std::string TableReader::text(std::string_view name) const {
  std::string letters;
  for (const Global code : indices(numbers(name), 256)) letters += static_cast<char>(code);
  return letters;
}

std::vector<Global> TableReader::indices(std::span<const double> values, Global end) const {
  require(std::ranges::all_of(values, [&](double value) { return is_index(value, end); }));
  return {values.begin(), values.end()};
}

}  // namespace pairfuse
