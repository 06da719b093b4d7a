#include "pairfuse/option_table.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "api/checkpoint/fingerprint.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse::test {
namespace {

/// Sets options by name, and gives the refusal if there is one.
std::string refusal(const std::vector<std::pair<std::string_view, std::string_view>>& settings) {
  Options options;
  ColumnRoles roles;
  const std::vector<Option> table = option_table(options, roles);
  try {
    for (const auto& [name, text] : settings)
      parse_value(std::ranges::find(table, name, &Option::name)->value, name, text);
    validate(options, roles);
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

TEST(OptionTable, ChecksRangesAndScopes) {
  EXPECT_EQ(refusal({{"model", "poisson"}, {"bootstrap", "10000"}, {"exposure", "n"}, {"lambda", "0, 2"}}),
            "");
  EXPECT_EQ(refusal({{"model", "poisson"}, {"bootstrap", "10001"}}),
            "--bootstrap must be from 0 to 10000, but is 10001");
  EXPECT_EQ(refusal({{"bootstrap", "5"}}), "--bootstrap applies only to regressions and --model multinomial");
  EXPECT_EQ(refusal({{"model", "gaussian"}, {"membership", "a"}, {"select", "bic"}}),
            "--membership applies only to --select auto");
  EXPECT_EQ(refusal({{"lambda", "1,-2"}}), "--lambda must be finite and not negative, but is -2");
  EXPECT_EQ(refusal({{"min-total", "a:b:0"}}), "--min-total must be finite and above 0, but is 0");
  EXPECT_EQ(refusal({{"bootstrap", "2.5"}}), "bootstrap: '2.5' is not a whole number from 0 to 2147483647");
  EXPECT_EQ(refusal({{"model", "multinomial"}, {"standardize", "no"}}), "");
}

TEST(OptionTable, PutsEachOptionOfTheFitInTheFingerprint) {
  const std::string before = fingerprint(Options());
  Options options;
  options.max_seconds = 5;
  options.checkpoints.resume = true;
  EXPECT_EQ(first_difference(before, fingerprint(options)), "");
  options.min_cluster_size = 3;
  EXPECT_EQ(first_difference(before, fingerprint(options)),
            "--min-cluster-size was not given when it was written, and is now 3");
}

TEST(OptionTable, RespellsMessagesForACaller) {
  const Spelling keywords = [](std::string_view option, std::string_view value) {
    std::string name(option);
    std::ranges::replace(name, '-', '_');
    return value.empty() ? name : fmt::format("{}={}", name, value);
  };
  EXPECT_EQ(respell(refusal({{"select", "none"}, {"clusters", "2"}}), keywords),
            "clusters applies only to a run that selects, not to select=none");
  EXPECT_EQ(respell("a unit's '--tol' (--max-seconds) with --no-refine, --graph knn:5 or --out", keywords),
            "a unit's '--tol' (max_seconds) with refine=false, graph=knn:5 or out");
  EXPECT_EQ(respell("--knn-recall 1 or --tol 1e-05. --resume 2 and --model cox: --seed was 1", keywords),
            "knn_recall=1 or tol=1e-05. resume 2 and model=cox: seed was 1");
}

}  // namespace
}  // namespace pairfuse::test
