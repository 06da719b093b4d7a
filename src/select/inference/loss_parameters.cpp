#include "select/inference/loss_parameters.hpp"

#include <cmath>

#include "select/mixture/selection.hpp"
#include "solver/newton.hpp"

namespace pairfuse {
namespace {

/// Fits the groups and the parameters in turn, to about this share of the latter.
constexpr double kPilotTolerance = 0.003;
constexpr int kMostPilotRounds = 30;
/// A pilot keeps this many binary digits, so that it is the same on any number of ranks, as a checkpoint
/// needs.
constexpr int kPilotDigits = 8;

/// Units with eight rows or more per coefficient show the noise about their own fits, and need no grouping.
constexpr double kGreatestLeverage = 0.125;

/// Without groups, each unit has its own fit, whose leverage this is.
void fit_in_turn(const Communicator& comm, Regression& model, const Partition* groups, Point& at,
                 double leverage = 0) {
  // A Newton decrement of this much per row moves a parameter by about as much.
  const double enough = kPilotTolerance * comm.sum(model.sums().weights) / 10;
  for (int round = 0; round < kMostPilotRounds; ++round) {
    minimise(comm, model, groups, at, enough);
    if (!(estimate_parameters(comm, model, at, {}, leverage) > kPilotTolerance)) return;
  }
}

std::vector<double> rounded(std::vector<double> values) {
  for (double& value : values) {
    const int digits = kPilotDigits - std::ilogb(value);
    value = std::ldexp(std::round(std::ldexp(value, digits)), -digits);
  }
  return values;
}

}  // namespace

double estimate_parameters(const Communicator& comm, Regression& model, const Point& at,
                           const Members& members, double leverage) {
  DataSums sums = model.sums();
  comm.sum_fields(sums);
  FittedResponses fitted{
      {}, {}, {}, sums.mean_weight(), leverage, [&](std::span<double> values) { comm.sum(values); }};
  for (std::size_t member = 0; member < (members.nodes.empty() ? model.units() : members.nodes.size());
       ++member)
    model.add_fitted(members.node(member), members.weight(member), at.beta[member], at.shared.data(), fitted);
  std::vector<double> values = model.parameters();
  model.family().estimate_parameters(fitted, values);
  double change = 0;
  for (std::size_t k = 0; k < values.size(); ++k)
    change = std::max(change, std::abs(std::log(values[k] / model.parameters()[k])));
  model.set_parameters(std::move(values));
  return change;
}

std::vector<double> pilot_parameters(const Communicator& comm, const Ownership& units, const ModelType& type,
                                     const Options& options, const Problem& problem,
                                     const ModelSettings& settings) {
  if (type.family == nullptr || type.family->parameters().empty()) return {};
  Regression model(problem.rows, settings, type.family);
  Point at(model.units(), model.shape());
  // A loss on residuals can take no step before it has a scale.
  if (model.traits().is_on_residuals()) estimate_parameters(comm, model, at);
  const Partition all = single_group(comm, units);
  fit_in_turn(comm, model, &all, at);
  DataSums sums = model.sums();
  comm.sum_fields(sums);
  const double leverage = 1 - sums.spare_values / sums.values;
  if (!problem.groups && leverage <= kGreatestLeverage) {
    fit_in_turn(comm, model, nullptr, at, leverage);
    return rounded(model.parameters());
  }
  std::vector<Global> labels = problem.groups.value_or(std::vector<Global>());
  if (!problem.groups) {
    const std::vector<Local> quick =
        mixture::quick_labels(comm, type, options, problem.rows, at, units.ids());
    labels.assign(quick.begin(), quick.end());
  }
  const Partition groups = partition_by_label(comm, units, labels);
  fit_in_turn(comm, model, &groups, at);
  return rounded(model.parameters());
}

}  // namespace pairfuse
