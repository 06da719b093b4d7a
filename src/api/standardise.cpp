#include "api/standardise.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/names.hpp"
#include "base/vectors.hpp"
#include "model/dense.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

/// Over the cells that are not missing.
struct ColumnSummary {
  std::vector<double> counts;
  std::vector<double> means;
  std::vector<double> deviations;  // Exactly 0 for a constant column.
};

ColumnSummary summarise(const Communicator& comm, const Matrix& matrix) {
  const std::size_t width = matrix.columns();
  const auto for_each_cell = [&](auto visit) {
    for (std::size_t row = 0; row < matrix.rows(); ++row) {
      for (std::size_t k = 0; k < width; ++k) {
        if (!std::isnan(matrix[row][k])) visit(k, matrix[row][k]);
      }
    }
  };
  ColumnSummary summary{std::vector<double>(width), std::vector<double>(width), std::vector<double>(width)};
  for_each_cell([&](std::size_t k, double value) {
    summary.counts[k] += 1;
    summary.means[k] += value;
  });
  comm.sum(summary.counts);
  comm.sum(summary.means);
  for (std::size_t k = 0; k < width; ++k) summary.means[k] /= std::max(summary.counts[k], 1.0);
  std::vector<double> offsets(width);
  for_each_cell([&](std::size_t k, double value) {
    offsets[k] += value - summary.means[k];
    summary.deviations[k] += (value - summary.means[k]) * (value - summary.means[k]);
  });
  comm.sum(offsets);
  comm.sum(summary.deviations);
  for (std::size_t k = 0; k < width; ++k) {
    const double count = std::max(summary.counts[k], 1.0);
    const double variance = summary.deviations[k] / count - std::pow(offsets[k] / count, 2);
    summary.means[k] += offsets[k] / count;
    summary.deviations[k] = variance > std::pow(1e-14 * summary.means[k], 2) ? std::sqrt(variance) : 0;
  }
  return summary;
}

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
  const std::size_t width = names.size();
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
  std::vector<double> gram(width * width);
  std::vector<double> centred(width);
  for (std::size_t row = 0; row < rows.y.rows(); ++row) {
    copy_row(centred.data(), rows.x[row], rows.x.columns());
    copy_row(centred.data() + rows.x.columns(), rows.z[row], rows.z.columns());
    add_scaled(centred.data(), -1, means.data(), width);
    for (std::size_t k = 0; k < width; ++k) add_scaled(&gram[k * width], centred[k], centred.data(), width);
  }
  comm.sum(gram);
  std::vector<double> diagonal(width);
  for (std::size_t k = 0; k < width; ++k) diagonal[k] = gram[k * width + k];
  if (const std::vector<std::size_t> dependent = dependent_columns(gram, diagonal); !dependent.empty()) {
    throw InputError(fmt::format("covariate {} is collinear with {}the covariates before it; leave it out",
                                 in_quotes(names[dependent[0]]), has_intercept ? "the intercept and " : ""));
  }
}

void prepare_regression(const Communicator& comm, const Options& options, Problem& problem,
                        Prepared& prepared) {
  const bool varying = options.intercept == "varying";
  const bool shared = options.intercept == "shared";
  refuse_collinear(comm, problem, varying || shared);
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
  prepared.settings.correlation.kind = WorkingCorrelation::find(options.correlation);
}

}  // namespace

Prepared prepare_rows(const Communicator& comm, const ModelType& model, const Options& options,
                      Problem& problem) {
  const std::vector<double>& weights = problem.rows.weights;
  const std::vector<double>& trials = problem.rows.trials;
  bool has_weight = false;
  for (std::size_t row = 0; row < problem.rows.y.rows() && !has_weight; ++row)
    has_weight = value_or(weights, row, 1) * value_or(trials, row, 1) > 0;
  if (!comm.any(has_weight)) throw InputError("every row has a weight of zero, or no trials");

  Prepared prepared;
  prepared.settings.ridge.weight = options.ridge;
  if (model.outcome == Outcome::values) {
    prepare_values(comm, options, problem, prepared);
  } else if (model.outcome == Outcome::categories) {
    prepare_categories(comm, options, problem, prepared.design);
  } else {
    prepare_regression(comm, options, problem, prepared);
  }
  return prepared;
}

}  // namespace pairfuse
