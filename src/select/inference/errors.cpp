#include "select/inference/errors.hpp"

#include <cmath>

#include "select/inference/dispersion.hpp"
#include "select/inference/estimate_flags.hpp"
#include "select/inference/interval.hpp"
#include "select/inference/label_error.hpp"
#include "select/inference/products.hpp"

namespace pairfuse {
namespace {

/// A term whose variance comes from fewer units than about three, such as a level that one unit has, leaves
/// next to no residual for the sandwich to see.
constexpr double kLeastEffectiveUnits = 2.5;

/// A refit's information, with the loss's true curvature.
struct ExactRefit {
  explicit ExactRefit(const Refit& given)
      : model(given.model.with_exact_curvature()),
        refit(model ? given.with(*model) : given),
        sums(sum_expansions(refit)),
        information(refit, sums) {}

  [[nodiscard]] std::vector<std::uint8_t> flags() const {
    return find_estimate_flags(
        refit, sums, information.variances(),
        [&](const Quadratic& at, double damping) { return Information(refit, at, damping).variances(); });
  }

  std::unique_ptr<Model> model;
  Refit refit;
  Quadratic sums;
  Information information;
};

/// Chooses between the sandwich and the model-based variance, for each estimate and contrast.
class ErrorFinder {
 public:
  /// `labels` is set if their error is to be added.
  ErrorFinder(const Refit& refit, const ExactRefit& exact, std::vector<std::uint8_t> flags,
              const SoftLabels* labels, std::size_t shown, double inflation)
      : refit_(refit),
        information_(exact.information),
        flags_(std::move(flags)),
        shown_(has_covariance(shown, refit.shape()) ? shown : 0),
        inflation_(inflation),
        has_label_error_(labels != nullptr),
        sandwich_(find_sandwich(exact.refit, information_, shown_ > 0 || has_label_error_)),
        dispersions_(find_dispersions(refit, information_, sandwich_, flags_)),
        sizes_(refit.sizes()),
        units_(static_cast<double>(refit.comm.count(refit.model.units()))),
        rests_on_few_(flags_.size()),
        unseen_(flags_.size()) {
    if (has_label_error_) add_label_error(exact.refit, information_, *labels, sandwich_.joint);
  }

  Errors find() && {
    const std::size_t p = refit_.shape().p;
    const std::vector<double> values = estimate_values(refit_.design, refit_.estimate);
    errors_ = unknown_errors(refit_);
    for (std::size_t k = 0; k < values.size(); ++k) {
      errors_.inferences[k].flags = flags_[k];
      if (flags_[k] == 0) describe_estimate(k, values[k]);
    }
    const ErrorKind usual = has_label_error_ ? ErrorKind::mixture : ErrorKind::sandwich;
    for (std::size_t part = 0; part < sizes_.size(); ++part)
      errors_.kinds[part] = is_model_based(part * p) ? ErrorKind::model_based : usual;
    if (shown_ == 0) return std::move(errors_);
    errors_.contrasts = find_contrasts(shown_, p, values, errors_.inferences,
                                       [&](std::size_t plus, std::size_t minus, Contrast& contrast) {
                                         describe_contrast(plus, minus, contrast);
                                       });
    errors_.covariance = covariance();
    return std::move(errors_);
  }

 private:
  struct Variances {
    double model_based;  // With a dispersion of 1.
    double sandwich;
    double corrected;
  };

  [[nodiscard]] bool is_model_based(std::size_t estimate) const {
    const double size = estimate < refit_.first_shared() ? sizes_[estimate / refit_.shape().p] : units_;
    return std::round(size) < kLeastSandwichUnits;
  }

  [[nodiscard]] Variances variances(const Combination& combination) const {
    const double plain = sandwich_.plain.variance(combination);
    const double corrected = sandwich_.corrected.variance(combination);
    const double whole = sandwich_.joint.rows() > 0 ? joint_variance(sandwich_.joint, combination) : plain;
    return {inflation_ * information_.variance(combination), inflation_ * whole,
            inflation_ * (plain > 0 ? whole / plain * corrected : whole)};
  }

