#include "frame/term_syntax.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/brackets.hpp"
#include "base/cells.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

using Form = WrittenCovariate::Form;

/// Beyond this, the recurrence for polynomials loses its orthogonality; R's `poly` gives up near here too.
constexpr int kHighestDegree = 20;
constexpr int kMostSplines = 100;

class TermParser {
 public:
  TermParser(const Header& header, std::string_view option, std::string_view text)
      : header_(header), option_(option), text_(text) {}

  [[nodiscard]] WrittenTerm term() const {
    const std::vector<std::string_view> pieces = split_outside_brackets(text_, ':');
    WrittenTerm parts;
    for (std::size_t first = 0, last = 0; first < pieces.size(); first = last + 1) {
      // The longest run of pieces that is a column's name, or else one piece.
      const auto run = [&] { return std::string_view(pieces[first].begin(), pieces[last].end()); };
      for (last = pieces.size() - 1; last > first && !is_column(run());) --last;
      const std::string_view piece = run();
      if (piece.empty() && !text_.empty()) refuse("should have a covariate on each side of ':'");
      const WrittenCovariate part = covariate(piece);
      if (std::ranges::count(parts, part.column, &WrittenCovariate::column) > 0)
        refuse("has one column twice; for a power, write poly(A,N)");
      parts.push_back(part);
    }
    return parts;
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw InputError(fmt::format("{}: {} {}", option_, in_quotes(text_), cause));
  }

 private:
  [[nodiscard]] bool is_column(std::string_view name) const { return header_.has(std::string(name)); }
  [[nodiscard]] std::size_t column(std::string_view name) const {
    return header_.find(std::string(trimmed(name)), option_);
  }

  [[nodiscard]] WrittenCovariate covariate(std::string_view text) const {
    const std::size_t open = text.find('(');
    if (is_column(text)) return {column(text)};
    for (const char separator : {',', '+'}) {
      const std::vector<std::string_view> pieces = split_outside_brackets(text, separator);
      if (pieces.size() > 1 && is_column(pieces[0])) refuse("is not one term; give the terms as a list");
    }
    if (open == std::string_view::npos) return {column(text)};
    const std::string function = folded(text.substr(0, open));
    if (function != "factor" && function != "poly" && function != "spline") {
      return {header_.find(std::string(text),
                           fmt::format("{}, whose only functions are factor, poly and spline", option_))};
    }
    if (!text.ends_with(')')) refuse("should end with a closing bracket");
    const std::string_view arguments = text.substr(open + 1, text.size() - open - 2);
    if (function == "factor") return factor(arguments);
    return function == "poly" ? curve(Form::poly, function, arguments, kHighestDegree)
                              : curve(Form::spline, function, arguments, kMostSplines);
  }

  /// Both the column's name and the reference may have commas.
  [[nodiscard]] WrittenCovariate factor(std::string_view arguments) const {
    std::size_t end = arguments.size();
    while (end > arguments.find(',') && !is_column(arguments.substr(0, end)))
      end = arguments.rfind(',', end - 1);
    const std::string_view reference = trimmed(arguments.substr(std::min(end + 1, arguments.size())));
    if (end < arguments.size() && reference.empty()) refuse("lacks the reference level after its comma");
    return {column(arguments.substr(0, end)), Form::factor, std::string(reference)};
  }

  [[nodiscard]] WrittenCovariate curve(Form form, std::string_view function, std::string_view arguments,
                                       int most) const {
    const std::size_t comma = arguments.rfind(',');
    const double degrees =
        comma == std::string_view::npos ? 0 : plain_number(trimmed(arguments.substr(comma + 1))).value_or(0);
    if (degrees < 1 || degrees > most || degrees != std::floor(degrees))
      refuse(fmt::format("should be {}(A,N), with a whole number N from 1 to {}", function, most));
    return {column(arguments.substr(0, comma)), form, "", static_cast<std::size_t>(degrees)};
  }

  const Header& header_;
  std::string_view option_;
  std::string_view text_;
};

}  // namespace

std::vector<WrittenTerm> parse_terms(const Header& header, const std::vector<std::string>& texts,
                                     std::string_view option) {
  std::vector<WrittenTerm> terms;
  std::set<std::set<WrittenCovariate>> seen;
  for (const std::string& text : texts) {
    const TermParser parser(header, option, text);
    const WrittenTerm& term = terms.emplace_back(parser.term());
    if (!seen.emplace(term.begin(), term.end()).second) parser.refuse("is given twice");
  }
  return terms;
}

std::vector<std::size_t> columns_of(const std::vector<WrittenTerm>& terms) {
  std::vector<std::size_t> columns;
  for (const WrittenTerm& term : terms)
    std::ranges::transform(term, std::back_inserter(columns), &WrittenCovariate::column);
  return columns;
}

}  // namespace pairfuse
