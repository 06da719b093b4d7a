// GoogleTest has no public way to make a test's fixture more than once, so this file alone is compiled with
// -fno-access-control.
#include "support/thread_ranks.hpp"

#include <gtest/gtest.h>

#include "parallel/threads.hpp"

namespace pairfuse::test {
namespace {

using Factory = testing::internal::TestFactoryBase;

thread_local const Communicator* this_rank = nullptr;

class OnThreads : public testing::Test {
 public:
  OnThreads(Factory& factory, int ranks) : factory_(factory), ranks_(ranks) {}

  void TestBody() override {
    run_on_threads(ranks_, [&](const Communicator& comm) {
      this_rank = &comm;
      const std::unique_ptr<testing::Test> test(factory_.CreateTest());
      test->SetUp();
      test->TestBody();
      test->TearDown();
    });
  }

  void TearDown() override { this_rank = nullptr; }

 private:
  Factory& factory_;
  int ranks_;
};

class OnThreadsFactory : public Factory {
 public:
  OnThreadsFactory(Factory* original, int ranks) : original_(original), ranks_(ranks) {}
  testing::Test* CreateTest() override { return new OnThreads(*original_, ranks_); }

 private:
  std::unique_ptr<Factory> original_;
  int ranks_;
};

}  // namespace

void run_each_test_on_threads(int ranks) {
  const testing::UnitTest& all = *testing::UnitTest::GetInstance();
  for (int k = 0; k < all.total_test_suite_count(); ++k) {
    const testing::TestSuite& suite = *all.GetTestSuite(k);
    for (int test = 0; test < suite.total_test_count(); ++test) {
      auto& factory = const_cast<Factory*&>(suite.GetTestInfo(test)->factory_);
      factory = new OnThreadsFactory(factory, ranks);
    }
  }
}

const Communicator* thread_rank() { return this_rank; }

}  // namespace pairfuse::test