  /// One over the degrees of freedom of the variance of w'ψ: a mean over the shared terms.
  [[nodiscard]] double shared_noise(const std::vector<double>& w) const {
    double noise = 0;
    double total = 0;
    for (std::size_t j = 0; j < w.size(); ++j) {
      if (flags_[refit_.first_shared() + j] != 0) continue;
      const double weight = w[j] * w[j] * information_.shared_covariance()[j][j];
      noise += weight * sandwich_.shares[refit_.first_shared() + j].noise();
      total += weight;
    }
    return total > 0 ? noise / total : 0;
  }

  void describe_estimate(std::size_t estimate, double value) {
    const Combination combination = information_.combination(estimate);
    const Variances found = variances(combination);
    const Dispersions& dispersions = dispersions_[refit_.term_of(estimate)];
    const VarianceShares& shares = sandwich_.shares[estimate];
    const bool is_small = is_model_based(estimate);
    rests_on_few_[estimate] = is_small || shares.squares * kLeastEffectiveUnits > 1 ||
                              has_collapsed(found.corrected, dispersions.of_error * found.model_based);
    if (rests_on_few_[estimate] && !is_small)
      unseen_[estimate] = std::fmax(variance_of_few(found, dispersions.of_interval) - found.sandwich, 0);
    errors_.std_errors[estimate] =
        std::sqrt(is_small ? dispersions.of_error * found.model_based : found.sandwich + unseen_[estimate]);
    // Other clusters' units bear on the estimate through γ.
    const double others = 1 - shares.total;
    errors_.inferences[estimate] =
        rests_on_few_[estimate]
            ? model_based_inference(value, found, dispersions.of_interval)
            : sandwich_inference(value, found,
                                 shares.noise() + others * others * shared_noise(combination.shared));
  }

  void describe_contrast(std::size_t plus, std::size_t minus, Contrast& contrast) {
    const Combination combination = information_.difference(plus, minus);
    const Variances found = variances(combination);
    const Dispersions& dispersions = dispersions_[contrast.term];
    const bool is_small = is_model_based(plus) || is_model_based(minus);
    contrast.std_error = std::sqrt(is_small ? dispersions.of_error * found.model_based
                                            : found.sandwich + unseen_[plus] + unseen_[minus]);
    if (rests_on_few_[plus] || rests_on_few_[minus]) {
      contrast.inference = model_based_inference(contrast.estimate, found, dispersions.of_interval);
      return;
    }
    // Welch's rule, over the two clusters and the shared terms.
    double total = quadratic_form(sandwich_.corrected.shared, combination.shared);
    double noise = total * total * shared_noise(combination.shared);
    for (const std::size_t estimate : {plus, minus}) {
      const VarianceShares& shares = sandwich_.shares[estimate];
      const double own = sandwich_.corrected.own[estimate];
      noise += own * own * shares.noise() / (shares.total * shares.total);
      total += own;
    }
    contrast.inference =
        sandwich_inference(contrast.estimate, found, total > 0 ? noise / (total * total) : 0);
  }

  Inference sandwich_inference(double value, const Variances& found, double noise) {
    return intervals_(value, std::sqrt(found.corrected), std::max(1 / noise, 1.0));
  }

  /// The few units' own spread can still show that the pooled dispersion is too small for them.
  static double variance_of_few(const Variances& found, const Dispersion& dispersion) {
    return std::max(dispersion.value * found.model_based, found.corrected);
  }

  Inference model_based_inference(double value, const Variances& found, const Dispersion& dispersion) {
    return intervals_(value, std::sqrt(variance_of_few(found, dispersion)), dispersion.freedom);
  }

