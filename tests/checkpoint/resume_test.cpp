#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "support/problems.hpp"

namespace pairfuse::test {
namespace {

namespace fs = std::filesystem;

class Resume : public testing::Test {
 protected:
  Resume() {
    Random random(11, 0);
    whole_ = random_points(random, 40, 3, 1);
    options_ = solve_only({0.01, 0.03, 0.1}, 1e-8);
    options_.checkpoints.path =
        comm_.broadcast(fs::temp_directory_path() / ("pairfuse-test-" + std::to_string(getpid())), 0);
    options_.checkpoints.resume = true;
  }
  ~Resume() override {
    static_cast<void>(comm_.any(true));
    if (comm_.rank() == 0) fs::remove(options_.checkpoints.path);
  }

  /// Runs until the solver's nth pause. Only the last rank asks to stop.
  std::optional<Result> run_for(const Communicator& comm, int pauses) {
    Options options = options_;
    options.checkpoints.stop_requested = [&] { return comm.rank() + 1 == comm.size() && --pauses == 0; };
    try {
      return fit_whole(comm, whole_, options);
    } catch (const Interrupted&) {
      return std::nullopt;
    }
  }

  /// Stops again and again, by turns on all ranks and on the first alone.
  Result run_in_turns(int pauses, int& stops) {
    for (stops = 0; stops < 100; stops += 2) {
      if (std::optional<Result> result = run_for(comm_, pauses)) return *result;
      if (comm_.rank() == 0) static_cast<void>(run_for(Communicator::alone(), pauses));
      static_cast<void>(comm_.any(true));
    }
    throw Error("the resumed runs make no progress");
  }

  [[nodiscard]] Result uninterrupted() const {
    Options options = options_;
    options.checkpoints = {};
    return fit_whole(comm_, whole_, options);
  }

  void expect_refusal(const std::string& cause) {
    try {
      fit_whole(comm_, whole_, options_);
      ADD_FAILURE() << "not refused: " << cause;
    } catch (const InputError& error) {
      EXPECT_NE(std::string(error.what()).find(cause), std::string::npos) << error.what();
    }
  }

  Communicator comm_ = world();
  Whole whole_;
  Options options_;
};

TEST_F(Resume, ReachesTheUninterruptedOptimumOnOtherRankCounts) {
  const Result expected = uninterrupted();
  int stops = 0;
  const Result result = run_in_turns(3, stops);
  EXPECT_GE(stops, 4);
  ASSERT_EQ(result.fits.size(), 3U);
  for (std::size_t k = 0; k < 3; ++k) {
    EXPECT_EQ(result.fits[k].status, Status::converged);
    EXPECT_EQ(result.fits[k].estimate.labels, expected.fits[k].estimate.labels);
    const double objective =
        means_objective(whole_, result.fits[k].lambda, gather_estimate(comm_, result.fits[k].estimate));
    EXPECT_NEAR(objective, expected.fits[k].objective, 2e-8 * objective);
  }
}

TEST_F(Resume, SplittingMethodsTakeExactlyTheSameIterations) {
  for (const char* method : {"block-splitting", "admm"}) {
    options_.method = method;
    options_.tol = 1e-4;
    const Result expected = uninterrupted();
    int stops = 0;
    const Result result = run_in_turns(static_cast<int>(expected.fits[0].iterations / 2), stops);
    EXPECT_GE(stops, 2);
    for (std::size_t k = 0; k < 3; ++k) {
      EXPECT_NEAR(result.fits[k].iterations, expected.fits[k].iterations, 1) << method;
      EXPECT_NEAR(result.fits[k].objective, expected.fits[k].objective, 1e-4 * expected.fits[k].objective)
          << method;
    }
    if (comm_.rank() == 0) fs::remove(options_.checkpoints.path);
    static_cast<void>(comm_.any(true));
  }
}

TEST_F(Resume, FinishedFitsAreNotSolvedAgain) {
  std::size_t reached = 0;
  options_.progress = [&](const Progress& progress) { reached = progress.fit; };
  options_.checkpoints.stop_requested = [&] { return reached == 2; };
  EXPECT_THROW(fit_whole(comm_, whole_, options_), Interrupted);
  options_.checkpoints.stop_requested = nullptr;
  options_.progress = [&](const Progress& progress) { EXPECT_EQ(progress.fit, 2U); };
  EXPECT_EQ(fit_whole(comm_, whole_, options_).resumed_fits, 2);
}

TEST_F(Resume, RefusesOtherDataEdgesAndOptions) {
  ASSERT_FALSE(run_for(comm_, 1));
  const Whole saved = whole_;
  whole_.y[39][2] += 1e-9;
  expect_refusal("the data have changed");
  whole_ = saved;
  whole_.edges[5].weight *= 2;
  expect_refusal("the edges have changed");
  whole_ = saved;
  options_.penalty = "l1";
  expect_refusal("--penalty was l2 when it was written, and is now l1");
}

TEST_F(Resume, RefusesADamagedFile) {
  ASSERT_FALSE(run_for(comm_, 1));
  const auto spoil = [&](auto change) {
    comm_.together([&] {
      if (comm_.rank() == 0) change(options_.checkpoints.path);
    });
    expect_refusal("it is damaged");
  };
  spoil([](const std::string& path) { std::fstream(path).seekp(9001) << "spoilt"; });
  spoil([](const std::string& path) { fs::resize_file(path, 4096); });
  spoil([](const std::string& path) { fs::resize_file(path, 0); });
}

}  // namespace
}  // namespace pairfuse::test
