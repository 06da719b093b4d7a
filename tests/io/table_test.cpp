#include "io/csv/table.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "support/problems.hpp"

namespace pairfuse::test {
namespace {

/// By the kernel's count.
double bytes_read_so_far() {
  std::ifstream counts("/proc/self/io");
  std::string name;
  double bytes = -1;
  counts >> name >> bytes;
  return bytes;
}

TEST(Table, IsReadInSharesWithTheFilesLineNumbers) {
  if (bytes_read_so_far() < 0) GTEST_SKIP() << "the kernel does not count what a process reads";
  constexpr Global kRows = 200000;
  const Communicator comm = world();
  if (!comm.is_mpi() && comm.size() > 1) GTEST_SKIP() << "threads share one count of bytes";
  const std::string path = comm.broadcast(testing::TempDir() + "table-" + std::to_string(getpid()), 0);
  comm.together([&] {
    if (comm.rank() != 0) return;
    std::ofstream file(path);
    file << "A title\r\nid,x\r\n";
    for (Global row = 0; row < kRows; ++row) file << '"' << row << "\",0.5\r\n\r\n";
  });
  const auto size = static_cast<double>(std::filesystem::file_size(path));

  Table table(comm, path, {}, {"id"});
  const double before = bytes_read_so_far();
  table.load({0});
  EXPECT_LT(bytes_read_so_far() - before, 1.1 * size / comm.size());

  const Ownership rows(comm, table.rows());
  EXPECT_EQ(rows.total(), kRows);
  for (const std::size_t row : {std::size_t{0}, table.rows() - 1}) {
    EXPECT_EQ(table.cells(0)[row], std::to_string(rows.global(row)));
    EXPECT_EQ(table.place(row, 0),
              path + ", line " + std::to_string(3 + 2 * rows.global(row)) + ", column 'id'");
  }
  if (comm.rank() == 0) std::filesystem::remove(path);
}

}  // namespace
}  // namespace pairfuse::test
