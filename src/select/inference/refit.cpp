#include "select/inference/refit.hpp"

#include <cmath>

#include "model/forms.hpp"
#include "select/inference/correlation_estimate.hpp"
#include "solver/newton.hpp"

namespace pairfuse {
namespace {

/// With fewer units than this, their spread says too little about the error.
constexpr double kLeastSandwichUnits = 5;

double quadratic_form(const std::vector<double>& matrix, const double* vector, std::size_t size) {
  double sum = 0;
  for (std::size_t row = 0; row < size; ++row) sum += vector[row] * dot(&matrix[row * size], vector, size);
  return sum;
}

/// A unit with scores (u, v) in cluster k moves the estimates by
///     ψ = S⁻¹(v − K_k'u) for γ,  and  [the unit is in l] H_l⁻¹u − K_l ψ for cluster l,
/// where K = H⁻¹C' and S is the Schur complement. A term in the data's units is a'β + b'γ, so it moves by
/// e + w'ψ, with e = a'H⁻¹u and w = b − K'a. The sandwich variance is the sum of the squares of those moves.
class Influence {
 public:
  Influence(const Communicator& comm, const Model& model, const Design& design, const Grouped& refit)
      : comm_(comm),
        model_(model),
        design_(design),
        refit_(refit),
        at_(refit.on_nodes(model.shape())),
        p_(model.shape().p),
        q_(model.shape().q),
        members_(model.units(), refit.clusters.parts,
                 [&](std::size_t node) { return refit.clusters.part_of[node]; }),
        moments_(refit.clusters.parts, p_ * (1 + q_)),
        model_based_(refit.clusters.parts, p_),
        leverage_(refit.clusters.parts, p_ * q_),
        psi_squares_(q_ * q_) {
    model.expand(at_, expansion_);
    if (model.steepness() == 0) row_variance_ = comm.sum(model.sums().observations) / total_curvature();
    const Quadratic shares = quadratic_of_shifts(expansion_, at_, refit.clusters);
    schur_inverse_ = schur_complement(comm, shares);
    // An absorbed covariate's variance comes out huge, as it should, rather than negative.
    std::vector<double> information = expansion_.shared_curvature;
    comm.sum(information);
    for (std::size_t j = 0; j < q_; ++j)
      schur_inverse_[j * q_ + j] += Shifts().shared_share * information[j * q_ + j];
    invert(schur_inverse_.data(), q_, 0, schur_inverse_.data());

    Quadratic whole = shares;
    refit.clusters.groups.sum(whole.records.values(), whole.records.columns());
    with_form(model.shape(), [&](auto form) {
      for (std::size_t part = 0; part < refit.clusters.parts; ++part) add_part(form, whole, part);
    });
    refit.clusters.groups.sum(moments_.values(), moments_.columns());
    comm.sum(psi_squares_);
  }

  [[nodiscard]] StandardErrors errors(double dispersion) const {
    const std::vector<double> sizes = group_sizes(refit_.clusters);
    StandardErrors errors{Matrix(sizes.size(), p_), {}, {}};
    for (std::size_t part = 0; part < sizes.size(); ++part) {
      const bool sandwich = sizes[part] >= kLeastSandwichUnits;
      errors.kinds.push_back(sandwich ? ErrorKind::sandwich : ErrorKind::model_based);
      for (std::size_t term = 0; term < p_; ++term) {
        const double* w = leverage_[part] + term * q_;
        const double* moments = moments_[part] + term * (1 + q_);
        errors.per_part[part][term] =
            choose(sandwich, moments[0] + 2 * dot(w, moments + 1, q_) + quadratic_form(psi_squares_, w, q_),
                   model_based_[part][term] + quadratic_form(schur_inverse_, w, q_), dispersion,
                   design_.size_of(term));
      }
    }
    const bool sandwich =
        static_cast<double>(comm_.count(model_.units()) - refit_.clusters.count + 1) >= kLeastSandwichUnits;
    for (std::size_t term = p_; term < p_ + q_; ++term) {
      const std::vector<double> weights = design_.combination(term);
      errors.shared.push_back(choose(sandwich, quadratic_form(psi_squares_, &weights[p_], q_),
                                     quadratic_form(schur_inverse_, &weights[p_], q_), dispersion,
                                     design_.size_of(term)));
    }
    return errors;
  }

 private:
  [[nodiscard]] double total_curvature() const {
    double total = 0;
    for (std::size_t node = 0; node < expansion_.nodes(); ++node)
      total += DenseForm(p_).mean(expansion_.curvature(node));
    return comm_.sum(total);
  }

  /// Where the data leave a term open, the scores vanish too, and only the model-based error shows it.
  [[nodiscard]] double choose(bool sandwich, double sandwich_variance, double model_variance,
                              double dispersion, double size) const {
    constexpr double kUndetermined = 1e6;
    const bool use_sandwich = sandwich && model_variance < kUndetermined * row_variance_ * size * size;
    return std::sqrt(std::max(use_sandwich ? sandwich_variance : dispersion * model_variance, 0.0));
  }

