#include "io/covariates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/buckets.hpp"
#include "base/names.hpp"
#include "io/columns.hpp"
#include "io/limits.hpp"
#include "io/numbers.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

/// Each row as 0 or 1, if all the labels are words for yes and no.
std::optional<std::vector<double>> as_truths(const Labels& labels) {
  std::vector<double> truths;
  for (const std::string& name : labels.names) {
    const std::optional<bool> truth = truth_value(name);
    if (!truth) return std::nullopt;
    truths.push_back(*truth ? 1 : 0);
  }
  return take_rows(truths, labels.of_row);
}

std::vector<double> indicator(const Labels& labels, std::size_t level) {
  std::vector<double> values(labels.of_row.size());
  std::ranges::transform(labels.of_row, values.begin(), [&](Local label) { return label == level ? 1 : 0; });
  return values;
}

/// Refuses the first row with the rarest of three or more labels.
void require_two_labels(const Table& table, std::size_t column, const Labels& labels) {
  if (labels.names.size() <= 2) return;
  std::vector<Global> counts(labels.names.size());
  for (const Local label : labels.of_row) ++counts[label];
  table.comm().sum(counts);
  const auto rarest = static_cast<Local>(std::ranges::min_element(counts) - counts.begin());
  table.comm().together([&] {
    const auto row =
        static_cast<std::size_t>(std::ranges::find(labels.of_row, rarest) - labels.of_row.begin());
    if (row == table.rows()) return;
    table.refuse(row, column,
                 fmt::format("{} is one of {} labels; a response is numbers or two labels",
                             in_quotes(labels.names[rarest]), labels.names.size()));
  });
}

}  // namespace

std::vector<NamedColumn> read_dummies(const Table& table, std::size_t column,
                                      std::vector<std::string>& base_levels) {
  const std::string& name = table.names()[column];
  const Labels labels = read_labels(table, column, kMostDummyLevels, "a text covariate");
  if (std::optional<std::vector<double>> truths = as_truths(labels)) return {{name, std::move(*truths)}};
  if (labels.names.size() == 1) {
    throw InputError(fmt::format("{}, column {}: it is {} in every row, so it is collinear with an intercept",
                                 table.path(), in_quotes(name), in_quotes(labels.names[0])));
  }
  std::vector<std::size_t> order(labels.names.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t level) -> const std::string& { return labels.names[level]; });
  base_levels.push_back(fmt::format("{}={}", name, labels.names[order[0]]));
  std::vector<NamedColumn> dummies;
  for (const std::size_t level : std::span(order).subspan(1)) {
    dummies.push_back({fmt::format("{}={}", name, labels.names[level]), indicator(labels, level)});
  }
  return dummies;
}

std::vector<double> read_events(const Table& table, std::size_t column, const std::string& event) {
  const Labels labels = read_labels(table, column, kMostDummyLevels, "a response that is not numbers");
  std::optional<std::vector<double>> truths = as_truths(labels);
  if (truths && (event.empty() || truth_value(event))) {
    if (truth_value(event) == false)
      std::ranges::transform(*truths, truths->begin(), [](double truth) { return 1 - truth; });
    return std::move(*truths);
  }
  require_two_labels(table, column, labels);
  if (event.empty()) {
    throw InputError(fmt::format("{}, column {}: say with --event which of {} and {} counts as 1",
                                 table.path(), in_quotes(table.names()[column]),
                                 in_quotes(labels.names.front()), in_quotes(labels.names.back())));
  }
  require_choice("--event", event, labels.names);
  return indicator(labels, std::ranges::find(labels.names, event) - labels.names.begin());
}

}  // namespace pairfuse
