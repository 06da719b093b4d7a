#include <algorithm>
#include <cmath>

#include "harness.hpp"
#include "io/csv/table_input.hpp"

namespace pairfuse::fuzz {
namespace {

/// Between them, the models read numbers, dates, labels, dummies and keys of two columns.
void choose_roles(unsigned choice, ColumnRoles& roles, Options& options) {
  switch (choice % 5) {
    case 0:
      if (choice / 5 % 2 == 1) options.graph = "chain";
      return;
    case 1:
      roles.unit = {"id"};
      roles.coordinates = {"x"};
      roles.groups = "g";
      return;
    case 2:
      options.model = "multinomial";
      roles.unit = {"id"};
      roles.time = "t";
      roles.category = "g";
      roles.count = "y";
      return;
    case 3:
      options.model = "binomial";
      roles.unit = {"id", "g"};
      roles.response = "y";
      (choice / 5 % 2 == 0 ? roles.weights : roles.trials) = "x";
      return;
    default:
      options.model = "gaussian";
      options.correlation = "ar1";
      roles.unit = {"id"};
      roles.time = "t";
      roles.response = "y";
      roles.varying = {"x", "g"};
      if (choice / 5 % 2 == 0) return;
      options.model = "poisson";
      options.intercept = "none";
      options.correlation = "independence";
      roles.exposure = "x";
      roles.membership = {"g"};
  }
}

}  // namespace

/// The last byte picks the options, and the others are the table.
void read_fuzzed(const Communicator& comm, std::string_view bytes) {
  if (bytes.empty()) return;
  const auto choice = static_cast<unsigned char>(bytes.back());
  InputFiles files;
  Options options;
  choose_roles(choice, files.roles, options);
  if (choice >= 128) files.format.header = choice % 2 == 0;
  if (choice >= 224) files.format.encoding.name = "utf-16";
  files.data = as_file("table", bytes.substr(0, bytes.size() - 1));

  const Input input = read_table_input(comm, files, options);
  const Rows& rows = input.problem.rows;
  expect(rows.units() == input.names.units().owned(), "each unit has a name");
  expect(rows.first(rows.units()) == rows.y.rows(), "each row has a unit");
  expect(rows.y.columns() == input.problem.y_names.size(), "each column has a name");
  expect(std::ranges::all_of(rows.x.values(), [](double value) { return std::isfinite(value); }),
         "covariates are finite");
}

}  // namespace pairfuse::fuzz
