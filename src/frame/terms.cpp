#include "frame/terms.hpp"

#include <fmt/format.h>

#include <numeric>
#include <set>

#include "frame/matrices.hpp"
#include "pairfuse/problem.hpp"

namespace pairfuse {
namespace {

/// What a term is a product of.
struct Span {
  /// Whether a model with this term has the other's columns among its combinations.
  [[nodiscard]] bool covers(const Span& other) const {
    return numbers == other.numbers && std::ranges::includes(factors, other.factors);
  }

  std::set<WrittenCovariate> numbers;
  std::set<std::size_t> factors;
};

Span span_of(const Frame& frame, const WrittenTerm& term) {
  Span span;
  for (const WrittenCovariate& part : term) {
    if (has_levels(frame, part)) {
      span.factors.insert(part.column);
    } else {
      span.numbers.insert(part);
    }
  }
  return span;
}

/// Adds the term to those that the `model` has.
Term fit_term(const Frame& frame, const WrittenTerm& written, std::vector<Span>& model) {
  const auto is_covered = [&](const Span& span) {
    return std::ranges::any_of(model, [&](const Span& earlier) { return earlier.covers(span); });
  };
  const Span whole = span_of(frame, written);
  Term term;
  term.has_base_cell = whole.factors.size() > 1 && is_covered({whole.numbers, {}});
  for (const WrittenCovariate& part : written) {
    Span rest = whole;
    const bool has_base_level = rest.factors.erase(part.column) > 0 && is_covered(rest);
    term.parts.push_back(Covariate::fit(frame, part, !has_base_level));
    term.has_base_cell = term.has_base_cell && !has_base_level;
  }
  model.push_back(whole);
  return term;
}

}  // namespace

std::size_t Term::width() const {
  std::size_t product = 1;
  for (const Covariate& part : parts) product = std::min(product * part.width(), 2 * kMostRegressionTerms);
  return product - (has_base_cell ? 1 : 0);
}

std::vector<std::string> Term::names() const {
  std::vector<std::string> products = parts[0].names();
  for (std::size_t k = 1; k < parts.size(); ++k) {
    const std::vector<std::string> earlier = std::exchange(products, {});
    for (const std::string& name : parts[k].names()) {
      for (const std::string& start : earlier) products.push_back(fmt::format("{}:{}", start, name));
    }
  }
  if (has_base_cell) products.erase(products.begin());
  return products;
}

void Term::expand(const std::vector<std::vector<double>>& values, Matrix& matrix, std::size_t first) const {
  std::vector<Covariate::Basis> bases(parts.size());
  std::ranges::transform(parts, bases.begin(), &Covariate::basis);
  const std::size_t skipped = has_base_cell ? 1 : 0;
  std::vector<double> product(width() + skipped);
  std::vector<double> columns;
  for (std::size_t row = 0; row < matrix.rows(); ++row) {
    product[0] = 1;
    for (std::size_t k = 0, filled = 1; k < parts.size(); filled *= columns.size(), ++k) {
      columns.assign(parts[k].width(), 0);
      bases[k](values[k][row], columns.data());
      for (std::size_t column = columns.size(); column-- > 0;) {
        for (std::size_t j = 0; j < filled; ++j) product[column * filled + j] = product[j] * columns[column];
      }
    }
    std::copy(product.data() + skipped, product.data() + product.size(), matrix[row] + first);
  }
}

Terms fit_terms(const Frame& frame, const std::vector<WrittenTerm>& written, bool lacks_intercept) {
  // Main effects come before their products, wherever they were written.
  std::vector<std::size_t> order(written.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t k) { return written[k].size(); });
  std::vector<Span> model(lacks_intercept ? 0 : 1);
  Terms terms(written.size());
  std::size_t width = 0;
  for (const std::size_t k : order) {
    terms[k] = fit_term(frame, written[k], model);
    width += terms[k].width();
    if (width > kMostRegressionTerms) {
      frame.refuse(
          written[k].back().column,
          fmt::format("with it, the regression is over the limit of {} terms", kMostRegressionTerms));
    }
  }
  return terms;
}

std::vector<std::string> term_names(const Terms& terms) {
  std::vector<std::string> names;
  for (const Term& term : terms) std::ranges::copy(term.names(), std::back_inserter(names));
  return names;
}

std::vector<const Covariate*> parts_of(const Terms& terms) {
  std::vector<const Covariate*> parts;
  for (const Term& term : terms) {
    for (const Covariate& part : term.parts) parts.push_back(&part);
  }
  return parts;
}

Matrix design_matrix(const Frame& frame, const Terms& terms, const std::vector<std::size_t>& columns) {
  Matrix matrix = zeros_if_room(frame, frame.rows(), term_names(terms).size());
  // Plain numbers are copied together, which is kinder to the cache.
  std::vector<std::pair<std::size_t, const double*>> plain;
  auto column = columns.begin();
  std::size_t first = 0;
  for (const Term& term : terms) {
    if (term.parts.size() == 1 && term.parts[0].kind == Covariate::Kind::number &&
        frame.is_numeric(*column)) {
      require_covariate(frame, *column);
      plain.emplace_back(first, frame.numbers(*column++).data());
    } else {
      std::vector<std::vector<double>> values;
      values.reserve(term.parts.size());
      for (const Covariate& part : term.parts) values.push_back(part.values(frame, *column++));
      term.expand(values, matrix, first);
    }
    first += term.width();
  }
  set_columns(matrix, plain);
  return matrix;
}

}  // namespace pairfuse
