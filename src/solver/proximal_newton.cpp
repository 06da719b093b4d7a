#include "solver/proximal_newton.hpp"

#include <cmath>

#include "model/forms.hpp"
#include "solver/newton.hpp"

namespace pairfuse {
namespace {

/// The model's slope is off by about this share of Hd, for each unit of reach. That is half of what its bound
/// allows.
constexpr double kMismatchPerReach = 0.25;
/// The same share for a curvature that is not exact, however short the step.
constexpr double kScoringMismatch = 0.3;

/// A unit with less than this share of the mean curvature is flat, and may need this share of it as damping.
constexpr double kFlatShare = 1e-6;
constexpr double kFlatDamping = 0.003;

double mean_diagonal(const double* matrix, std::size_t size) {
  double sum = 0;
  for (std::size_t k = 0; k < size; ++k) sum += matrix[k * size + k];
  return sum / static_cast<double>(size);
}

}  // namespace

ProximalNewton::ProximalNewton(const Fusion& fusion, const Conditioning& conditioning, Point centre)
    : fusion_(fusion), conditioning_(conditioning), errors_(fusion.model.units()) {
  move_to(std::move(centre));
}

bool ProximalNewton::has_exact_curvature() const {
  const Model& model = fusion_.model;
  return !solves_equations(model) && !model.traits().overstates_curvature && model.steepness() > 0;
}

std::vector<double> ProximalNewton::shared_move(const Point& to, const Point& from) {
  std::vector<double> move = to.shared;
  add_scaled(move.data(), -1, from.shared.data(), move.size());
  return move;
}

void ProximalNewton::move_to(Point centre) {
  centre_ = std::move(centre);
  has_true_curvature_ = false;
  fusion_.model.expand(centre_, model_);
  damping_.resize(fusion_.model.units());
  for (std::size_t node = 0; node < damping_.size(); ++node) set_damping(node, 0);
}

void ProximalNewton::renew(std::span<const Local> nodes, const Point& last) {
  // The kind of curvature decides which steps follow, so all ranks change it together.
  if (fusion_.model.traits().overstates_curvature &&
      fusion_.comm().all(nodes.size() == fusion_.model.units()))
    has_true_curvature_ = wants_true_curvature_;
  const Model& model = has_true_curvature_ ? fusion_.exact_model() : fusion_.model;
  nodes.size() == model.units() ? model.expand(centre_, model_)
                                : model.expand_again(nodes, last, centre_, model_);
}

void ProximalNewton::set_damping(std::size_t node, double damping) {
  if (damps_flat_units_ && model_.shape.curvature == Curvature::dense &&
      mean_diagonal(model_.curvature(node), model_.shape.p) < kFlatShare * fusion_.mean_curvature)
    damping = std::max(damping, kFlatDamping * fusion_.flat_curvature);
  damping_[node] = damping = std::max(damping, least_damping_);
  add_to_diagonal(model_.shape, model_.curvature(node), damping);
  add_scaled(model_.linear(node), damping, centre_.beta[node], model_.shape.p);
}

double ProximalNewton::model_error(const Point& target) {
  const Model& model = fusion_.model;
  const std::size_t q = model.shape().q;
  // `reach` is asked about a sliver of the step, to which it answers with the rate at which the curvature
  // changes.
  constexpr double kSliver = 1e-9;
  const double least_mismatch = has_exact_curvature() ? 0 : kScoringMismatch;
  const std::vector<double> gamma_move = shared_move(target, centre_);
  const std::vector<double> common = conditioning_.compensation(gamma_move);
  std::vector<double> shared_product(q);
  multiply(model_.shared_curvature.data(), q, q, gamma_move.data(), shared_product.data());
  double of_shared = dot(gamma_move.data(), shared_product.data(), q);
  std::vector<double> shared_sliver(q);
  add_scaled(shared_sliver.data(), kSliver, gamma_move.data(), q);
  double total = 0;
  with_form(model.shape(), [&](const auto& form) {
    const auto p = form.p;
    auto move = scratch_row(p);
    auto product = scratch_row(p);
    for (std::size_t node = 0; node < model.units() && q > 0; ++node) {
      form.multiply(model_.curvature(node), common.data(), product.data());
      for (std::size_t j = 0; j < q; ++j)
        add_scaled(product.data(), 2 * gamma_move[j], model_.coupling(node) + j * p, p);
      of_shared += dot(common.data(), product.data(), p);
    }
    of_shared =
        std::max(fusion_.comm().sum(of_shared), 0.0) / static_cast<double>(fusion_.graph.nodes().total());
    for (std::size_t node = 0; node < model.units(); ++node) {
      for (std::size_t k = 0; k < p; ++k) move[k] = kSliver * (target.beta[node][k] - centre_.beta[node][k]);
      double growth =
          model.reach(node, centre_.beta[node], centre_.shared.data(), move.data(), shared_sliver.data()) /
          kSliver;
      for (std::size_t k = 0; k < p; ++k) move[k] = target.beta[node][k] - centre_.beta[node][k];
      if (growth > 1)
        growth = std::max(1.0, model.reach(node, centre_.beta[node], centre_.shared.data(), move.data(),
                                           gamma_move.data()));
      add_scaled(move.data(), -1, common.data(), p);
      form.multiply(model_.curvature(node), move.data(), product.data());
      const double squares = dot(move.data(), product.data(), p) + of_shared;
      const double damped = squares > 0 ? damping_[node] * dot(move.data(), move.data(), p) / squares : 0;
      const double mismatch = std::max({std::min(growth * kMismatchPerReach, 1.0), least_mismatch, damped});
      errors_[node] = mismatch * mismatch * squares / 2;
      total += errors_[node];
      if (growth > kLongReach) errors_[node] = std::numeric_limits<double>::infinity();
    }
  });
  return fusion_.comm().sum(total);
}

void ProximalNewton::settle(const Partition& parts, double negligible, Point& iterate) {
  const Point last = centre_;
  const std::vector<Local> moved =
      settle_slow_groups(fusion_.comm(), fusion_.model, model_, &parts, centre_, negligible);
  renew(moved, last);
  for (const Local node : moved) {
    set_damping(node, 0);
    for (std::size_t k = 0; k < model_.shape.p; ++k)
      iterate.beta[node][k] += centre_.beta[node][k] - last.beta[node][k];
  }
}

}  // namespace pairfuse
