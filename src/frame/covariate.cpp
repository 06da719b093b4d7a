#include "frame/covariate.hpp"

#include <fmt/format.h>

#include "base/cells.hpp"
#include "base/names.hpp"
#include "frame/labels.hpp"
#include "frame/times.hpp"

namespace pairfuse {
namespace {

using Form = WrittenCovariate::Form;
using Kind = Covariate::Kind;
using Names = std::vector<std::string>;

/// A few rows may well each have their own level.
constexpr std::size_t kRowsForAnIdentifier = 20;

Labels read_levels(const Frame& frame, std::size_t column) {
  return read_labels(frame, column, kMostLevels, frame.is_numeric(column) ? "a factor" : "a text covariate");
}

std::vector<double> truths_of(const Labels& labels) {
  std::vector<double> truths(labels.names.size());
  std::ranges::transform(labels.names, truths.begin(),
                         [](const std::string& word) { return truth_value(word) == true; });
  return truths;
}

bool has_truths(const Frame& frame, std::size_t column) {
  return frame.comm().any(frame.rows() > 0 && truth_value(frame.texts(column)[0]));
}

/// In the order that the column came with, or else by value if all are numbers, or else as texts.
void sort_levels(const Names& given_order, Names& levels) {
  std::ranges::sort(levels);
  if (std::ranges::all_of(levels, [](const std::string& level) { return plain_number(level).has_value(); }))
    std::ranges::stable_sort(levels, {}, plain_number);
  std::ranges::stable_sort(levels, {}, places_in(given_order));
}

/// The label, or if that is no level, the one level that is the same number: 2001.0 is 2001.
std::string as_level(const Names& levels, const std::string& label) {
  const std::optional<double> number = plain_number(label);
  if (!number || std::ranges::count(levels, label) > 0 ||
      std::ranges::count(levels, number, plain_number) != 1)
    return label;
  return *std::ranges::find(levels, number, plain_number);
}

Covariate fit_levels(const Frame& frame, const WrittenCovariate& written, bool keeps_all_levels) {
  const std::size_t column = written.column;
  Labels labels = read_levels(frame, column);
  if (written.form == Form::plain && frame.levels(column).empty() && are_truths(labels)) {
    const std::vector<double> truths = truths_of(labels);
    const bool has_both = std::ranges::count(truths, 0) > 0 && std::ranges::count(truths, 1) > 0;
    if (keeps_all_levels && has_both) return {frame.name(column), Kind::yes_or_no, {"no", "yes"}, false};
    return {frame.name(column)};
  }
  Names& levels = labels.names;
  if (levels.size() == 1 && !keeps_all_levels) {
    frame.refuse(column, fmt::format("it is {} in every row, so it is collinear with an intercept",
                                     in_quotes(levels[0])));
  }
  if (written.form == Form::plain && levels.size() >= kRowsForAnIdentifier &&
      std::ssize(levels) == frame.comm().count(frame.rows())) {
    frame.refuse(
        column,
        fmt::format("every row has another text, such as {}, so as a factor it would leave nothing to "
                    "estimate; for a trend in dates, write poly(A,1)",
                    in_quotes(levels[0])));
  }
  sort_levels(frame.levels(column), levels);
  if (!written.reference.empty()) {
    const auto reference = std::ranges::find(levels, as_level(levels, written.reference));
    if (reference == levels.end()) {
      frame.refuse(column, fmt::format("it has no level {} to be the reference; {}",
                                       in_quotes(written.reference), suggestion(written.reference, levels)));
    }
    std::rotate(levels.begin(), reference, reference + 1);
  }
  return {frame.name(column), Kind::factor, std::move(levels), !keeps_all_levels};
}

Covariate fit_curve(const Frame& frame, const WrittenCovariate& written) {
  const Communicator& comm = frame.comm();
  const std::vector<double> numbers = numbers_or_days(frame, written.column);
  if (!has_distinct(comm, numbers, written.degrees + 1)) {
    frame.refuse(
        written.column,
        fmt::format("{}(A,{}) needs {} different values, and it has fewer; make N smaller",
                    written.form == Form::poly ? "poly" : "spline", written.degrees, written.degrees + 1));
  }
  const std::string& name = frame.name(written.column);
  if (written.form == Form::poly)
    return {
        .column = name, .kind = Kind::poly, .polynomials = Polynomials::fit(comm, numbers, written.degrees)};
  return {.column = name, .kind = Kind::spline, .knots = quantile_knots(comm, numbers, written.degrees)};
}

}  // namespace

bool has_levels(const Frame& frame, const WrittenCovariate& written) {
  return written.form == Form::factor ||
         (written.form == Form::plain && !frame.is_numeric(written.column) && !frame.is_date(written.column));
}

void require_covariate(const Frame& frame, std::size_t column) {
  frame.require_filled(column, "the model needs this covariate");
}

Covariate Covariate::fit(const Frame& frame, const WrittenCovariate& written, bool keeps_all_levels) {
  if (has_levels(frame, written)) return fit_levels(frame, written, keeps_all_levels);
  return written.form == Form::plain ? Covariate{frame.name(written.column)} : fit_curve(frame, written);
}

std::size_t Covariate::width() const {
  if (kind == Kind::number) return 1;
  if (kind == Kind::poly) return polynomials.centres.size();
  if (kind == Kind::spline) return knots.size() - 1;
  return levels.size() - (has_base_level ? 1 : 0);
}

std::vector<std::string> Covariate::names() const {
  if (kind == Kind::number) return {column};
  Names all;
  for (std::size_t k = 0; k < width(); ++k) {
    all.push_back(levels.empty() ? fmt::format("{}({},{}){}", kind == Kind::poly ? "poly" : "spline", column,
                                               width(), k + 1)
                                 : fmt::format("{}={}", column, levels[has_base_level ? k + 1 : k]));
  }
  return all;
}

std::vector<double> Covariate::values(const Frame& frame, std::size_t position) const {
  require_covariate(frame, position);
  if (kind == Kind::factor) {
    Labels labels = read_levels(frame, position);
    for (std::string& label : labels.names) label = as_level(levels, label);
    return positions_in(levels, frame, position, labels, "level");
  }
  if (!frame.is_numeric(position) && (kind == Kind::number || kind == Kind::yes_or_no) &&
      has_truths(frame, position)) {
    const Labels labels = read_levels(frame, position);
    if (are_truths(labels)) return values_by_label(frame, position, labels, truths_of(labels));
  }
  std::vector<double> numbers = numbers_or_days(frame, position);
  if (kind == Kind::yes_or_no) {
    frame.check(position, numbers, [](double value, std::size_t /*row*/) {
      return value == 0 || value == 1 ? "" : "the fit had yes or no";
    });
  }
  return numbers;
}

Covariate::Basis Covariate::basis() const {
  if (kind == Kind::number) return [](double value, double* out) { *out = value; };
  if (kind == Kind::poly) return polynomials;
  if (kind == Kind::spline) return NaturalSplines(knots);
  return [skipped = std::size_t{has_base_level ? 1U : 0U}](double value, double* out) {
    if (const auto level = static_cast<std::size_t>(value); level >= skipped) out[level - skipped] = 1;
  };
}

}  // namespace pairfuse
