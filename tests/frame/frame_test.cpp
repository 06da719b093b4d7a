#include <gtest/gtest.h>

#include <cmath>

#include "frame/frames.hpp"
#include "frame/new_units.hpp"
#include "frame/problem.hpp"

namespace pairfuse::test {
namespace {

Input visits(const Communicator& comm) {
  Options options;
  options.model = "poisson";
  ColumnRoles roles;
  roles.unit = {"id"};
  roles.response = "y";
  roles.varying = {"arm", "dose"};
  roles.exposure = "days";
  roles.membership = {"sex"};
  return make_problem(frame_of(comm, {{"id", Numbers{7, 3, 7, 3, 7, 3}},
                                      {"y", Numbers{1, 2, 3, 4, NAN, 6}},
                                      {"arm", Names{"b", "NA", "a", "", "z", "b"}},
                                      {"Dose", Numbers{10, 20, 30, 40, 50, 60}},
                                      {"days", Numbers{1, 1, 2, 1, 1, 1}},
                                      {"sex", Names{"m", "f", "m", "f", "m", "f"}}}),
                      roles, options, false);
}

TEST(Frame, BecomesAProblemOnAnyRanks) {
  const Communicator comm = world();
  const Input input = visits(comm);
  const Problem& problem = input.problem;
  EXPECT_EQ(input.names.names_of({0, 1}), (Names{"7", "3"}));
  EXPECT_EQ(problem.x_names, (Names{"arm=a", "arm=b", "Dose"}));
  EXPECT_EQ(comm.gather_all(problem.rows.y.values()), (Numbers{1, 3, 2, 6}));
  EXPECT_EQ(comm.gather_all(problem.rows.x.values()), (Numbers{0, 1, 10, 1, 0, 30, 0, 0, 20, 0, 1, 60}));
  EXPECT_EQ(comm.gather_all(problem.rows.offset), (Numbers{0, std::log(2), 0, 0}));
  EXPECT_EQ(problem.membership_names, Names{"sex=m"});
  EXPECT_EQ(comm.gather_all(problem.membership.values()), (Numbers{1, 0}));
  EXPECT_EQ(input.notes, Names{note_on_dropped_rows(2)});
}

TEST(Frame, IsEncodedAgainForNewRows) {
  const Encoder encoder = visits(world()).encoder;
  const auto encode = [&](const std::string& arm) {
    return encode_new_rows(frame_of(Communicator::alone(), {{"dose", Numbers{5, 6}},
                                                            {"arm", Names{"b", arm}},
                                                            {"days", Numbers{1, 3}},
                                                            {"sex", Names{"m", "m"}},
                                                            {"id", Names{"new", "3"}}}),
                           encoder);
  };
  const NewData data =
      make_new_units(encode("NA"), "data", encoder.model, {1, {0, 0}, Matrix(1, 4), {}}, {"7", "3"});
  EXPECT_EQ(data.units.rows.x.values(), (Numbers{1, 0, 1, 5, 1, 0, 0, 6}));
  EXPECT_EQ(data.units.rows.offset, (Numbers{0, std::log(3)}));
  EXPECT_EQ(data.units.rows.weights, (Numbers{0, 0}));
  EXPECT_EQ(data.units.membership.values(), (Numbers{1, 1}));
  EXPECT_EQ(data.units.known_as, (std::vector<Global>{-1, 1}));
  try {
    encode("z");
    ADD_FAILURE() << "a level of a dropped row was accepted";
  } catch (const InputError& error) {
    EXPECT_STREQ(error.what(), "data, row 2, column 'arm': the fit had no level 'z'");
  }
}

TEST(Frame, RanksDatesWhateverTheOrderOfTheRows) {
  const Communicator comm = world();
  ColumnRoles roles;
  roles.time = "day";
  const Input input = make_problem(
      frame_of(comm, {{"day", Names{"3 Feb 2024", "9 Jan 2024", "1 Mar 2024"}}, {"v", Numbers{1, 2, 4}}}),
      roles, {}, false);
  EXPECT_EQ(comm.gather_all(input.problem.rows.time), (Numbers{1, 0, 2}));
  EXPECT_EQ(input.time_text(0), "9 Jan 2024");
}

}  // namespace
}  // namespace pairfuse::test
