#include "api/prepare_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "api/column_summary.hpp"
#include "base/names.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

/// Collective. Finds the missing and the constant columns without a pass of arithmetic over the data.
void note_odd_columns(const Communicator& comm, const Problem& problem, Prepared& prepared) {
  const Matrix& y = problem.rows.y;
  const Global missing =
      comm.count(std::ranges::count_if(y.values(), [](double value) { return std::isnan(value); }));
  prepared.settings.has_missing = missing > 0;
  if (missing > 0)
    prepared.notes.push_back(fmt::format("{} cell(s) are missing; the fit uses the others.", missing));
  // Per column, two values that differ if any do, as a greatest and minus a least.
  std::vector<double> range(2 * y.columns(), -std::numeric_limits<double>::infinity());
  for (std::size_t k = 0; k < y.columns(); ++k) {
    for (std::size_t row = 0; row < y.rows() && range[2 * k] <= -range[2 * k + 1]; ++row) {
      range[2 * k] = std::max(range[2 * k], y[row][k]);
      range[2 * k + 1] = std::max(range[2 * k + 1], -y[row][k]);
    }
  }
  comm.max(range);
  const bool several_rows = comm.count(y.rows()) > 1;
  for (std::size_t k = 0; k < y.columns(); ++k) {
    if (std::isinf(range[2 * k]))
      throw InputError(fmt::format("column {} has no value", in_quotes(problem.y_names[k])));
    if (range[2 * k] != -range[2 * k + 1] || !several_rows) continue;
    prepared.notes.push_back(fmt::format("Column {} is constant, so it has no say in the clusters.",
                                         in_quotes(problem.y_names[k])));
  }
}

}  // namespace

void prepare_values(const Communicator& comm, const Options& options, Problem& problem, Prepared& prepared) {
  note_odd_columns(comm, problem, prepared);
  Matrix& y = problem.rows.y;
  Design& design = prepared.design;
  design.terms = problem.y_names;
  design.factors.assign(y.columns(), 1);
  if (!options.standardize.value_or(false)) return;
  design.factors = summarise(comm, y).deviations;
  std::ranges::replace(design.factors, 0, 1);
  for (std::size_t k = 0; k < y.values().size(); ++k) y.values()[k] /= design.factors[k % y.columns()];
}

}  // namespace pairfuse
