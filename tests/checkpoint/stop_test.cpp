#include <gtest/gtest.h>

#include <filesystem>

#include "api/fit.hpp"
#include "base/files.hpp"
#include "support/problems.hpp"

namespace pairfuse::test {
namespace {

struct Job {
  const char* name;
  const char* design;
  const char* graph;
  const char* select;
};

class Stop : public testing::TestWithParam<Job> {
 protected:
  Stop() {
    const Ownership units = Ownership::even(comm_, 64);
    Simulation simulation;
    simulation.design = GetParam().design;
    simulation.units = units.total();
    data_ = simulate(simulation, units.first(), units.owned());
    options_.model = data_.model;
    options_.graph = GetParam().graph;
    options_.select = GetParam().select;
    options_.path = 3;
  }

  /// The last rank alone asks to stop, when it is asked for the nth time.
  Result run(Options options, Global nth) {
    asked_ = 0;
    options.stop_requested = [&] { return ++asked_ == nth && comm_.rank() + 1 == comm_.size(); };
    return fit(comm_, data_.problem, options);
  }

  /// How often the last rank is asked in a whole run.
  Global questions(const std::string& select) {
    Options options = options_;
    options.select = select;
    whole_ = run(options, 0);
    return comm_.gather_all(std::vector{asked_}).back();
  }

  Communicator comm_ = world();
  Simulated data_;
  Options options_;
  Global asked_ = 0;
  Result whole_;
};

TEST_P(Stop, AllRanksStopTogetherInEveryPhaseWithoutACheckpoint) {
  const Global last = questions(options_.select);
  for (Global nth = last; nth > 0; nth /= 3) {
    EXPECT_THROW(run(options_, nth), Interrupted) << nth;
    EXPECT_EQ(comm_.count(1), comm_.size());
  }
}

TEST_P(Stop, AStopDuringTheSearchSavesTheFinishedPath) {
  Checkpoints& checkpoints = options_.checkpoints;
  checkpoints.path = comm_.broadcast(temporary_name(testing::TempDir() + "pairfuse"), 0);
  const Global before_selection = questions("none");
  const auto fits = std::ssize(whole_.fits);
  const Global in_selection = questions(options_.select) - before_selection;
  // More than the tree and the refit account for.
  ASSERT_GT(in_selection, 10);
  EXPECT_THROW(run(options_, before_selection + in_selection * 2 / 3), Interrupted);
  checkpoints.resume = true;
  const Result resumed = run(options_, 0);
  EXPECT_EQ(resumed.resumed_fits, fits);
  EXPECT_EQ(resumed.selected.estimate.labels, whole_.selected.estimate.labels);
  if (comm_.rank() == 0) std::filesystem::remove(checkpoints.path);
}

INSTANTIATE_TEST_SUITE_P(Searches, Stop,
                         testing::Values(Job{"shapes", "points", "knn:5", "auto"},
                                         Job{"criteria", "counts", "threshold:0.2", "bic"},
                                         Job{"mixture", "counts", "knn:5", "auto"},
                                         Job{"regions", "grid", "", "auto"},
                                         Job{"smooth", "grid", "", "smooth"}),
                         [](const auto& job) { return job.param.name; });

}  // namespace
}  // namespace pairfuse::test
