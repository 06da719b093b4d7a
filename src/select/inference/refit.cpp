#include "select/inference/refit.hpp"

#include <cmath>

#include "model/forms.hpp"
#include "select/inference/correlation_estimate.hpp"
#include "select/inference/loss_parameters.hpp"
#include "select/inference/member_equations.hpp"
#include "solver/newton.hpp"

namespace pairfuse {
namespace {

/// The objective in which each member's unit has its weight. Its units are the members.
class WeightedModel final : public Model {
 public:
  WeightedModel(const Model& model, const Members& members)
      : Model(members.nodes.size(), model.shape(), Ridge(), model.traits()),
        model_(model),
        members_(members) {
    sums_ = model.sums();
  }

  double reach(std::size_t member, const double* beta, const double* shared, const double* step,
               const double* shared_step) const override {
    return model_.reach(members_.node(member), beta, shared, step, shared_step);
  }

  PearsonSums pearson_sums(std::size_t member, const double* beta, const double* shared) const override {
    return model_.pearson_sums(members_.node(member), beta, shared);
  }

 private:
  [[nodiscard]] const double* beta_of(const UnitRun& run, std::size_t member) const {
    return run.beta + (member - run.first) * shape().stride();
  }

  [[nodiscard]] double sum_losses(const UnitRun& run) const override {
    double sum = 0;
    for (std::size_t member = run.first; member < run.end; ++member)
      sum += members_.weight(member) *
             model_.unit_objective(members_.node(member), beta_of(run, member), run.shared);
    return sum;
  }

  void add_expansions(const UnitRun& run, std::size_t node, Quadratic& expansion) const override {
    MemberEquations equations(model_);
    for (std::size_t member = run.first; member < run.end; ++member) {
      equations.expand(members_.node(member), members_.weight(member), beta_of(run, member), run.shared);
      equations.add_to(expansion, node + member - run.first);
    }
  }

  const Model& model_;
  const Members& members_;
};

/// Gives the parts that have no member on this rank the coefficients of those that have.
void share_coefficients(Grouped& estimate) {
  const std::size_t p = estimate.coefficients.columns();
  std::vector<double> found(estimate.coefficients.values().size(), std::numeric_limits<double>::infinity());
  for (const Local part : estimate.clusters.part_of)
    copy_row(&found[part * p], estimate.coefficients[part], p);
  estimate.clusters.groups.min(found, p);
  for (std::size_t k = 0; k < found.size(); ++k) {
    if (!std::isinf(found[k])) estimate.coefficients.values()[k] = found[k];
  }
}

/// `try_exact`, where `losses` is the model of which `faded` is a point.
std::optional<Point> try_exact(const Communicator& comm, Regression& model, const Model& losses,
                               const Point& faded, const PointSolver& solve) {
  DataSums sums = model.sums();
  comm.sum_fields(sums);
  const double runaway_loss = 2 * comm.sum(losses.loss(faded)) + sums.mean_weight();
  const double correlation = model.correlation().value;
  Point exact = faded;
  model.set_fading(false);
  if (solve(exact) && comm.sum(losses.loss(exact)) <= runaway_loss) return exact;
  model.set_fading(true);
  model.set_correlation(correlation);
  return std::nullopt;
}

/// Solves for the coefficients in turn with the loss's parameters and, if asked, the working correlation.
bool solve_equations(const Communicator& comm, Model& model, const Model& losses, const Members& members,
                     bool estimates_correlation, const PointSolver& solve_coefficients, Grouped& estimate) {
  constexpr int kMostRounds = 50;
  constexpr double kSettledChange = 1e-8;
  Regression* correlated = model.correlated();
  const auto solve = [&](Point& at) {
    bool settled = solve_coefficients(at);
    for (int round = 0; settled && correlated != nullptr && estimates_correlation && round < kMostRounds;
         ++round) {
      const double before = correlated->correlation().value;
      correlated->set_correlation(estimate_correlation(comm, *correlated, at, members));
      settled = solve_coefficients(at);
      if (std::abs(correlated->correlation().value - before) < kSettledChange) break;
    }
    for (int round = 0; settled && model.with_parameters() != nullptr && round < kMostRounds; ++round) {
      const double change = estimate_parameters(comm, *model.with_parameters(), at, members);
      settled = solve_coefficients(at);
      if (change < kSettledChange) break;
    }
    return settled;
  };
  if (correlated != nullptr) correlated->set_fading(true);
  Point at = estimate.on_nodes(model.shape());
  const bool settled = solve(at);
  if (settled && correlated != nullptr) at = try_exact(comm, *correlated, losses, at, solve).value_or(at);
  for (std::size_t member = 0; member < losses.units(); ++member)
    copy_row(estimate.coefficients[estimate.clusters.part_of[member]], at.beta[member], model.shape().p);
  estimate.shared = at.shared;
  share_coefficients(estimate);
  return settled;
}

}  // namespace

std::optional<Point> try_exact(const Communicator& comm, Regression& model, const Point& faded,
                               const PointSolver& solve) {
  return try_exact(comm, model, model, faded, solve);
}

bool refit(const Communicator& comm, Model& model, bool estimates_correlation, Grouped& estimate) {
  const auto solve = [&](Point& at) { return minimise(comm, model, &estimate.clusters, at); };
  return refit_by(comm, model, estimates_correlation, solve, estimate);
}

bool refit_by(const Communicator& comm, Model& model, bool estimates_correlation, const PointSolver& solve,
              Grouped& estimate) {
  return solve_equations(comm, model, model, {}, estimates_correlation, solve, estimate);
}

bool refit_members(const Communicator& comm, Model& model, const Members& members, bool estimates_correlation,
                   Grouped& estimate) {
  // The traits change with the working correlation.
  const auto solve = [&](Point& at) {
    return minimise(comm, WeightedModel(model, members), &estimate.clusters, at);
  };
  return solve_equations(comm, model, WeightedModel(model, members), members, estimates_correlation, solve,
                         estimate);
}

Grouped steadied(const Communicator& comm, const Model& model, const Point& pooled, Grouped refit) {
  const Shape& shape = model.shape();
  const Point at = refit.on_nodes(shape);
  Quadratic expansion;
  model.expand(at, expansion);
  Quadratic whole = quadratic_of_shifts(expansion, at, refit.clusters);
  std::vector<double> prior(shape.curvature_size());
  const double share = 1 / comm.sum(model.sums().observations);
  for (std::size_t part = 0; part < refit.clusters.parts; ++part)
    add_scaled(prior.data(), share, whole.curvature(part), prior.size());
  comm.sum(prior);
  refit.clusters.groups.sum(whole.records.values(), whole.records.columns());
  with_form(shape, [&](auto form) {
    auto move = scratch_row(form.p);
    auto pull = scratch_row(form.p);
    for (std::size_t part = 0; part < refit.clusters.parts; ++part) {
      for (std::size_t k = 0; k < form.p; ++k) move[k] = pooled.beta[0][k] - refit.coefficients[part][k];
      form.multiply(prior.data(), move.data(), pull.data());
      add_scaled(whole.curvature(part), 1, prior.data(), prior.size());
      form.factor(whole.curvature(part), 0);
      form.solve(pull.data(), move.data());
      add_scaled(refit.coefficients[part], 1, move.data(), form.p);
    }
  });
  return refit;
}

}  // namespace pairfuse
