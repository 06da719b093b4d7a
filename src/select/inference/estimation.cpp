#include "select/inference/estimation.hpp"

#include "base/buckets.hpp"
#include "select/inference/refit.hpp"
#include "select/inference/tied_errors.hpp"

namespace pairfuse {
namespace {

Refit refit_of(const EstimationProblem& problem, const Members& members, const Grouped& estimate) {
  return {problem.comm, problem.model, problem.rows, problem.design, members, estimate};
}

/// Copies the coefficients of an estimate that is `on_every_rank` to the parts that have these numbers.
void take_coefficients(const Grouped& numbered, const std::vector<Global>& numbers, Grouped& estimate) {
  estimate.coefficients.values() =
      take_rows(numbered.coefficients.values(), numbers, numbered.coefficients.columns());
  estimate.shared = numbered.shared;
}

/// The same for its errors.
Errors take_errors(Errors errors, const std::vector<Global>& numbers, const Shape& shape) {
  const auto take = [&](auto& per_estimate) {
    auto taken = take_rows(per_estimate, numbers, shape.p);
    taken.insert(taken.end(), per_estimate.end() - static_cast<std::ptrdiff_t>(shape.q), per_estimate.end());
    per_estimate = std::move(taken);
  };
  take(errors.std_errors);
  take(errors.inferences);
  errors.kinds = take_rows(errors.kinds, numbers);
  return errors;
}

Estimation estimate_tied(const EstimationProblem& problem, Grouped& estimate) {
  const Shape& shape = problem.model.shape();
  const Ties ties(problem.term_regions, shape);
  Grouped numbered = on_every_rank(problem.comm, estimate, problem.numbers, estimate.clusters.count);
  const Members members;
  const Refit refit = refit_of(problem, members, numbered);
  const auto solve = [&](Point& at) { return minimise_tied(refit, ties, at); };
  const bool settled = refit_by(problem.comm, problem.model, problem.estimates_correlation, solve, numbered);
  take_coefficients(numbered, problem.numbers, estimate);
  return {take_errors(tied_errors(refit, ties, problem.inflation), problem.numbers, shape), std::nullopt,
          settled};
}

/// From the plain refit.
Estimation estimate_weighted(const EstimationProblem& problem, Grouped& estimate) {
  const SoftLabels& labels = *problem.labels;
  Estimation found{{}, estimate};
  const Grouped plain = on_every_rank(problem.comm, estimate, problem.numbers, labels.clusters());
  Members members;
  Grouped weighted = spread_over_members(problem.comm, labels, plain, members);
  found.settled =
      refit_members(problem.comm, problem.model, members, problem.estimates_correlation, weighted);
  take_coefficients(weighted, problem.numbers, estimate);
  found.errors = take_errors(mixture_errors(refit_of(problem, members, weighted),
                                            refit_of(problem, {}, plain), labels, estimate.clusters.count),
                             problem.numbers, problem.model.shape());
  return found;
}

}  // namespace

Estimation estimate_clusters(const EstimationProblem& problem, Grouped& estimate) {
  if (!problem.term_regions.empty()) return estimate_tied(problem, estimate);
  const bool settled = refit(problem.comm, problem.model, problem.estimates_correlation, estimate);
  if (problem.labels != nullptr) return estimate_weighted(problem, estimate);
  const Shape& shape = problem.model.shape();
  if (!has_covariance(estimate.clusters.count, shape))
    return {partition_errors(refit_of(problem, {}, estimate), problem.inflation), std::nullopt, settled};
  const Grouped numbered = on_every_rank(problem.comm, estimate, problem.numbers, estimate.clusters.count);
  return {take_errors(partition_errors(refit_of(problem, {}, numbered), problem.inflation), problem.numbers,
                      shape),
          std::nullopt, settled};
}

}  // namespace pairfuse
