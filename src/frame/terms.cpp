#include "frame/terms.hpp"

#include <fmt/format.h>

#include "base/cells.hpp"
#include "base/names.hpp"
#include "frame/labels.hpp"
#include "frame/matrices.hpp"
#include "pairfuse/problem.hpp"

namespace pairfuse {
namespace {

Labels read_levels(const Frame& frame, std::size_t column) {
  return read_labels(frame, column, kMostLevels, "a text covariate");
}

std::vector<double> truths_of(const Labels& labels) {
  std::vector<double> truths(labels.names.size());
  std::ranges::transform(labels.names, truths.begin(),
                         [](const std::string& word) { return truth_value(word) == true; });
  return truths;
}

void require_covariate(const Frame& frame, std::size_t column) {
  frame.require_filled(column, "the model needs this covariate");
}

}  // namespace

Term Term::fit(const Frame& frame, std::size_t column, bool keeps_all_levels) {
  if (frame.is_numeric(column)) return {frame.name(column)};
  Labels labels = read_levels(frame, column);
  if (are_truths(labels)) {
    const std::vector<double> truths = truths_of(labels);
    const bool has_both = std::ranges::count(truths, 0) > 0 && std::ranges::count(truths, 1) > 0;
    if (keeps_all_levels && has_both) return {frame.name(column), Kind::yes_or_no, {"no", "yes"}, false};
    return {frame.name(column)};
  }
  if (labels.names.size() == 1 && !keeps_all_levels) {
    frame.refuse(column, fmt::format("it is {} in every row, so it is collinear with an intercept",
                                     in_quotes(labels.names[0])));
  }
  std::ranges::sort(labels.names);
  return {frame.name(column), Kind::factor, std::move(labels.names), !keeps_all_levels};
}

std::vector<std::string> Term::names() const {
  if (kind == Kind::number) return {column};
  std::vector<std::string> dummies;
  for (std::size_t level = has_base_level ? 1 : 0; level < levels.size(); ++level)
    dummies.push_back(fmt::format("{}={}", column, levels[level]));
  return dummies;
}

std::vector<double> Term::values(const Frame& frame, std::size_t position) const {
  require_covariate(frame, position);
  if (kind == Kind::factor)
    return positions_in(levels, frame, position, read_levels(frame, position), "level");
  if (!frame.is_numeric(position)) {
    const Labels labels = read_levels(frame, position);
    if (are_truths(labels)) return values_by_label(frame, position, labels, truths_of(labels));
  }
  const std::vector<double>& numbers = frame.numbers(position);
  if (kind == Kind::yes_or_no) {
    frame.check(position, numbers, [](double value, std::size_t /*row*/) {
      return value == 0 || value == 1 ? "" : "the fit had yes or no";
    });
  }
  return numbers;
}

void Term::expand(const std::vector<double>& values, Matrix& matrix, std::size_t first) const {
  if (kind == Kind::number) return set_columns(matrix, {{first, values.data()}});
  const std::size_t skipped = has_base_level ? 1 : 0;
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (const auto level = static_cast<std::size_t>(values[row]); level >= skipped)
      matrix[row][first + level - skipped] = 1;
  }
}

Terms fit_terms(const Frame& frame, const std::vector<std::size_t>& columns, bool lacks_intercept) {
  Terms terms;
  std::size_t width = 0;
  for (const std::size_t column : columns) {
    const Term& term = terms.emplace_back(Term::fit(frame, column, lacks_intercept));
    lacks_intercept = lacks_intercept && term.has_base_level;
    width += term.names().size();
    if (width > kMostRegressionTerms)
      frame.refuse(
          column, fmt::format("with it, the regression is over the limit of {} terms", kMostRegressionTerms));
  }
  return terms;
}

std::vector<std::string> term_names(const Terms& terms) {
  std::vector<std::string> names;
  for (const Term& term : terms) std::ranges::copy(term.names(), std::back_inserter(names));
  return names;
}

Matrix design_matrix(const Frame& frame, const Terms& terms, const std::vector<std::size_t>& columns) {
  Matrix matrix = zeros_if_room(frame, frame.rows(), term_names(terms).size());
  // Plain numbers are copied together, which is kinder to the cache.
  std::vector<std::pair<std::size_t, const double*>> plain;
  for (std::size_t k = 0, first = 0; k < terms.size(); first += terms[k++].names().size()) {
    if (terms[k].kind == Term::Kind::number && frame.is_numeric(columns[k])) {
      require_covariate(frame, columns[k]);
      plain.emplace_back(first, frame.numbers(columns[k]).data());
    } else {
      terms[k].expand(terms[k].values(frame, columns[k]), matrix, first);
    }
  }
  set_columns(matrix, plain);
  return matrix;
}

}  // namespace pairfuse
