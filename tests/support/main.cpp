#include <gtest/gtest.h>

#include "support/problems.hpp"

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

int main(int argc, char** argv) {
  const pairfuse::MpiSession session(argc, argv);
  testing::InitGoogleTest(&argc, argv);
  const pairfuse::Communicator comm = pairfuse::MpiSession::world();
  if (comm.rank() != 0) {
    testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
    delete listeners.Release(listeners.default_result_printer());
    listeners.Append(new FailurePrinter(comm.rank()));
  }
  return comm.any(RUN_ALL_TESTS() != 0) ? 1 : 0;
}
