#include "select/inference/tied_errors.hpp"

#include <map>

#include "model/dense.hpp"
#include "select/inference/dispersion.hpp"
#include "select/inference/estimate_flags.hpp"
#include "select/inference/interval.hpp"
#include "select/inference/member_equations.hpp"
#include "select/inference/products.hpp"

namespace pairfuse {
namespace {

/// An estimate in the data's units, as weights on the parameters.
using Weights = std::map<std::size_t, double>;

double bilinear_form(const Matrix& matrix, const Weights& left, const Weights& right) {
  double sum = 0;
  for (const auto& [row, a] : left) {
    for (const auto& [column, b] : right) sum += a * b * matrix[row][column];
  }
  return sum;
}

class TiedErrorFinder {
 public:
  TiedErrorFinder(const Refit& refit, const Ties& ties, double inflation)
      : refit_(refit), ties_(ties), p_(refit.shape().p), inflation_(inflation), units_(ties.parameters()) {
    const std::vector<double> sizes = refit.sizes();
    for (std::size_t cluster = 0; cluster < sizes.size(); ++cluster) {
      for (std::size_t term = 0; term < p_ + refit.shape().q; ++term)
        units_[ties.parameter(cluster, term)] += sizes[cluster];
    }
    for (std::size_t k = 0; k < refit.first_shared() + refit.shape().q; ++k) {
      const std::vector<double> combination = refit.design.combination(refit.term_of(k));
      Weights& weights = weights_.emplace_back();
      for (std::size_t term = 0; term < combination.size(); ++term) {
        if (combination[term] != 0) weights[ties.parameter(k / p_, term)] = combination[term];
      }
    }
  }

  Errors find(const Dispersions& dispersions) && {
    dispersions_ = dispersions;
    const Quadratic sums = sum_expansions(refit_);
    inverse_ = inverse_information(sums, 0);
    sandwich_ = product(inverse_, product(score_products(), inverse_));
    const std::vector<std::uint8_t> flags = find_estimate_flags(
        refit_, sums, variances(inverse_),
        [&](const Quadratic& at, double damping) { return variances(inverse_information(at, damping)); });
    const std::vector<double> values = estimate_values(refit_.design, refit_.estimate);
    Errors errors = unknown_errors(refit_);
    for (std::size_t k = 0; k < values.size(); ++k) {
      errors.inferences[k].flags = flags[k];
      if (flags[k] == 0)
        describe(weights_[k], values[k], units_of(k), errors.std_errors[k], errors.inferences[k]);
      if (k < refit_.first_shared() && units_of(k) < kLeastSandwichUnits)
        errors.kinds[k / p_] = ErrorKind::model_based;
    }
    if (!has_covariance(refit_.clusters().parts, refit_.shape())) return errors;
    errors.covariance = covariance(errors.std_errors);
    errors.contrasts = contrasts(values, errors.inferences);
    return errors;
  }

 private:
  [[nodiscard]] double units_of(std::size_t estimate) const {
    return units_[ties_.parameter(estimate / p_, refit_.term_of(estimate))];
  }

  [[nodiscard]] Matrix inverse_information(const Quadratic& sums, double damping) const {
    Matrix matrix(ties_.parameters(), ties_.parameters());
    for (const auto& [row, column, value] : ties_.system(refit_.comm, sums).information)
      matrix[row][column] += row == column ? value * (1 + damping) : value;
    invert(matrix[0], matrix.rows(), 0, matrix[0]);
    return matrix;
  }

  [[nodiscard]] std::vector<double> variances(const Matrix& covariance) const {
    std::vector<double> all;
    all.reserve(weights_.size());
    for (const Weights& weights : weights_) all.push_back(bilinear_form(covariance, weights, weights));
    return all;
  }

