#include <gtest/gtest.h>

#include "support/problems.hpp"
#include "support/thread_ranks.hpp"

namespace {

/// Only rank 0 prints its results; the others speak up when they fail.
class FailurePrinter : public testing::EmptyTestEventListener {
 public:
  explicit FailurePrinter(int rank) : rank_(rank) {}

  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (result.failed())
      std::fprintf(stderr, "rank %d, %s:%d: %s\n", rank_, result.file_name(), result.line_number(),
                   result.summary());
  }

 private:
  int rank_;
};

}  // namespace

pairfuse::Communicator pairfuse::test::world() {
  return thread_rank() != nullptr ? thread_rank()->with_own_traffic() : MpiSession::world();
}

/// The tests run on MPI's ranks or, after `--threads N`, on threads; the suite Mpi is then left out.
int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (argc == 3 && std::string_view(argv[1]) == "--threads") {
    pairfuse::test::run_each_test_on_threads(std::stoi(argv[2]));
    const std::string filter = GTEST_FLAG_GET(filter);
    GTEST_FLAG_SET(filter, filter + (filter.find('-') == std::string::npos ? "-Mpi.*" : ":Mpi.*"));
    return RUN_ALL_TESTS();
  }
  const pairfuse::MpiSession session(argc, argv);
  const pairfuse::Communicator comm = pairfuse::MpiSession::world();
  if (comm.rank() != 0) {
    testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
    delete listeners.Release(listeners.default_result_printer());
    listeners.Append(new FailurePrinter(comm.rank()));
  }
  return comm.any(RUN_ALL_TESTS() != 0) ? 1 : 0;
}
