#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "base/files.hpp"
#include "io/hdf5/hdf5_reader.hpp"
#include "io/hdf5/hdf5_writer.hpp"
#include "support/problems.hpp"

namespace pairfuse::test {
namespace {

/// More than HDF5 keeps in a group's header.
constexpr int kLinks = 9;
/// Enough for several chunks, which then have an index, and for several batches on a rank.
constexpr std::size_t kLongRows = 400'000;

std::string write_sample(const Communicator& comm, std::size_t rows) {
  std::string path = comm.broadcast(temporary_name(testing::TempDir() + "pairfuse"), 0);
  Hdf5Writer file(comm, path);
  file.write("long/ids", uneven_shares(comm, rows).ids());
  for (int k = 0; k < kLinks; ++k) file.write(fmt::format("many/{}", k), file.once(std::vector{k + 0.5}));
  file.write_texts("names", comm.rank() == 0 ? 2 : 0, [](std::size_t k) { return k == 0 ? "one" : "other"; });
  file.set_attribute("many", "lambda", 0.25);
  file.close();
  return path;
}

/// As a reader of results would, it takes a dataset that is not there for an option not given.
std::string contents(const Hdf5Reader& file) {
  std::string text = fmt::format("{} {}", file.number("many", "lambda"), file.has("long/ids"));
  for (int k = 0; k < kLinks; ++k) {
    if (const std::string name = fmt::format("many/{}", k); file.has(name))
      text += fmt::format(" {}", fmt::join(file.numbers(name, 0, file.shape(name)[0]), " "));
  }
  return text + fmt::format(" {}", fmt::join(file.texts("names", 0, 2), " "));
}

constexpr const char* kContents = "0.25 true 0.5 1.5 2.5 3.5 4.5 5.5 6.5 7.5 8.5 one other";

TEST(Hdf5, RowsOfAllRanksComeBackInOrder) {
  const Communicator comm = world();
  const std::string path = write_sample(comm, kLongRows);
  const Hdf5Reader file(path, comm);
  const Ownership shares = Ownership::even(comm, kLongRows);
  EXPECT_EQ(file.shape("long/ids"), std::vector{kLongRows});
  EXPECT_TRUE(file.integers("long/ids", shares.first(), shares.owned()) == shares.ids());
  EXPECT_EQ(contents(file), kContents);
  if (comm.rank() == 0) std::filesystem::remove(path);
}

TEST(Hdf5, AFlippedBitIsAnErrorOrChangesNothing) {
  const Communicator comm = world();
  if (comm.size() > 1) return;
  const std::string path = write_sample(comm, 3);
  std::ifstream stream(path, std::ios::binary);
  const std::string image(std::istreambuf_iterator<char>(stream), {});
  std::filesystem::remove(path);
  ASSERT_EQ(contents(Hdf5Reader("image", image)), kContents);
  std::size_t refused = 0;
  for (std::size_t bit = 0; bit < 8 * image.size(); bit += 29) {
    std::string spoilt = image;
    spoilt[bit / 8] = static_cast<char>(spoilt[bit / 8] ^ (1 << bit % 8));
    try {
      EXPECT_EQ(contents(Hdf5Reader("image", spoilt)), kContents) << "bit " << bit;
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 500U);
}

TEST(Hdf5, ThreadsMayWriteAndReadAtOnce) {
  const auto work = [] {
    for (int round = 0; round < 10; ++round) {
      const std::string path = write_sample(Communicator::alone(), 1000);
      EXPECT_EQ(contents(Hdf5Reader(path)), kContents);
      std::filesystem::remove(path);
    }
  };
  std::thread other(work);
  work();
  other.join();
}

}  // namespace
}  // namespace pairfuse::test
