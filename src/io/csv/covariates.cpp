#include "io/csv/covariates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/buckets.hpp"
#include "base/names.hpp"
#include "io/csv/columns.hpp"
#include "io/csv/numbers.hpp"
#include "io/limits.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

/// Single letters count only from one pair: T, F and N may well be three levels.
bool are_truths(const Labels& labels) {
  const auto has_any = [&](std::string_view letters) {
    return std::ranges::any_of(labels.names, [&](const std::string& name) {
      return name.size() == 1 && letters.find(name[0]) != std::string_view::npos;
    });
  };
  return !(has_any("ynYN") && has_any("tfTF")) &&
         std::ranges::all_of(labels.names,
                             [](const std::string& name) { return truth_value(name).has_value(); });
}

/// 1 in the rows whose label counts, and 0 in the others.
template <class Counts>
std::vector<double> indicator(const Labels& labels, Counts counts) {
  std::vector<double> values(labels.names.size());
  std::ranges::transform(labels.names, values.begin(), counts);
  return take_rows(values, labels.of_row);
}

/// Refuses the first row with the rarest of three or more labels.
void require_two_labels(const Table& table, std::size_t column, const Labels& labels) {
  if (labels.names.size() <= 2) return;
  std::vector<Global> counts(labels.names.size());
  for (const Local label : labels.of_row) ++counts[label];
  table.comm().sum(counts);
  const auto rarest = static_cast<Local>(std::ranges::min_element(counts) - counts.begin());
  refuse_label(table, column, labels, rarest,
               fmt::format("{} is one of {} labels; a response is numbers or two labels",
                           in_quotes(labels.names[rarest]), labels.names.size()));
}

}  // namespace

Dummies read_dummies(const Table& table, std::size_t column, std::vector<std::string>& base_levels) {
  const std::string& name = table.names()[column];
  const Labels labels = read_labels(table, column, kMostDummyLevels, "a text covariate");
  std::vector<Local> dummy_of(labels.names.size(), kNoLocal);
  if (are_truths(labels)) {
    std::ranges::transform(labels.names, dummy_of.begin(),
                           [](const std::string& word) { return truth_value(word) == true ? 0 : kNoLocal; });
    return {{name}, take_rows(dummy_of, labels.of_row)};
  }
  if (labels.names.size() == 1) {
    throw InputError(fmt::format("{}, column {}: it is {} in every row, so it is collinear with an intercept",
                                 table.path(), in_quotes(name), in_quotes(labels.names[0])));
  }
  std::vector<std::size_t> order(labels.names.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t level) -> const std::string& { return labels.names[level]; });
  base_levels.push_back(fmt::format("{}={}", name, labels.names[order[0]]));
  std::vector<std::string> names;
  for (const std::size_t level : std::span(order).subspan(1)) {
    dummy_of[level] = static_cast<Local>(names.size());
    names.push_back(fmt::format("{}={}", name, labels.names[level]));
  }
  return {std::move(names), take_rows(dummy_of, labels.of_row)};
}

std::vector<double> read_events(const Table& table, std::size_t column, const std::string& event) {
  const Labels labels = read_labels(table, column, kMostDummyLevels, "a response that is not numbers");
  if (are_truths(labels) && (event.empty() || truth_value(event))) {
    return indicator(labels, [&](const std::string& name) {
      return truth_value(name) == truth_value(event).value_or(true);
    });
  }
  require_two_labels(table, column, labels);
  if (event.empty()) {
    throw InputError(fmt::format("{}, column {}: say with --event which of {} and {} counts as 1",
                                 table.path(), in_quotes(table.names()[column]),
                                 in_quotes(labels.names.front()), in_quotes(labels.names.back())));
  }
  require_choice("--event", event, labels.names);
  return indicator(labels, [&](const std::string& name) { return name == event; });
}

}  // namespace pairfuse