  template <class Form>
  void add_part(Form& form, const Quadratic& whole, std::size_t part) {
    form.factor(whole.curvature(part), 0);
    std::vector<double> follow(q_ * p_);
    std::vector<double> unused(q_ * q_);
    eliminate_node(form, whole, part, follow.data(), unused.data());
    std::vector<double> solved(p_);
    for (std::size_t term = 0; term < p_; ++term) {
      const std::vector<double> weights = design_.combination(term);
      form.solve(weights.data(), solved.data());
      model_based_[part][term] = dot(weights.data(), solved.data(), p_);
      for (std::size_t j = 0; j < q_; ++j)
        leverage_[part][term * q_ + j] = weights[p_ + j] - dot(&follow[j * p_], weights.data(), p_);
    }
    std::vector<double> score(p_ + q_);
    std::vector<double> psi(q_);
    std::vector<double> products(q_ > 0 ? (p_ + q_) * (p_ + q_ + 1) : 0);
    for (const Local node : members_[part]) {
      if (q_ > 0)
        dynamic_cast<const Regression&>(model_).find_products(node, at_.beta[node], at_.shared.data(),
                                                              products.data());
      for (std::size_t term = p_; term < p_ + q_; ++term)
        score[term] = products[(term + 1) * (p_ + q_ + 1) - 1];
      node_gradient(form, expansion_, node, at_.beta[node], at_.shared, score.data());
      for (std::size_t k = 0; k < p_; ++k) score[k] = -score[k];
      for (std::size_t j = 0; j < q_; ++j) score[p_ + j] -= dot(&follow[j * p_], score.data(), p_);
      multiply(schur_inverse_.data(), q_, q_, score.data() + p_, psi.data());
      for (std::size_t j = 0; j < q_; ++j) add_scaled(&psi_squares_[j * q_], psi[j], psi.data(), q_);
      form.solve(score.data(), solved.data());
      design_.to_data_units(solved.data(), nullptr);
      for (std::size_t term = 0; term < p_; ++term) {
        double* moments = moments_[part] + term * (1 + q_);
        moments[0] += solved[term] * solved[term];
        add_scaled(moments + 1, solved[term], psi.data(), q_);
      }
    }
  }

  const Communicator& comm_;
  const Model& model_;
  const Design& design_;
  const Grouped& refit_;
  Point at_;
  std::size_t p_;
  std::size_t q_;
  Buckets members_;
  Quadratic expansion_;
  std::vector<double> schur_inverse_;
  Matrix moments_;      // Per part and term: Σ e², then Σ e ψ.
  Matrix model_based_;  // a'H⁻¹a
  Matrix leverage_;     // w
  std::vector<double> psi_squares_;
  double row_variance_ = 1;  // A user's loss on residuals has a scale of its own.
};

}  // namespace

std::optional<Point> try_exact(const Communicator& comm, Regression& model, const Point& faded,
                               const std::function<bool(Point&)>& solve) {
  const double runaway_loss = 2 * comm.sum(model.loss(faded)) + 1;
  const double correlation = model.correlation().value;
  Point exact = faded;
  model.set_fading(false);
  if (solve(exact) && comm.sum(model.loss(exact)) <= runaway_loss) return exact;
  model.set_fading(true);
  model.set_correlation(correlation);
  return std::nullopt;
}

bool refit(const Communicator& comm, Model& model, Regression* correlated, bool estimate_correlation,
           Grouped& estimate) {
  constexpr int kMostRounds = 50;
  const auto solve = [&](Point& at) {
    bool settled = minimise(comm, model, &estimate.clusters, at);
    for (int round = 0; settled && correlated != nullptr && estimate_correlation && round < kMostRounds;
         ++round) {
      const double before = correlated->correlation().value;
      correlated->set_correlation(pairfuse::estimate_correlation(comm, *correlated, at));
      settled = minimise(comm, model, &estimate.clusters, at);
      if (std::abs(correlated->correlation().value - before) < 1e-8) break;
    }
    return settled;
  };
  Point at = estimate.on_nodes(model.shape());
  const bool settled = solve(at);
  if (settled && correlated != nullptr) at = try_exact(comm, *correlated, at, solve).value_or(at);
  estimate = Grouped(std::move(estimate.clusters), at, model.shape());
  return settled;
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

StandardErrors standard_errors(const Communicator& comm, const Model& model, const Design& design,
                               const Grouped& refit, double dispersion) {
  const std::unique_ptr<Model> exact = model.with_exact_curvature();
  return Influence(comm, exact ? *exact : model, design, refit).errors(dispersion);
}

}  // namespace pairfuse
