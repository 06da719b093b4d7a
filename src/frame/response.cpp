#include "frame/response.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/cells.hpp"
#include "base/names.hpp"
#include "frame/labels.hpp"
#include "frame/spelling.hpp"

namespace pairfuse {
namespace {

/// A count that was computed, as from a share in single precision, may miss a whole number by this part of
/// it.
constexpr double kRounding = 1e-6;

bool is_fraction(double value) { return std::abs(value - std::round(value)) > kRounding * std::abs(value); }

Labels response_labels(const Frame& frame, std::size_t column) {
  return read_labels(frame, column, kMostLevels, "a response that is not numbers");
}

bool is_yes_or_no(const Labels& labels, const std::string& event) {
  return are_truths(labels) && (event.empty() || truth_value(event));
}

/// Refuses the first row with the rarest of three or more labels.
void require_two_labels(const Frame& frame, std::size_t column, const Labels& labels) {
  if (labels.names.size() <= 2) return;
  std::vector<Global> counts(labels.names.size());
  for (const Local cell : frame.distinct(column).of_row) ++counts.at(labels.of_cell[cell]);
  frame.comm().sum(counts);
  const auto rarest = static_cast<std::size_t>(std::ranges::min_element(counts) - counts.begin());
  refuse_label(frame, column, labels, rarest,
               fmt::format("{} is one of {} labels; a response is numbers or two labels",
                           in_quotes(labels.names[rarest]), labels.names.size()));
}

}  // namespace

void check_response_labels(const Frame& frame, std::size_t column, bool is_binary, const std::string& event) {
  if (event.empty() && (frame.is_numeric(column) || !is_binary)) {
    static_cast<void>(frame.numbers(column));
    return;
  }
  const Labels labels = response_labels(frame, column);
  if (is_yes_or_no(labels, event)) return;
  require_two_labels(frame, column, labels);
  if (event.empty()) {
    frame.refuse(column, fmt::format("say with --event which of {} and {} counts as 1",
                                     in_quotes(labels.names.front()), in_quotes(labels.names.back())));
  }
  require_choice("--event", event, labels.names);
}

std::vector<double> read_response(const Frame& frame, std::size_t column, const std::string& event) {
  if (event.empty() && frame.is_numeric(column)) return frame.numbers(column);
  const Labels labels = response_labels(frame, column);
  const bool by_truth = is_yes_or_no(labels, event);
  if (event.empty() && !by_truth) return frame.numbers(column);
  std::vector<double> values;
  for (const std::string& label : labels.names) {
    const bool is_event = by_truth ? truth_value(label) == truth_value(event).value_or(true) : label == event;
    const bool has_other = std::ranges::count(values, 0) > 0;
    const bool is_misspelt =
        caseless(label) == caseless(event) && std::ranges::count(labels.names, event) == 0;
    if (!by_truth && !is_event && (has_other || is_misspelt)) {
      refuse_label(frame, column, labels, values.size(),
                   fmt::format("{} is neither the event {} nor the one other label", in_quotes(label),
                               in_quotes(event)));
    }
    values.push_back(is_event ? 1 : 0);
  }
  return values_by_label(frame, column, labels, values);
}

std::vector<double> read_status(const Frame& frame, std::size_t column, const std::string& event) {
  std::vector<double> status = read_response(frame, column, event);
  frame.check(column, status, [](double value, std::size_t /*row*/) {
    return value == 0 || value == 1 || std::isnan(value)
               ? ""
               : "a status is 1 for an event and 0 for a censored time (or name the event with --event)";
  });
  return status;
}

bool are_shares(const Communicator& comm, const std::vector<double>& y, const std::vector<double>& trials) {
  bool is_no_count = false;
  for (std::size_t row = 0; row < y.size() && !is_no_count; ++row)
    is_no_count = !fraction_objection(y[row], trials[row]).empty();
  const bool is_small = comm.all(std::ranges::none_of(y, [](double value) { return value > 1; }));
  return comm.any(is_no_count) && is_small;
}

std::string_view fraction_objection(double y, double trials) {
  return trials > 1 && is_fraction(y) && !is_fraction(trials)
             ? "with trials, the response is a whole number of successes or, in every row of a table, a "
               "share from 0 to 1"
             : "";
}

void as_successes(const Frame& frame, std::size_t column, const std::vector<double>& trials, bool has_shares,
                  std::vector<double>& y) {
  frame.check(column, y, [&](double value, std::size_t row) -> std::string_view {
    if (!has_shares) return fraction_objection(value, trials[row]);
    return value < 0 || value > 1 ? "the response is a share from 0 to 1" : "";
  });
  for (std::size_t row = 0; has_shares && row < y.size(); ++row) {
    y[row] *= trials[row];
    if (!is_fraction(y[row])) y[row] = std::min(std::round(y[row]), trials[row]);
  }
}

}  // namespace pairfuse