  /// Σ U U' over units.
  [[nodiscard]] Matrix score_products() const {
    Matrix products(ties_.parameters(), ties_.parameters());
    MemberEquations equations(refit_.model);
    std::vector<double> score(p_ + refit_.shape().q);
    for (std::size_t node = 0; node < refit_.member_count(); ++node) {
      const Local cluster = refit_.clusters().part_of[node];
      equations.expand(node, 1, refit_.beta(node), refit_.estimate.shared.data());
      equations.find_score(refit_.beta(node), refit_.estimate.shared.data(), score.data());
      for (std::size_t a = 0; a < score.size(); ++a) {
        for (std::size_t b = 0; b < score.size(); ++b)
          products[ties_.parameter(cluster, a)][ties_.parameter(cluster, b)] += score[a] * score[b];
      }
    }
    refit_.comm.sum(products.values());
    return products;
  }

  /// The correction is that of a mean of this many units.
  void describe(const Weights& weights, double value, double units, double& std_error, Inference& inference) {
    const double model_based = inflation_ * bilinear_form(inverse_, weights, weights);
    const double sandwich = inflation_ * std::max(bilinear_form(sandwich_, weights, weights), 0.0);
    const bool is_small = units < kLeastSandwichUnits;
    const bool lacks_sandwich = is_small || has_collapsed(sandwich, dispersions_.of_error * model_based);
    has_model_based_error_ |= lacks_sandwich;
    std_error = std::sqrt(lacks_sandwich ? dispersions_.of_error * model_based : sandwich);
    const Dispersion& dispersion = dispersions_.of_interval;
    inference = lacks_sandwich
                    ? intervals_(value, std::sqrt(dispersion.value * model_based), dispersion.freedom)
                    : intervals_(value, std::sqrt(sandwich * units / (units - 1)), units - 1);
  }

  /// Those of estimates that are tied are left out.
  std::vector<Contrast> contrasts(const std::vector<double>& values,
                                  const std::vector<Inference>& inferences) {
    const auto describe_contrast = [&](std::size_t plus, std::size_t minus, Contrast& contrast) {
      Weights weights = weights_[plus];
      for (const auto& [parameter, weight] : weights_[minus]) weights[parameter] -= weight;
      describe(weights, contrast.estimate, std::min(units_of(plus), units_of(minus)), contrast.std_error,
               contrast.inference);
    };
    std::vector<Contrast> all =
        find_contrasts(refit_.clusters().parts, p_, values, inferences, describe_contrast);
    std::erase_if(all, [&](const Contrast& contrast) {
      return weights_[contrast.first * p_ + contrast.term] == weights_[contrast.second * p_ + contrast.term];
    });
    return all;
  }

  /// With an error that is model-based, so are all correlations.
  [[nodiscard]] Matrix covariance(const std::vector<double>& std_errors) const {
    const Matrix& source = has_model_based_error_ ? inverse_ : sandwich_;
    Matrix covariance(weights_.size(), weights_.size());
    for (std::size_t row = 0; row < weights_.size(); ++row) {
      for (std::size_t column = 0; column <= row; ++column)
        covariance[row][column] = bilinear_form(source, weights_[row], weights_[column]);
    }
    return with_std_errors(std::move(covariance), std_errors);
  }

  const Refit& refit_;
  const Ties& ties_;
  std::size_t p_;
  double inflation_;
  std::vector<double> units_;     // Per parameter.
  std::vector<Weights> weights_;  // Per estimate.
  Dispersions dispersions_{};
  Matrix inverse_;
  Matrix sandwich_;
  bool has_model_based_error_ = false;
  StudentIntervals intervals_;
};

}  // namespace

Errors tied_errors(const Refit& refit, const Ties& ties, double inflation) {
  if (ties.parameters() > kMostCovariedEstimates) return unknown_errors(refit);
  const std::unique_ptr<Model> model = refit.model.with_exact_curvature();
  const Refit exact = model ? refit.with(*model) : refit;
  return TiedErrorFinder(exact, ties, inflation)
      .find(row_dispersions(refit, static_cast<double>(ties.parameters())));
}

}  // namespace pairfuse
