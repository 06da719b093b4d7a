#include "select/inference/information.hpp"

#include "model/forms.hpp"
#include "select/inference/member_equations.hpp"
#include "select/inference/products.hpp"
#include "solver/newton.hpp"

namespace pairfuse {
namespace {

std::size_t factor_count(const Shape& shape) {
  return shape.curvature == Curvature::rank_one ? 2 * shape.p : shape.curvature_size();
}

void scale_diagonal(const Shape& shape, double* h, double factor) {
  const std::size_t entries = shape.curvature == Curvature::isotropic ? 1 : shape.p;
  const std::size_t spacing = shape.curvature == Curvature::dense ? shape.p + 1 : 1;
  for (std::size_t k = 0; k < entries; ++k) h[k * spacing] *= factor;
}

}  // namespace

Quadratic sum_expansions(const Refit& refit, bool at_origin) {
  Quadratic sums(refit.clusters().parts, refit.shape());
  MemberEquations equations(refit.model);
  const Point origin(1, refit.shape());
  for (std::size_t member = 0; member < refit.member_count(); ++member) {
    equations.expand(refit.members.node(member), refit.members.weight(member),
                     at_origin ? origin.beta[0] : refit.beta(member),
                     at_origin ? origin.shared.data() : refit.estimate.shared.data());
    equations.add_to(sums, refit.clusters().part_of[member]);
  }
  return sums;
}

Information::Information(const Refit& refit, const Quadratic& sums, double damping)
    : design_(refit.design),
      shape_(refit.shape()),
      inverses_(sums.nodes(), factor_count(shape_)),
      follows_(sums.nodes(), shape_.q * shape_.p),
      schur_inverse_(shape_.q, shape_.q, sums.shared_curvature),
      own_variances_(sums.nodes() * shape_.p),
      shared_weights_(sums.nodes() * shape_.p, shape_.q) {
  const std::size_t p = shape_.p;
  const std::size_t q = shape_.q;
  // An absorbed covariate's variance then comes out huge, as it should, rather than negative.
  for (std::size_t j = 0; j < q; ++j) schur_inverse_[j][j] *= 1 + damping + Shifts().shared_share;
  Quadratic whole = sums;
  refit.clusters().groups.sum(whole.records.values(), whole.records.columns());
  with_form(shape_, [&](auto form) {
    for (std::size_t part = 0; part < sums.nodes(); ++part) {
      scale_diagonal(shape_, whole.curvature(part), 1 + damping);
      form.factor(whole.curvature(part), 0);
      copy_row(inverses_[part], form.factors(), inverses_.columns());
    }
  });
  for (std::size_t part = 0; part < sums.nodes(); ++part) {
    for (std::size_t j = 0; j < q; ++j) {
      apply_inverse(part, whole.coupling(part) + j * p, follows_[part] + j * p);
      for (std::size_t l = 0; l < q; ++l)
        schur_inverse_[j][l] -= dot(sums.coupling(part) + l * p, follows_[part] + j * p, p);
    }
  }
  refit.comm.sum(schur_inverse_.values());
  invert(schur_inverse_[0], q, 0, schur_inverse_[0]);
  find_terms();
}

void Information::find_terms() {
  const auto [p, q, form] = shape_;
  std::vector<double> solved(p);
  for (std::size_t term = 0; term < p; ++term) {
    const std::vector<double> weights = design_.combination(term);
    for (std::size_t part = 0; part < inverses_.rows(); ++part) {
      double& variance = own_variances_[part * p + term];
      if (form == Curvature::dense) {
        apply_inverse(part, weights.data(), solved.data());
        variance = dot(weights.data(), solved.data(), p);
      } else {
        const double rank_one = form == Curvature::rank_one ? inverses_[part][p + term] : 0;
        variance = weights[term] * weights[term] * (inverse_diagonal(part, term) + rank_one * rank_one);
      }
      for (std::size_t j = 0; j < q; ++j)
        shared_weights_[part * p + term][j] = weights[p + j] - dot(follows_[part] + j * p, weights.data(), p);
    }
  }
}

void Information::apply_inverse(std::size_t part, const double* in, double* out) const {
  const std::size_t p = shape_.p;
  const double* factors = inverses_[part];
  if (shape_.curvature == Curvature::dense) {
    std::fill_n(out, p, 0);
    return add_product({out, p}, 1, factors, {in, p});
  }
  for (std::size_t k = 0; k < p; ++k) out[k] = inverse_diagonal(part, k) * in[k];
  if (shape_.curvature == Curvature::rank_one) add_scaled(out, dot(factors + p, in, p), factors + p, p);
}

void Information::solve_own(std::size_t part, const double* scores, double* own, double* reduced) const {
  const auto [p, q, form] = shape_;
  apply_inverse(part, scores, own);
  for (std::size_t j = 0; j < q; ++j) reduced[j] += scores[p + j] - dot(follows_[part] + j * p, scores, p);
}

void Information::solve_shared(const double* reduced, double* psi) const {
  std::fill_n(psi, shape_.q, 0);
  add_product({psi, shape_.q}, 1, schur_inverse_[0], {reduced, shape_.q});
}

void Information::follow(std::size_t part, const double* psi, double* own) const {
  add_product({own, shape_.p}, -1, follows_[part], {psi, shape_.q});
}

Combination Information::combination(std::size_t estimate) const {
  if (estimate < own_variances_.size())
    return {estimate, Combination::kNone, {shared_weights_[estimate], shared_weights_[estimate + 1]}};
  std::vector<double> weights = design_.combination(shape_.p + estimate - own_variances_.size());
  weights.erase(weights.begin(), weights.end() - static_cast<std::ptrdiff_t>(shape_.q));
  return {Combination::kNone, Combination::kNone, std::move(weights)};
}

Combination Information::difference(std::size_t plus, std::size_t minus) const {
  Combination both = combination(plus);
  both.minus = minus;
  add_scaled(both.shared.data(), -1, shared_weights_[minus], shape_.q);
  return both;
}

double Information::variance(const Combination& combination) const {
  double sum = quadratic_form(schur_inverse_, combination.shared);
  for (const std::size_t estimate : {combination.plus, combination.minus})
    sum += estimate == Combination::kNone ? 0 : own_variances_[estimate];
  return sum;
}

std::vector<double> Information::variances() const {
  std::vector<double> all(own_variances_.size() + shape_.q);
  for (std::size_t estimate = 0; estimate < all.size(); ++estimate)
    all[estimate] = variance(combination(estimate));
  return all;
}

Matrix Information::own_covariance(std::size_t part) const {
  Matrix covariance(shape_.p, shape_.p);
  for (std::size_t term = 0; term < shape_.p; ++term) {
    apply_inverse(part, design_.combination(term).data(), covariance[term]);
    design_.to_data_units(covariance[term], nullptr);
  }
  return covariance;
}

}  // namespace pairfuse
