#include "solver/surrogate.hpp"

#include <cmath>

#include "base/vectors.hpp"
#include "model/forms.hpp"
#include "solver/far_moves.hpp"
#include "solver/newton.hpp"
#include "solver/quadratic/descent.hpp"

namespace pairfuse {
namespace {

/// How far an expansion is trusted, in units of the spread.
constexpr double kFurthestMove = 10;

/// Where a loss is flat, every step seems safe, and longer ones would beget still longer ones. Brings each
/// row of `to` within this distance of `from`, and returns true if any had to move.
bool shorten_moves(const Point& from, double longest, Point& to) {
  const std::size_t stride = from.beta.columns();
  bool any = false;
  for (std::size_t node = 0; node < from.beta.rows(); ++node) {
    const double squares = squared_distance(from.beta[node], to.beta[node], stride);
    if (squares <= longest * longest) continue;
    for (std::size_t k = 0; k < stride; ++k)
      to.beta[node][k] = std::lerp(from.beta[node][k], to.beta[node][k], longest / std::sqrt(squares));
    any = true;
  }
  return any;
}

/// A flat node that holds its neighbours loosely can swing for ever, above all if a concave penalty's slopes
/// swing with it. A firm grip ends that, but slows units that must drift far.
double firm_grip(const Fusion& fusion) { return 0.1 * fusion.mean_curvature; }

Scales scales_of(const Fusion& fusion, double fixed_step) {
  const Curvature form = fusion.model.shape().curvature;
  // A direction of little curvature may want a tiny κ. But where a regression's loss flattens out, a few
  // units drift on at any κ, and would draw it down until all other duals stand still.
  const bool drifts = fusion.model.regression() != nullptr && !fusion.model.is_quadratic();
  const double least_kappa = form == Curvature::isotropic ? kLeastIsotropicKappa : drifts ? 0.05 : 1e-6;
  return {.separable = fusion.penalty.type->separable,
          .least_curvature = fusion.least_curvature(),
          .spread = fusion.spread,
          .least_kappa = least_kappa,
          .least_grip = fusion.penalty.type->concave ? firm_grip(fusion) : 0,
          .fixed_step = fixed_step,
          .is_singular = fusion.is_singular && fusion.model.is_quadratic() && !fusion.penalty.type->concave};
}

}  // namespace

template <class Real>
Surrogate<Real>::Surrogate(const Fusion& fusion, double fixed_step)
    : fusion_(fusion),
      expansion_(fusion),
      level_(fusion.graph, expansion_.quadratic(), scales_of(fusion, fixed_step)) {
  // A concave penalty's first slopes need units that lie apart, yet not infinitely.
  const bool concave = fusion.penalty.type->concave;
  set_iterate(concave ? fusion.shrunken() : fusion.start());
  if (concave && !fusion.model.is_quadratic()) expansion_.move_to(fusion.shrunken());
  level_.set_quadratic();
}

template <class Real>
template <class Other>
Surrogate<Real>::Surrogate(Surrogate<Other>&& other)
    : fusion_(other.fusion_),
      lambda_(other.lambda_),
      expansion_(std::move(other.expansion_)),
      level_(fusion_.graph, expansion_.quadratic(), other.level_.scales) {
  std::ranges::copy(other.level_.beta, level_.beta.begin());
  std::ranges::copy(other.level_.dual, level_.dual.begin());
  level_.shared = other.level_.shared;
  level_.set_quadratic();
  reshape();
  shaped_lambda_ = 0;  // There are no steps yet that the next λ could go on with.
}

template <class Real>
Point Surrogate<Real>::iterate() const {
  Point point(fusion_.graph.padded_nodes(), fusion_.model.shape());
  std::ranges::copy(level_.beta, point.beta[0]);
  point.shared = level_.shared;
  return point;
}

template <class Real>
void Surrogate<Real>::set_iterate(const Point& point) {
  copy_row(level_.beta.data(), point.beta[0], fusion_.graph.owned() * level_.stride);
  level_.shared = point.shared;
}

template <class Real>
void Surrogate<Real>::take_up_expansion() {
  level_.set_quadratic();
  // A node far out on the wrong side of its rows has a slope but no curvature. Steps scaled by that would
  // throw it across the data, so the scale is raised to what keeps its move this short.
  const Quadratic& quadratic = expansion_.quadratic();
  const Point& centre = expansion_.centre();
  with_form(quadratic.shape, [&](const auto& form) {
    auto gradient = scratch_row(form.p);
    for (std::size_t node = 0; node < quadratic.nodes(); ++node) {
      node_gradient(form, quadratic, node, centre.beta[node], centre.shared, gradient.data());
      const double least = trust_shift(gradient.data(), form.p, kFurthestMove * fusion_.spread);
      level_.curvature[node] = std::max(level_.curvature[node], static_cast<Real>(least));
    }
  });
}

template <class Real>
void Surrogate<Real>::jump_to(Point point) {
  set_iterate(point);
  expansion_.move_to(std::move(point));
  take_up_expansion();
}

template <class Real>
void Surrogate<Real>::set_capacities() {
  // A smaller capacity would underflow when squared. The certificate still counts such an edge.
  const double least = 100 * std::sqrt(std::numeric_limits<Real>::min());
  const auto set = [&](std::size_t edge, double capacity) {
    if (capacity < least && level_.capacity[edge] > 0)
      std::fill_n(&level_.dual[edge * level_.stride], level_.stride, 0);
    level_.capacity[edge] = static_cast<Real>(capacity < least ? 0 : std::min(capacity, 1 / least));
  };
  const std::size_t edges = fusion_.graph.edges();
  const double* weights = fusion_.weights.data();
  if (fusion_.penalty.type->concave) {
    level_.find_jumps();
    for (std::size_t edge = 0; edge < edges; ++edge)
      set(edge, fusion_.penalty.slope(level_.step[edge], lambda_ * weights[edge]));
  } else {
    for (std::size_t edge = 0; edge < edges; ++edge) set(edge, lambda_ * weights[edge]);
  }
}

template <class Real>
void Surrogate<Real>::reshape() {
  set_capacities();
  level_.set_base_steps();
  shaped_lambda_ = lambda_;
}

template <class Real>
void Surrogate<Real>::grow_duals(double ratio) {
  // Duals at their bounds will grow as λ does, and those deep inside clusters hardly at all.
  const auto growth = static_cast<Real>(ratio - 1);
  with_stride(level_.stride, [&](auto stride) {
    for (std::size_t edge = 0; edge < fusion_.graph.edges(); ++edge) {
      Real* dual = &level_.dual[edge * stride];
      Real squares = 0;
      for (std::size_t k = 0; k < stride; ++k) squares += dual[k] * dual[k];
      const Real bound = level_.capacity[edge] * level_.capacity[edge];
      const Real load = squares < bound ? squares / bound : 1;
      for (std::size_t k = 0; k < stride; ++k) dual[k] *= 1 + growth * load;
    }
  });
}

template <class Real>
bool Surrogate<Real>::set_lambda(double lambda) {
  if (!fusion_.penalty.type->concave && lambda < 1.1 * lambda_ && lambda < 2 * shaped_lambda_) {
    lambda_ = lambda;
    set_capacities();
    return true;
  }
  const Model& model = fusion_.model;
  if (fusion_.penalty.type->concave && !model.is_quadratic() && lambda_ > 0) {
    // Units that ran off at the last λ come back within reach of the others, or they could never fuse again.
    Point point = iterate();
    const Point& finite = fusion_.shrunken();
    for (std::size_t node = 0; node < model.units(); ++node) {
      if (model.is_unbounded(node, point.beta[node], point.shared.data()))
        copy_row(point.beta[node], finite.beta[node], level_.stride);
    }
    jump_to(std::move(point));
  }
  if (lambda_ > 0) grow_duals(std::min(lambda / lambda_, 4.0));
  lambda_ = lambda;
  reshape();
  return false;
}

template <class Real>
std::optional<std::vector<Local>> Surrogate<Real>::find_lagging(const Point& step, double gap) const {
  const Model& model = fusion_.model;
  const double most_error = 0.1 * gap / static_cast<double>(fusion_.graph.nodes().total());
  const double most_squares = 1e-4 * fusion_.spread * fusion_.spread;
  const double shared_squares = dot(step.shared.data(), step.shared.data(), step.shared.size());
  std::vector<Local> lagging;
  double total = 0;
  for (Local node = 0; node < model.units(); ++node) {
    // The expansion's gradient is off by about h ‖step‖² / 2; that of an estimating equation by more.
    const double squares = dot(step.beta[node], step.beta[node], model.shape().p) + shared_squares;
    const double error = level_.curvature[node] * squares * (model.has_dual() ? squares : squares + 1);
    total += error;
    if (error > most_error || squares > most_squares) lagging.push_back(node);
  }
  return fusion_.comm().sum(total) > gap / 3 ? std::optional(std::move(lagging)) : std::nullopt;
}

template <class Real>
bool Surrogate<Real>::move_centre(double gap) {
  const Model& model = fusion_.model;
  const Communicator& comm = fusion_.comm();
  Point centre = expansion_.centre();
  Point step = iterate();
  add_scaled(step.beta[0], -1, centre.beta[0], model.units() * level_.stride);
  add_scaled(step.shared.data(), -1, centre.shared.data(), step.shared.size());
  const std::optional<std::vector<Local>> lagging = find_lagging(step, gap);
  if (!lagging) return false;

  if (!model.has_dual()) damper_.damp(step, model.units());
  const double reach = move_safely(comm, model, nullptr, step, centre);
  // An estimating equation has no objective to search, so long steps are its only way out to infinity.
  const bool was_too_long =
      model.has_dual() && shorten_moves(expansion_.centre(), kFurthestMove * fusion_.spread, centre);
  // Beyond a concave penalty's reach, a unit that hurried on would be lost to its cluster. Tiny gains are had
  // only on the way to infinity, which the iterate need not follow.
  if (model.has_dual() && !fusion_.penalty.type->concave)
    search_far_moves(model, level_, step, centre, 1e-6 * fusion_.least_scale);
  // What is still far beyond where the expansion holds has gone astray, and is called back.
  constexpr double kAstray = 20;
  if (comm.any(reach > kAstray || was_too_long)) set_iterate(centre);
  const bool are_few = !fusion_.penalty.type->concave && gap > 0 &&
                       5 * comm.count(lagging->size()) < fusion_.graph.nodes().total();
  are_few ? expansion_.move_to(centre, *lagging) : expansion_.move_to(std::move(centre));
  take_up_expansion();
  return true;
}

template <class Real>
void Surrogate<Real>::follow(double gap) {
  const bool has_moved = !fusion_.model.is_quadratic() && move_centre(gap);
  if (has_moved || fusion_.penalty.type->concave) reshape();
}

template <class Real>
bool Surrogate<Real>::start_again_if_lost(double objective) {
  if (fusion_.penalty.type->concave || fusion_.model.is_quadratic() || !fusion_.model.has_dual())
    return false;
  if (objective <= fusion_.fused_objective + fusion_.error_scale(fusion_.fused_objective)) return false;
  std::ranges::fill(level_.dual, 0);
  jump_to(fusion_.start());
  reshape();
  return true;
}

template <class Real>
void Surrogate<Real>::adapt_grip(double kappa, bool is_stuck) {
  if (fusion_.penalty.type->concave || fusion_.model.is_quadratic()) return;
  // A large κ says that the duals lag, and a small one that β drifts.
  if (is_stuck && kappa > 10) level_.scales.least_grip = firm_grip(fusion_);
  if (kappa < 0.3) level_.scales.least_grip = 0;
}

template <class Real>
void Surrogate<Real>::settle_free_parts() {
  if (!fusion_.penalty.type->concave || fusion_.model.is_quadratic()) return;
  const Partition parts =
      components(fusion_.graph, [&](std::size_t edge) { return level_.capacity[edge] > 0; });
  move_centre(0);
  Point point = expansion_.centre();
  minimise(fusion_.comm(), fusion_.model, &parts, point);
  jump_to(std::move(point));
  reshape();
}

template <class Real>
void Surrogate<Real>::transfer(StateArchive& archive, double lambda) {
  archive.nodes("beta", level_.beta.data());
  archive.numbers("shared", level_.shared);
  archive.edges("dual", level_.dual.data());
  if (!fusion_.model.is_quadratic()) {
    Point centre = expansion_.centre();
    archive.nodes("centre", centre.beta[0]);
    archive.numbers("shared centre", centre.shared);
    if (archive.is_loading()) {
      expansion_.move_to(std::move(centre));
      take_up_expansion();
    }
  }
  if (!archive.is_loading()) return;
  lambda_ = lambda;
  reshape();
}

template class Surrogate<float>;
template class Surrogate<double>;
template Surrogate<double>::Surrogate(Surrogate<float>&&);
template Surrogate<float>::Surrogate(Surrogate<double>&&);

}  // namespace pairfuse
