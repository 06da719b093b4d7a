#include <gtest/gtest.h>

#include <cmath>

#include "frame/frames.hpp"
#include "frame/new_units.hpp"
#include "frame/problem.hpp"
#include "pairfuse/option_table.hpp"

namespace pairfuse::test {
namespace {

using Table = std::vector<std::pair<std::string, Cells>>;

Table eight_rows() {
  return {{"y", Numbers{1, 2, 3, 4, 5, 6, 7, 8}},
          {"x", Numbers{3, 1, 4, 1.5, 9, 2.6, 5, 8}},
          {"tied", Numbers{0, 0, 7, 0, 0, 1, 0, 0}},
          {"year", Numbers{10, 9, 11, 10, 9, 11, 10, 9}},
          {"f", Names{"a", "b", "a", "b", "a", "b", "a", "b"}},
          {"g", Names{"u", "u", "v", "v", "(1,2]", "(1,2]", "u", "v"}},
          {"x:f", Numbers{0, 1, 0, 0, 1, 1, 0, 1}},
          {"factor(f)", Numbers{2, 2, 2, 3, 3, 3, 5, 5}}};
}

Input encoded(const std::string& varying, const std::string& intercept = "varying") {
  Options options;
  options.model = "gaussian";
  options.intercept = intercept;
  ColumnRoles roles;
  roles.response = "y";
  parse_value(&roles.varying, "--varying", varying);
  return make_problem(frame_of(world(), eight_rows()), roles, options, false);
}

Names names_of(const std::string& varying, const std::string& intercept = "varying") {
  return encoded(varying, intercept).problem.x_names;
}

std::string refusal(const std::string& varying) {
  try {
    encoded(varying);
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

Numbers new_rows(const std::string& varying, const Table& table) {
  return encode_new_rows(frame_of(Communicator::alone(), table), encoded(varying).encoder).rows.x.values();
}

/// Two of the new values lie outside those of the fit.
void expect_basis(const std::string& term, const std::string& column, const Numbers& expected) {
  const Numbers found = new_rows(term, {{column, Numbers{-2, 2.2, 6, 11}}});
  ASSERT_EQ(found.size(), expected.size()) << term;
  for (std::size_t k = 0; k < found.size(); ++k) EXPECT_NEAR(found[k], expected[k], 1e-9) << term << " " << k;
}

TEST(Terms, PolynomialsAreThoseOfR) {
  // predict(poly(x, 3), new)
  expect_basis("poly(x,3)", "x",
               {-0.8107942575, 2.504115739, -7.663415363, -0.2670280489, 0.007944088044, 0.31531317,
                0.2249509018, -0.4333166601, -0.7189264831, 0.8722916263, 1.616206429, 5.13249601});
}

TEST(Terms, SplinesAreThoseOfR) {
  // predict(splines::ns(x, df), new)
  expect_basis("spline(x,3)", "x",
               {0.5267814306, -1.288588423, 0.761806992, -0.1538156842, 0.4593918464, -0.2715901482,
                0.4831615857, 0.3615705052, 0.03098394841, -0.7532210109, 0.4578790882, 1.295341923});
  expect_basis("spline(x,1)", "x", {-0.3006688972, 0.1202675589, 0.5011148286, 1.002229657});
  // The median is the least value, so the knot is that of the distinct ones: ns(new, 1, c(0, 7)).
  expect_basis("spline(tied,2)", "tied",
               {-0.6077081656, 0.3272274738, 0.4915081933, -0.1698011151, 0.3845876165, 0.5639766314,
                -0.2454049095, 2.055218028});
}

TEST(Terms, FactorsOfNumbersAreOrderedByValue) {
  EXPECT_EQ(names_of("factor(year)"), (Names{"year=10", "year=11"}));
  EXPECT_EQ(names_of("factor(year, 10.0),factor(g,u)"), (Names{"year=9", "year=11", "g=(1,2]", "g=v"}));
  EXPECT_EQ(names_of("factor(g,(1,2]),x"), (Names{"g=u", "g=v", "x"}));
  EXPECT_EQ(new_rows("factor(year,11)", {{"year", Names{"9.0", "11", "1e1"}}}), (Numbers{1, 0, 0, 0, 0, 1}));
}

TEST(Terms, AFactorInAProductHasABaseLevelIfTheRestIsInTheModel) {
  EXPECT_EQ(names_of("f:x"), (Names{"f=a:x", "f=b:x"}));
  EXPECT_EQ(names_of("f:x,x"), (Names{"f=b:x", "x"}));
  EXPECT_EQ(names_of("f,g,f:g"), (Names{"f=b", "g=u", "g=v", "f=b:g=u", "f=b:g=v"}));
  EXPECT_EQ(names_of("f,f:g"), (Names{"f=b", "f=a:g=u", "f=b:g=u", "f=a:g=v", "f=b:g=v"}));
  EXPECT_EQ(names_of("f:g"), (Names{"f=b:g=(1,2]", "f=a:g=u", "f=b:g=u", "f=a:g=v", "f=b:g=v"}));
  EXPECT_EQ(names_of("f:g", "none").size(), 6);
  EXPECT_EQ(names_of("x:year,x:g"), (Names{"x:year", "x:g=(1,2]", "x:g=u", "x:g=v"}));
  EXPECT_EQ(new_rows("f:g:x", {{"f", Names{"b"}}, {"g", Names{"u"}}, {"x", Numbers{7}}}),
            (Numbers{0, 0, 0, 7, 0, 0}));
}

TEST(Terms, AColumnsOwnNameComesFirst) {
  const Problem problem = encoded("x:f,factor(f)").problem;
  EXPECT_EQ(problem.x_names, (Names{"x:f", "factor(f)"}));
  EXPECT_EQ(world().gather_all(problem.rows.x.values()),
            (Numbers{0, 2, 1, 2, 0, 2, 0, 3, 1, 3, 1, 3, 0, 5, 1, 5}));
  EXPECT_EQ(names_of("year:x:f"), Names{"year:x:f"});
  EXPECT_EQ(names_of("poly(x:f,1)"), Names{"poly(x:f,1)1"});
}

TEST(Terms, MistakesGetOneClearError) {
  EXPECT_EQ(refusal("poly(x)"),
            "--varying: 'poly(x)' should be poly(A,N), with a whole number N from 1 to 20");
  EXPECT_EQ(refusal("spline(x,2"), "--varying: 'spline(x' should end with a closing bracket");
  EXPECT_EQ(refusal("x:"), "--varying: 'x:' should have a covariate on each side of ':'");
  EXPECT_EQ(refusal("x:x"), "--varying: 'x:x' has one column twice; for a power, write poly(A,N)");
  EXPECT_EQ(refusal("x:g,g:x"), "--varying: 'g:x' is given twice");
  EXPECT_EQ(refusal("x:y"), "'y' is the response, so it cannot be a covariate");
  EXPECT_EQ(refusal("poly(year,3)"),
            "data, column 'year': poly(A,3) needs 4 different values, and it has fewer; make N smaller");
  EXPECT_EQ(refusal("poly(f,1)"), "data, row 1, column 'f': 'a' is not a number");
  EXPECT_EQ(refusal("factor(year,2020)"),
            "data, column 'year': it has no level '2020' to be the reference; there are '9', '10', '11'");
}

}  // namespace
}  // namespace pairfuse::test
