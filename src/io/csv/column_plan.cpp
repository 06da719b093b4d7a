#include "io/csv/column_plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/names.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

void check_roles(const ColumnRoles& roles, const ModelInfo& model) {
  if (model.outcome == Outcome::response && roles.response.empty())
    throw InputError(fmt::format("--model {} needs --response", model.name));
}

void append(ColumnPlan::Columns& to, std::initializer_list<ColumnPlan::Column> columns) {
  for (const ColumnPlan::Column& column : columns) {
    if (column) to.push_back(*column);
  }
}

}  // namespace

ColumnPlan::ColumnPlan(const Table& table, const ColumnRoles& roles, const ModelInfo& model) {
  check_roles(roles, model);
  const auto one = [&](const std::string& name, std::string_view option) {
    return name.empty() ? Column() : table.find(name, option);
  };
  const auto many = [&](const std::vector<std::string>& names, std::string_view option) {
    Columns columns;
    for (const std::string& name : names) {
      const std::size_t column = table.find(name, option);
      if (std::ranges::count(columns, column) > 0)
        throw InputError(fmt::format("{}: {} is given twice", option, in_quotes(name)));
      columns.push_back(column);
    }
    return columns;
  };
  unit = many(roles.unit, "--unit");
  time = one(roles.time, "--time");
  values = many(roles.columns, "--columns");
  category = one(roles.category, "--category");
  count = one(roles.count, "--count");
  response = one(roles.response, "--response");
  varying = many(roles.varying, "--varying");
  shared = many(roles.shared, "--shared");
  offset = one(roles.offset, "--offset");
  trials = one(roles.trials, "--trials");
  weights = one(roles.weights, "--weights");
  coordinates = many(roles.coordinates, "--coordinates");
  groups = one(roles.groups, "--groups");
  truth = one(roles.truth, "--truth");
  membership = many(roles.membership, "--membership");
  total = one(roles.total, "--min-total");
  if (response && std::ranges::count(regression_variables(), *response) > 1)
    throw InputError(
        fmt::format("{} is the response, so it cannot be a covariate", in_quotes(roles.response)));
}

std::vector<std::string> ColumnPlan::names_in(const ColumnRoles& roles) {
  std::vector<std::string> names{roles.time,   roles.category, roles.count,  roles.response, roles.offset,
                                 roles.trials, roles.weights,  roles.groups, roles.truth,    roles.total};
  std::erase(names, "");
  for (const auto* list :
       {&roles.unit, &roles.columns, &roles.varying, &roles.shared, &roles.coordinates, &roles.membership}) {
    names.insert(names.end(), list->begin(), list->end());
  }
  return names;
}

ColumnPlan::Columns ColumnPlan::regression_variables() const {
  Columns columns = varying;
  columns.insert(columns.end(), shared.begin(), shared.end());
  append(columns, {response});
  return columns;
}

ColumnPlan::Columns ColumnPlan::needed_by_rows() const {
  Columns columns = regression_variables();
  append(columns, {time, offset, trials, weights});
  return columns;
}

ColumnPlan::Columns ColumnPlan::maybe_numbers() const {
  Columns columns = needed_by_rows();
  for (const Columns* list : {&values, &coordinates, &membership})
    columns.insert(columns.end(), list->begin(), list->end());
  append(columns, {count, total});
  return columns;
}

ColumnPlan::Columns ColumnPlan::all() const {
  Columns columns = maybe_numbers();
  columns.insert(columns.end(), unit.begin(), unit.end());
  append(columns, {category, groups, truth});
  return columns;
}

ColumnPlan::Columns ColumnPlan::unclaimed(const Table& table) const {
  Columns claimed = all();
  std::ranges::sort(claimed);
  Columns columns;
  for (std::size_t column = table.has_row_names() ? 1 : 0; column < table.names().size(); ++column) {
    if (!std::ranges::binary_search(claimed, column)) columns.push_back(column);
  }
  return columns;
}

}  // namespace pairfuse
