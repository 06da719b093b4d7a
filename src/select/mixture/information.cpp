#include "select/mixture/information.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/dense.hpp"

namespace pairfuse::mixture {
namespace {

/// A pair less probable than this changes the steps too little to repay its products.
constexpr double kLeastProbability = 0.01;
/// Per unit, so that a term whose scores vanish at its bound still takes finite steps.
constexpr double kLeastInformation = 0.003;
/// A loading is known about as well as a centre, times the share of its effect's variance that a unit's rows
/// explain, and times 1 across the effect or 2 along it.
constexpr double kLoadingFactor = 1.5;
constexpr double kLeastReliability = 0.1;
/// Parameters keep this many binary digits below their standard errors.
constexpr int kDigits = 10;

}  // namespace

Information::Information(const Data& data, const Units& units, Parameters at, bool holds_common)
    : data_(&data),
      at_(std::move(at)),
      width_(data.dimensions.width),
      shared_(holds_common ? 0 : data.dimensions.shared),
      logits_(data.dimensions.logits),
      is_diagonal_(data.density->traits().are_shares),
      holds_common_(holds_common),
      records_(all() + 1, kLogits + logits_ + width_ * (is_diagonal_ ? 1 : width_ + shared_)) {
  if (shared_ >= kManyTerms) kept_ = &units.shared_information[{at_.terms().effects, at_.terms().rank}];
  is_shared_known_ = kept_ != nullptr && kept_->row_information > 0;
  common_.resize(kReliabilities + at_.terms().rank + (is_shared_known_ ? 0 : shared_ * shared_));
}

void Information::add(const UnitLikelihood& unit, double weight) {
  const std::size_t rank = at_.terms().rank;
  const Batch& batch = unit.batch();
  for (std::size_t pair = 0; pair < unit.pairs().size(); ++pair) {
    const auto [component, log_joint, probability, evaluation] = unit.pairs()[pair];
    const double share = weight * probability;
    double* record = records_[component];
    record[kSize] += share;
    for (std::size_t a = 0; a < logits_; ++a)
      record[kLogits + a] +=
          (share + weight * unit.priors()[component]) / 2 * std::pow(unit.covariates()[a], 2);
    if (!(probability >= kLeastProbability)) continue;
    const double scale_variance = at_.terms().scale_per_unit ? std::pow(unit.axis(pair, rank)[rank], 2) : 1;
    record[kDispersion] += share * batch.scalars[evaluation].dispersion_information * scale_variance;
    const double* noise = unit.score(pair) + width_ + 1 + at_.dimensions().shared;
    for (std::size_t term = 0; term < kScalars; ++term) common_[term] += share * noise[term] * noise[term];
    for (std::size_t j = 0; j < rank; ++j) {
      common_[kReliabilities + j] += share;
      for (std::size_t l = j; l < rank; ++l)
        common_[kReliabilities + j] -= share * std::pow(unit.axis(pair, l)[j], 2);
    }
    if (is_diagonal_) {
      add_scaled(block_of(component), share, &batch.weights[evaluation * width_], width_);
    } else {
      add_regression(unit, pair, share);
    }
  }
}

/// (H − HA S A'H) column, with A the loadings' directions and S the posterior covariance of their effects: H
/// times the column's residual, after the effects have taken up what they can.
void Information::weigh_residual(const UnitLikelihood& unit, std::size_t pair, const double* column,
                                 double* out) {
  const std::size_t count = unit.rows().count;
  const std::size_t rank = at_.terms().rank;
  unit.batch().weigh(unit.pairs()[pair].evaluation, column, out);
  if (rank == 0) return;
  absorbed_.resize(count + 2 * rank);
  double* along = absorbed_.data() + count;
  double* effects = along + rank;
  const RowBlock directions{unit.direction(0), rank, count};
  multiply_rows(directions, out, along);
  std::fill_n(effects, rank, 0);
  for (std::size_t j = 0; j < rank; ++j)
    add_scaled(effects, -dot(unit.axis(pair, j), along, j + 1), unit.axis(pair, j), j + 1);
  combine_rows(effects, 1, directions, column, absorbed_.data());
  unit.batch().weigh(unit.pairs()[pair].evaluation, absorbed_.data(), out);
}

void Information::add_regression(const UnitLikelihood& unit, std::size_t pair, double weight) {
  const UnitRows& rows = unit.rows();
  const std::size_t count = rows.count;
  const std::size_t terms = width_ + shared_;
  weighted_.resize(terms * (count + 1));
  double* products = &weighted_[terms * count];
  double* block = block_of(unit.pairs()[pair].component);
  for (std::size_t a = 0; a < (is_shared_known_ ? width_ : terms); ++a) {
    weigh_residual(unit, pair, rows.column(a), &weighted_[a * count]);
    if (a >= width_) continue;
    rows.project(&weighted_[a * count], terms, products);
    add_scaled(block + a * terms, weight, products, terms);
  }
  if (kept_ != nullptr) {
    const double* informations = &unit.batch().weights[unit.pairs()[pair].evaluation * count];
    common_[kRowInformation] += weight * std::reduce(informations, informations + count);
  }
  if (is_shared_known_) return;
  if (shared_ < kManyTerms) {
    for (std::size_t k = 0; k < shared_ * shared_; ++k)
      shared_block()[k] += weight * long_dot(rows.column(width_ + k / shared_),
                                             &weighted_[(width_ + k % shared_) * count], count);
    return;
  }
  const auto n = static_cast<Eigen::Index>(count);
  const auto q = static_cast<Eigen::Index>(shared_);
  Eigen::Map<Eigen::MatrixXd>(shared_block(), q, q).triangularView<Eigen::Upper>() +=
      weight * Eigen::Map<const Eigen::MatrixXd>(rows.column(width_), n, q).transpose() *
      Eigen::Map<const Eigen::MatrixXd>(&weighted_[width_ * count], n, q);
}

void Information::finish() {
  weighted_ = absorbed_ = {};
  data_->comm.sum(records_.values());
  data_->comm.sum(common_);
  for (std::size_t k = 0; k < all(); ++k) add_scaled(records_[all()], 1, records_[k], records_.columns());
  const std::size_t terms = width_ + shared_;
  for (std::size_t block = 0; block <= all(); ++block) {
    for (std::size_t a = 0; a < width_; ++a)
      block_of(block)[a * (is_diagonal_ ? 1 : terms + 1)] += data_->precisions[a];
  }
  if (is_diagonal_) return;

  inverses_ = Matrix(all() + 1, width_ * width_);
  for (std::size_t block = 0; block <= all(); ++block) {
    // A little of the average unit's information holds what a component's own units leave open.
    constexpr double kHold = 1e-6;
    for (std::size_t a = 0; a < width_; ++a) {
      copy_row(inverses_[block] + a * width_, block_of(block) + a * terms, width_);
      inverses_[block][a * width_ + a] += kHold * mean_diagonal(all(), a);
    }
    invert(inverses_[block], width_, 0, inverses_[block]);
  }
  if (is_shared_known_) {
    shared_information_ = *kept_;
    const double ratio = common_[kRowInformation] / kept_->row_information;
    for (double& entry : shared_information_.diagonal) entry *= ratio;
    for (double& entry : shared_information_.schur_inverse) entry /= ratio;
  } else if (shared_ > 0) {
    invert_shared();
    if (kept_ != nullptr && std::isnormal(common_[kRowInformation])) *kept_ = shared_information_;
  }
}

void Information::invert_shared() {
  auto& [diagonal, schur, row_information] = shared_information_;
  row_information = common_[kRowInformation];
  schur.assign(shared_block(), shared_block() + shared_ * shared_);
  for (std::size_t j = 0; j < shared_; ++j) {
    for (std::size_t l = 0; l < j; ++l) schur[l * shared_ + j] = schur[j * shared_ + l];
    diagonal.push_back(schur[j * shared_ + j]);
    // The damping outweighs the rounding of a term that the centres absorb.
    schur[j * shared_ + j] = (1 + 1e3 * kDamping) * diagonal[j] + data_->precisions[width_ + j];
  }
  const std::size_t terms = width_ + shared_;
  std::vector<double> coupling(width_);
  std::vector<double> follow(width_);
  for (std::size_t block = 0; block < all(); ++block) {
    for (std::size_t j = 0; j < shared_; ++j) {
      for (std::size_t a = 0; a < width_; ++a) coupling[a] = block_of(block)[a * terms + width_ + j];
      solve_block(block, coupling.data(), follow.data());
      for (std::size_t a = 0; a < width_; ++a)
        add_scaled(&schur[j * shared_], -follow[a], block_of(block) + a * terms + width_, shared_);
    }
  }
  invert(schur.data(), shared_, 0, schur.data());
}

void Information::solve_block(std::size_t block, const double* in, double* out) const {
  if (!is_diagonal_) return multiply(inverses_[block], width_, width_, in, out);
  for (std::size_t a = 0; a < width_; ++a) out[a] = in[a] / block_of(block)[a];
  for (std::size_t j = 0; j < at_.terms().rank; ++j) {
    const double* loading = &at_[at_.loading(j)];
    add_scaled(out, dot(loading, in, width_) / std::max(size(block), 1.0), loading, width_);
  }
}

std::vector<double> Information::over_mean(std::size_t block, const double* vector) const {
  std::vector<double> out(width_);
  solve_block(block, vector, out.data());
  for (double& value : out) value *= size(block);
  return out;
}

std::vector<double> Information::times_mean(std::size_t block, const double* vector) const {
  std::vector<double> out(width_);
  const double* own = block_of(block);
  const double mean = is_diagonal_ ? dot(own, vector, width_) / std::reduce(own, own + width_) : 0;
  for (std::size_t a = 0; a < width_; ++a) {
    out[a] =
        (is_diagonal_ ? own[a] * (vector[a] - mean) : dot(own + a * (width_ + shared_), vector, width_)) /
        std::max(size(block), kNegligible);
  }
  return out;
}

double Information::mean_diagonal(std::size_t block, std::size_t a) const {
  return block_of(block)[a * (is_diagonal_ ? 1 : width_ + shared_ + 1)] / std::max(size(block), kNegligible);
}

std::vector<double> Information::solve(const std::vector<double>& gradient) const {
  std::vector<double> step(gradient.size());
  const Terms& terms = at_.terms();
  double dispersion_slope = 0;
  for (std::size_t k = 0; k < all(); ++k) dispersion_slope += gradient[at_.dispersion(k)];
  for (std::size_t k = 0; k < all(); ++k) {
    solve_block(k, &gradient[at_.centre(k)], &step[at_.centre(k)]);
    for (std::size_t a = 0; a < logits_; ++a)
      step[at_.logits(k) + a] = gradient[at_.logits(k) + a] / (records_[k][kLogits + a] + kWeakPrecision);
    if (!data_->has_dispersion(terms)) continue;
    step[at_.dispersion(k)] =
        terms.dispersion_per_group
            ? gradient[at_.dispersion(k)] / (records_[k][kDispersion] + kDispersionPrecision)
            : dispersion_slope / (records_[all()][kDispersion] + kWeakPrecision);
  }
  if (holds_common_) return step;
  solve_shared(gradient, step);
  solve_noise(gradient, step);
  return step;
}

void Information::round(Parameters& parameters) const {
  const auto to_grid = [&](std::size_t position, double information) {
    if (!std::isnormal(information)) return;
    const int digits = std::ilogb(information) / 2 + kDigits;
    parameters[position] = std::ldexp(std::round(std::ldexp(parameters[position], digits)), -digits);
  };
  const double units = size(all());
  for (std::size_t a = 0; a < width_; ++a) {
    for (std::size_t k = 0; k < all(); ++k) to_grid(at_.centre(k) + a, size(k) * mean_diagonal(k, a));
    for (std::size_t j = 0; j < at_.terms().rank; ++j)
      to_grid(at_.loading(j) + a, units * mean_diagonal(all(), a));
  }
  for (std::size_t j = 0; j < shared_; ++j) to_grid(at_.shared() + j, shared_information_.diagonal[j]);
  const double rows = units + records_[all()][kDispersion];
  for (std::size_t k = 0; k < all(); ++k) {
    for (std::size_t a = 0; a <= logits_; ++a) to_grid(at_.dispersion(k) + a, rows);
  }
  for (std::size_t position = at_.scalar(0); position < at_.loading(0); ++position) to_grid(position, rows);
}

/// By the Schur complement, given the centres' own steps.
void Information::solve_shared(const std::vector<double>& gradient, std::vector<double>& step) const {
  if (shared_ == 0) return;
  const auto coupling = [&](std::size_t k, std::size_t a) {
    return block_of(k) + a * (width_ + shared_) + width_;
  };
  std::vector<double> slope(&gradient[at_.shared()], &gradient[at_.scalar(0)]);
  for (std::size_t k = 0; k < all(); ++k) {
    for (std::size_t a = 0; a < width_; ++a)
      add_scaled(slope.data(), -step[at_.centre(k) + a], coupling(k, a), shared_);
  }
  multiply_rows({shared_information_.schur_inverse.data(), shared_, shared_}, slope.data(),
                &step[at_.shared()]);
  std::vector<double> rest(width_);
  for (std::size_t k = 0; k < all(); ++k) {
    for (std::size_t a = 0; a < width_; ++a)
      rest[a] = gradient[at_.centre(k) + a] - dot(coupling(k, a), &step[at_.shared()], shared_);
    solve_block(k, rest.data(), &step[at_.centre(k)]);
  }
}

void Information::solve_noise(const std::vector<double>& gradient, std::vector<double>& step) const {
  const Terms& terms = at_.terms();
  const double units = size(all());
  for (std::size_t term = 0; term < kScalars; ++term) {
    if (terms.has(term))
      step[at_.scalar(term)] = gradient[at_.scalar(term)] / (common_[term] + kLeastInformation * units);
  }
  for (std::size_t j = 0; j < terms.rank; ++j) {
    const std::size_t first = at_.loading(j);
    if (terms.effects == Effects::factors) {
      solve_block(all(), &gradient[first], &step[first]);
    } else {
      step[first + j] = gradient[first + j] / (units * mean_diagonal(all(), j));
    }
    const double factor = kLoadingFactor * std::max(common_[kReliabilities + j] / units, kLeastReliability);
    for (std::size_t a = 0; a < width_; ++a) step[first + a] /= factor;
  }
}

}  // namespace pairfuse::mixture
