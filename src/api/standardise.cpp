#include "api/standardise.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "api/column_summary.hpp"
#include "api/prepare_values.hpp"
#include "base/names.hpp"
#include "base/vectors.hpp"
#include "pairfuse/error.hpp"
#include "select/inference/correlation_estimate.hpp"

namespace pairfuse {
namespace {

void prepare_categories(const Communicator& comm, const Options& options, Problem& problem, Design& design) {
  Matrix& y = problem.rows.y;
  std::vector<double> totals(y.columns());
  for (std::size_t row = 0; row < y.rows(); ++row)
    add_scaled(totals.data(), value_or(problem.rows.weights, row, 1), y[row], y.columns());
  comm.sum(totals);
  if (std::ranges::max(totals) == 0) throw InputError("every count is zero");
  design.terms = problem.y_names;
  if (!options.reference.empty()) require_choice("--reference", options.reference, design.terms);
  const std::ptrdiff_t reference =
      options.reference.empty() ? std::ranges::max_element(totals) - totals.begin()
                                : std::ranges::find(design.terms, options.reference) - design.terms.begin();
  design.reference = design.terms[reference];
  design.terms.erase(design.terms.begin() + reference);
  design.factors.assign(design.terms.size(), 1);
  for (std::size_t row = 0; row < y.rows(); ++row)
    std::rotate(y[row] + reference, y[row] + reference + 1, y[row + 1]);
}

/// Centres and scales the columns as asked, after an intercept column if one is wanted.
void prepare_columns(const Communicator& comm, Matrix& matrix, bool with_intercept, bool centre, bool scale,
                     Design& design) {
  const ColumnSummary summary = summarise(comm, matrix);
  const std::size_t lead = with_intercept ? 1 : 0;
  if (with_intercept) design.intercept = design.factors.size();
  design.factors.insert(design.factors.end(), lead, 1);
  design.centres.insert(design.centres.end(), lead, 0);
  const std::size_t first = design.factors.size();
  for (std::size_t k = 0; k < matrix.columns(); ++k) {
    design.factors.push_back(scale && summary.deviations[k] > 0 ? 1 / summary.deviations[k] : 1);
    design.centres.push_back(centre ? summary.means[k] : 0);
  }
  Matrix prepared(matrix.rows(), lead + matrix.columns());
  for (std::size_t row = 0; row < matrix.rows(); ++row) {
    std::fill_n(prepared[row], lead, 1);
    for (std::size_t k = 0; k < matrix.columns(); ++k)
      prepared[row][lead + k] = (matrix[row][k] - design.centres[first + k]) * design.factors[first + k];
  }
  matrix = std::move(prepared);
}

void refuse_collinear(const Communicator& comm, const Problem& problem, bool has_intercept) {
  const Rows& rows = problem.rows;
  std::vector<std::string> names = problem.x_names;
  names.insert(names.end(), problem.z_names.begin(), problem.z_names.end());
  std::vector<double> means;
  for (const Matrix* matrix : {&rows.x, &rows.z}) {
    const ColumnSummary summary = summarise(comm, *matrix);
    for (std::size_t k = 0; k < matrix->columns(); ++k) {
      if (summary.deviations[k] == 0 && (has_intercept || summary.means[k] == 0)) {
        throw InputError(fmt::format("covariate {} is {} in every row{}", in_quotes(names[means.size()]),
                                     summary.means[k],
                                     has_intercept ? ", so it is collinear with the intercept" : ""));
      }
      means.push_back(has_intercept ? summary.means[k] : 0);
    }
  }
  if (const auto dependent = first_collinear(comm, {&rows.x, &rows.z}, means)) {
    throw InputError(fmt::format("covariate {} is collinear with {}the covariates before it; leave it out",
                                 in_quotes(names[*dependent]), has_intercept ? "the intercept and " : ""));
  }
}

void prepare_regression(const Communicator& comm, const ModelType& model, const Options& options,
                        Problem& problem, Prepared& prepared) {
  const bool varying = options.intercept == "varying" && !model.has_free_level;
  const bool shared = options.intercept == "shared";
  // Free levels have their own, stricter check.
  if (!model.has_free_level) refuse_collinear(comm, problem, varying || shared);
  Design& design = prepared.design;
  design.terms = problem.x_names;
  design.shared_terms = problem.z_names;
  if (varying) design.terms.insert(design.terms.begin(), "intercept");
  if (shared) design.shared_terms.insert(design.shared_terms.begin(), "intercept");
  // Only a unit's own intercept can make up for centring x. Standardising z changes nothing but the rounding.
  const bool standardize = options.standardize.value_or(true);
  prepare_columns(comm, problem.rows.x, varying, standardize && varying, standardize, design);
  prepare_columns(comm, problem.rows.z, shared, varying || shared, true, design);
  prepared.settings.ridge.first = varying ? 1 : 0;
  WorkingCorrelation& correlation = prepared.settings.correlation;
  correlation.kind = WorkingCorrelation::find(options.correlation);
  if (correlation.kind == WorkingCorrelation::Kind::ar1)
    correlation.step = find_time_step(comm, problem.rows);
}

}  // namespace

Prepared prepare_rows(const Communicator& comm, const ModelType& model, const Options& options,
                      Problem& problem) {
  bool counts = false;
  for (std::size_t row = 0; row < problem.rows.y.rows() && !counts; ++row)
    counts = has_weight(problem.rows, row);
  if (!comm.any(counts)) throw InputError("every row has a weight of zero, or no trials");

  Prepared prepared;
  prepared.settings.ridge.weight = options.ridge;
  if (model.outcome == Outcome::values) {
    prepare_values(comm, options, problem, prepared);
  } else if (model.outcome == Outcome::categories) {
    prepare_categories(comm, options, problem, prepared.design);
  } else {
    prepare_regression(comm, model, options, problem, prepared);
  }
  return prepared;
}

}  // namespace pairfuse
