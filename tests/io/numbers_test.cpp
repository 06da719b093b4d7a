#include "io/csv/numbers.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "frame/dates.hpp"

namespace pairfuse::test {
namespace {

TEST(Numbers, AreReadWithEitherDecimalMark) {
  EXPECT_EQ(written_number("1,234.5", '.'), 1234.5);
  EXPECT_EQ(written_number("1.234,5", ','), 1234.5);
  EXPECT_EQ(written_number("\u22121 234,5", ','), -1234.5);
  EXPECT_EQ(written_number("+.28e1", '.'), 2.8);
  for (const char* not_a_number : {"1,23", "0,123", "1,2345", "12%", "--1", "1.2.3", "", "nan"})
    EXPECT_FALSE(written_number(not_a_number, '.')) << not_a_number;
}

TEST(Numbers, ShortDecimalsAreRoundedAsTheCLibraryDoes) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 20000; ++trial) {
    std::string text = std::to_string(random()).substr(0, 1 + random() % 14);
    text.insert(random() % text.size(), ".");
    if (trial % 2 == 0) text.insert(0, "-");
    ASSERT_EQ(short_decimal(text, '.'), std::strtod(text.c_str(), nullptr)) << text;
  }
  for (const char* other : {"", "-", ".", "1.2.3", "1e3", "1,5", "--1", "9007199254740993"})
    EXPECT_TRUE(std::isnan(short_decimal(other, '.'))) << other;
}

TEST(Dates, KeepBothReadingsWhereTheOrderIsOpen) {
  EXPECT_EQ(read_date("1970-02-03").day_first, 33);
  EXPECT_EQ(read_date("3 Feb 1970").month_first, 33);
  EXPECT_EQ(read_date("1970-01-02 12:00").day_first, 1.5);
  EXPECT_EQ(read_date("03/02/1970").day_first, 33);
  EXPECT_EQ(read_date("03/02/1970").month_first, 60);
  EXPECT_FALSE(read_date("13/02/1970").month_first);
  EXPECT_FALSE(read_date("1970-02-30").day_first);
}

}  // namespace
}  // namespace pairfuse::test
