#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <optional>

#include "io/hdf5/hdf5_reader.hpp"
#include "io/hdf5/hdf5_writer.hpp"
#include "support/problems.hpp"

namespace pairfuse::test {
namespace {

/// A rank that runs out of memory unwinds alone, and must get as far as ending the others.
TEST(Hdf5, OneRankCanLeaveAFileThatTheOthersStillHave) {
  const Communicator comm = world();
  const std::string path = comm.broadcast(testing::TempDir() + "pairfuse-" + std::to_string(getpid()), 0);
  const auto leave_on_first_rank = [&](auto& file) {
    if (comm.rank() == 0) file.reset();
    EXPECT_EQ(comm.count(file ? 1 : 0), comm.size() - 1);
  };
  Hdf5Writer whole(comm, path + ".h5");
  whole.write("y", std::vector{1.0});
  whole.close();
  std::optional<Hdf5Reader> reader(std::in_place, path + ".h5", comm);
  leave_on_first_rank(reader);
  std::optional<Hdf5Writer> writer(std::in_place, comm, path + ".partial");
  leave_on_first_rank(writer);
  for (const char* ending : {".h5", ".partial"}) std::filesystem::remove(path + ending);
}

}  // namespace
}  // namespace pairfuse::test