  /// The products of all e and ψ, with those that are model-based in place of the sandwich's.
  [[nodiscard]] Matrix joint_of_moves() const {
    const std::size_t p = refit_.shape().p;
    Matrix joint = sandwich_.joint;
    for (std::size_t first = 0, size = 0; first < joint.rows(); first += size) {
      size = first < refit_.first_shared() ? p : refit_.shape().q;
      if (!is_model_based(first)) continue;
      const Matrix block = first < refit_.first_shared() ? information_.own_covariance(first / p)
                                                         : information_.shared_covariance();
      for (std::size_t row = first; row < first + size; ++row) {
        for (std::size_t column = 0; column < joint.rows(); ++column)
          joint[row][column] = joint[column][row] = 0;
      }
      for (std::size_t row = 0; row < size; ++row) {
        for (std::size_t column = 0; column < size; ++column) {
          joint[first + row][first + column] =
              block[row][column] * std::sqrt(dispersions_[refit_.term_of(first + row)].of_error *
                                             dispersions_[refit_.term_of(first + column)].of_error);
        }
      }
    }
    return joint;
  }

  /// Its diagonal has the squares of the standard errors.
  [[nodiscard]] Matrix covariance() const {
    const auto [p, q, form] = refit_.shape();
    const Matrix joint = joint_of_moves();
    Matrix weights(shown_ * p + q, joint.rows());
    std::vector<double> std_errors(weights.rows());
    std::vector<double> unseen(weights.rows());
    for (std::size_t row = 0; row < weights.rows(); ++row) {
      const std::size_t estimate = row < shown_ * p ? row : refit_.first_shared() + row - shown_ * p;
      if (row < shown_ * p) weights[row][estimate] = 1;
      copy_row(weights[row] + refit_.first_shared(), information_.combination(estimate).shared.data(), q);
      std_errors[row] = errors_.std_errors[estimate];
      unseen[row] = unseen_[estimate] / inflation_;
    }
    Matrix products = product(weights, transposed(product(weights, joint)));
    for (std::size_t row = 0; row < products.rows(); ++row) products[row][row] += unseen[row];
    return with_std_errors(std::move(products), std::move(std_errors));
  }

  const Refit& refit_;
  const Information& information_;
  std::vector<std::uint8_t> flags_;
  std::size_t shown_;  // The clusters that have contrasts and a covariance.
  double inflation_;
  bool has_label_error_;
  Sandwich sandwich_;
  std::vector<Dispersions> dispersions_;
  std::vector<double> sizes_;
  double units_;
  std::vector<bool> rests_on_few_;
  // What the sandwich misses of an estimate's variance, where the fit has used up its few units' residuals.
  std::vector<double> unseen_;
  StudentIntervals intervals_;
  Errors errors_;
};

}  // namespace

Errors unknown_errors(const Refit& refit) {
  const std::size_t count = refit.first_shared() + refit.shape().q;
  return {std::vector(count, std::numeric_limits<double>::quiet_NaN()),
          std::vector<Inference>(count),
          std::vector(refit.clusters().parts, ErrorKind::sandwich),
          {},
          {}};
}

Matrix with_std_errors(Matrix covariance, std::vector<double> std_errors) {
  std::vector<double> scales = std::move(std_errors);
  for (std::size_t row = 0; row < scales.size(); ++row) {
    scales[row] *= covariance[row][row] > 0 ? 1 / std::sqrt(covariance[row][row]) : 0;
    for (std::size_t column = 0; column <= row; ++column)
      covariance[column][row] = covariance[row][column] *= scales[row] * scales[column];
  }
  return covariance;
}

std::vector<double> estimate_values(const Design& design, const Grouped& estimate) {
  std::vector<double> values = in_data_units(design, estimate).values();
  const std::vector<double> shared = design.shared_in_data_units(estimate.shared);
  values.insert(values.end(), shared.begin(), shared.end());
  return values;
}

Errors partition_errors(const Refit& refit, double inflation) {
  const ExactRefit exact(refit);
  return ErrorFinder(refit, exact, exact.flags(), nullptr, refit.clusters().count, inflation).find();
}

Errors mixture_errors(const Refit& weighted, const Refit& plain, const SoftLabels& labels,
                      std::size_t shown) {
  std::vector<std::uint8_t> flags = ExactRefit(plain).flags();
  const ExactRefit exact(weighted);
  clear_supported_flags(exact.refit, exact.information.variances(), flags);
  const bool has_error = labels.inverse_information().rows() > 0;
  return ErrorFinder(weighted, exact, std::move(flags), has_error ? &labels : nullptr, shown, 1).find();
}

}  // namespace pairfuse
