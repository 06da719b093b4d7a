#include "model/regression.hpp"

#include <algorithm>
#include <cmath>

#include "base/vectors.hpp"
#include "model/dense.hpp"
#include "model/row_products.hpp"

namespace pairfuse {
namespace {

constexpr std::size_t kBlockRows = 512;

}  // namespace

Regression::Regression(const Rows& rows, const ModelSettings& settings, std::unique_ptr<const Family> family)
    : Model(rows.units(), {rows.x.columns(), rows.z.columns(), Curvature::dense}, settings.ridge),
      rows_(rows),
      family_(std::move(family)),
      correlation_(settings.correlation) {
  const std::size_t unridged = has_ridge() ? settings.ridge.first : shape().p;
  std::size_t longest = 0;
  for (std::size_t unit = 0; unit < units(); ++unit) {
    longest = std::max(longest, rows.first(unit + 1) - rows.first(unit));
    double squares = 0;
    for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row) {
      const double trials = value_or(rows.trials, row, 1);
      const double weight = value_or(rows.weights, row, 1);
      y_.push_back(trials > 0 ? rows.y[row][0] / trials : 0);
      weights_.push_back(weight * trials);
      saturated_.push_back(family_->saturated(y_[row]));
      times_.push_back(value_or(rows.time, row, static_cast<double>(row - rows.first(unit))));
      sums_.loss_constant += weights_[row] * saturated_[row];
      sums_.likelihood_constant += weight * family_->likelihood_constant(rows.y[row][0], trials);
      sums_.observations += weights_[row] > 0 ? 1 : 0;
      sums_.trials += weights_[row];
      squares = std::max(squares,
                         dot(rows.x[row], rows.x[row], shape().p) + dot(rows.z[row], rows.z[row], shape().q));
    }
    longest_row_.push_back(std::sqrt(squares));
    singular_.push_back(rank_of(unit, unridged) < unridged);
    sums_.spare_values -=
        ranks_.emplace_back(singular_[unit] || has_ridge() ? rank_of(unit, shape().p) : shape().p);
  }
  sums_.values = sums_.observations;
  sums_.spare_values += sums_.values;
  for (std::vector<double>* scratch : {&eta_, &move_, &residual_, &variance_})
    scratch->resize(kBlockRows + longest);
  standardised_.resize(2 * longest * (shape().p + shape().q + 1));
}

std::unique_ptr<Model> Regression::with_exact_curvature() const {
  std::unique_ptr<const Family> exact = family_->with_exact_curvature();
  if (!exact) return nullptr;
  return std::make_unique<Regression>(rows_, ModelSettings{ridge(), correlation_}, std::move(exact));
}

std::size_t Regression::rank_of(std::size_t unit, std::size_t free) const {
  std::vector<double> gram(free * free);
  for (std::size_t row = rows_.first(unit); row < rows_.first(unit + 1); ++row) {
    for (std::size_t k = 0; k < free; ++k)
      add_scaled(&gram[k * free], weights_[row] * rows_.x[row][k], rows_.x[row], free);
  }
  std::vector<double> diagonal(free);
  for (std::size_t k = 0; k < free; ++k) diagonal[k] = gram[k * free + k];
  return free - dependent_columns(std::move(gram), diagonal).size();
}

template <class Visit>
void Regression::for_blocks(const Point& at, Visit visit) const {
  for (std::size_t first = 0, end = 0; first < units(); first = end) {
    while (end < units() && rows_.first(end) - rows_.first(first) < kBlockRows) ++end;
    visit(Block{first, end, at.beta[first], at.shared.data()});
  }
}

void Regression::predict(const Block& block, std::vector<double>& out) const {
  const std::size_t first = rows_.first(block.first);
  const std::size_t stride = shape().stride();
  double* __restrict sums = out.data();
  with_size(shape().p, [&](auto p) {
    const double* x = rows_.x[first];
    for (std::size_t unit = block.first, row = 0; unit < block.end; ++unit) {
      const double* beta = block.beta + (unit - block.first) * stride;
      for (const std::size_t end = rows_.first(unit + 1) - first; row < end; ++row)
        sums[row] = dot(x + row * p, beta, p);
    }
  });
  if (shape().q == 0) return;
  with_size(shape().q, [&](auto q) {
    const double* z = rows_.z[first];
    const std::size_t count = rows_.first(block.end) - first;
    for (std::size_t row = 0; row < count; ++row) sums[row] += dot(z + row * q, block.shared, q);
  });
}

FamilyRows Regression::find_eta(const Block& block) const {
  const std::size_t first = rows_.first(block.first);
  const std::size_t count = rows_.first(block.end) - first;
  predict(block, eta_);
  if (!rows_.offset.empty()) add_scaled(eta_.data(), 1, rows_.offset.data() + first, count);
  return {count, eta_.data(), y_.data() + first};
}

std::size_t Regression::find_moments(const Block& block) const {
  const FamilyRows rows = find_eta(block);
  family_->moments(rows, residual_.data(), variance_.data());
  return rows.count;
}

double Regression::block_loss(const Block& block) const {
  const std::size_t first = rows_.first(block.first);
  const FamilyRows rows = find_eta(block);
  family_->losses(rows, saturated_.data() + first, residual_.data());
  return dot(weights_.data() + first, residual_.data(), rows.count);
}

double Regression::unit_loss(std::size_t unit, const double* beta, const double* shared) const {
  return block_loss({unit, unit + 1, beta, shared});
}

double Regression::loss(const Point& at) const {
  double sum = 0;
  for_blocks(at, [&](const Block& block) { sum += block_loss(block); });
  return sum;
}

Matrix Regression::loss_table(const std::vector<Local>& listed, const Matrix& centres,
                              const std::vector<double>& shared) const {
  // A block's rows are gathered once, a column at a time, so that each centre's pass is vector code.
  enum Column { kY, kWeight, kSaturated, kCommonEta, kX };
  const std::size_t p = shape().p;
  Matrix block(kX + p, eta_.size());
  Matrix table(listed.size(), centres.rows());
  for (std::size_t first = 0, end = 0; first < listed.size(); first = end) {
    std::vector<std::size_t> starts{0};
    std::size_t count = 0;
    for (; end < listed.size() && count < kBlockRows; ++end) {
      for (std::size_t row = rows_.first(listed[end]); row < rows_.first(listed[end] + 1); ++row, ++count) {
        block[kY][count] = y_[row];
        block[kWeight][count] = weights_[row];
        block[kSaturated][count] = saturated_[row];
        block[kCommonEta][count] =
            dot(rows_.z[row], shared.data(), shape().q) + value_or(rows_.offset, row, 0);
        for (std::size_t a = 0; a < p; ++a) block[kX + a][count] = rows_.x[row][a];
      }
      starts.push_back(count);
    }
    for (std::size_t centre = 0; centre < centres.rows(); ++centre) {
      std::copy_n(block[kCommonEta], count, eta_.data());
      for (std::size_t a = 0; a < p; ++a) add_scaled(eta_.data(), centres[centre][a], block[kX + a], count);
      family_->losses({count, eta_.data(), block[kY]}, block[kSaturated], residual_.data());
      for (std::size_t k = 0; k < end - first; ++k) {
        table[first + k][centre] =
            dot(block[kWeight] + starts[k], residual_.data() + starts[k], starts[k + 1] - starts[k]);
      }
    }
  }
  return table;
}

std::array<double, 3> Regression::along(std::size_t unit, const double* beta, const double* shared,
                                        const double* direction) const {
  const double* weights = weights_.data() + rows_.first(unit);
  const FamilyRows rows = find_eta({unit, unit + 1, beta, shared});
  family_->losses(rows, saturated_.data() + rows_.first(unit), move_.data());
  family_->moments(rows, residual_.data(), variance_.data());
  std::array<double, 3> sums{dot(weights, move_.data(), rows.count), 0, 0};
  with_size(shape().p, [&](auto p) {
    for (std::size_t row = 0; row < rows.count; ++row) {
      const double move = dot(rows_.x[rows_.first(unit) + row], direction, p);
      sums[1] -= weights[row] * move * residual_[row];
      sums[2] += weights[row] * move * move * variance_[row];
    }
  });
  return sums;
}

void Regression::find_products(std::size_t unit, const double* beta, const double* shared,
                               double* products) const {
  find_moments({unit, unit + 1, beta, shared});
  sum_products(unit, 0, products);
}

void Regression::sum_products(std::size_t unit, std::size_t place, double* products) const {
  if (!correlation_.is_identity()) return sum_correlated_products(unit, place, products);
  const std::size_t first = rows_.first(unit);
  const std::size_t count = rows_.first(unit + 1) - first;
  const std::size_t p = shape().p;
  const auto read = [&, x = rows_.x[first], z = rows_.z[first]](std::size_t row, auto terms, double* values) {
    for (std::size_t k = 0; k < terms; ++k) values[k] = k < p ? x[row * p + k] : z[row * (terms - p) + k - p];
    const double weight = weights_[first + row];
    return RowWeights{weight * (variance_[place + row] + kLeastCurvature), weight * residual_[place + row]};
  };
  sum_row_products(count, p + shape().q, read, products);
}

void Regression::sum_correlated_products(std::size_t unit, std::size_t place, double* products) const {
  const std::size_t first = rows_.first(unit);
  const std::size_t count = rows_.first(unit + 1) - first;
  const auto [p, q, form] = shape();
  for (std::size_t row = 0; row < count; ++row) {
    const double variance = variance_[place + row] + kLeastCurvature;
    const double scale = std::sqrt(weights_[first + row] * variance);
    double* out = &standardised_[row * (p + q + 1)];
    for (std::size_t k = 0; k < p; ++k) out[k] = scale * rows_.x[first + row][k];
    for (std::size_t k = 0; k < q; ++k) out[p + k] = scale * rows_.z[first + row][k];
    out[p + q] = scale * residual_[place + row] / variance;
  }
  // Rows whose variances differ greatly cannot be strongly correlated, and equations that say they are can
  // lack a solution. The unit's equations then fade into those of independence.
  double trust = 1;
  if (fades_ && count > 1) {
    const auto [least, most] = std::minmax_element(&variance_[place], &variance_[place] + count);
    trust =
        std::min(1.0, family_->widest_safe_ratio() * (*least + kLeastCurvature) / (*most + kLeastCurvature));
  }
  correlation_.sum_products(times(unit), trust, standardised_.data(), p + q, products);
}

void add_products(const double* products, const double* beta, const double* shared, std::size_t node,
                  Quadratic& expansion) {
  const auto [p, q, form] = expansion.shape;
  for (std::size_t a = 0; a < p + q; ++a) {
    const double* row = products + a * (p + q + 1);
    const double linear = dot(row, beta, p) + dot(row + p, shared, q) + row[p + q];
    (a < p ? expansion.linear(node)[a] : expansion.shared_linear[a - p]) += linear;
    add_scaled(a < p ? expansion.curvature(node) + a * p : expansion.coupling(node) + (a - p) * p, 1, row, p);
    if (a >= p) add_scaled(&expansion.shared_curvature[(a - p) * q], 1, row + p, q);
  }
}

void Regression::expand_loss(const Point& at, Quadratic& expansion) const {
  const std::size_t terms = shape().p + shape().q;
  std::vector<double> products(terms * (terms + 1));
  for_blocks(at, [&](const Block& block) {
    find_moments(block);
    for (std::size_t unit = block.first; unit < block.end; ++unit) {
      sum_products(unit, rows_.first(unit) - rows_.first(block.first), products.data());
      add_products(products.data(), at.beta[unit], at.shared.data(), unit, expansion);
    }
  });
}

void Regression::expand_again(std::span<const Local> moved, const Point& from, const Point& to,
                              Quadratic& expansion) const {
  const std::size_t terms = shape().p + shape().q;
  std::vector<double> products(terms * (terms + 1));
  for (const Local unit : moved) {
    // The unit's old share of the sums for γ is not stored, so it is found again.
    if (shape().q > 0) {
      find_products(unit, from.beta[unit], from.shared.data(), products.data());
      for (double& product : products) product = -product;
      add_products(products.data(), from.beta[unit], from.shared.data(), unit, expansion);
    }
    std::fill_n(expansion.records[unit], expansion.records.columns(), 0);
    find_products(unit, to.beta[unit], to.shared.data(), products.data());
    add_products(products.data(), to.beta[unit], to.shared.data(), unit, expansion);
    add_ridge(unit, expansion);
  }
}

std::span<const double> Regression::pearson_residuals(std::size_t unit, const double* beta,
                                                      const double* shared) const {
  const std::size_t count = find_moments({unit, unit + 1, beta, shared});
  for (std::size_t row = 0; row < count; ++row) {
    residual_[row] *= std::sqrt(weights_[rows_.first(unit) + row] / (variance_[row] + kLeastCurvature));
  }
  return {residual_.data(), count};
}

std::optional<double> Regression::loss_dual_gap(const Point& at, const Point& step) const {
  std::optional<double> gap = 0;
  for_blocks(at, [&](const Block& block) {
    if (!gap) return;
    const std::size_t count = find_moments(block);
    predict({block.first, block.end, step.beta[block.first], step.shared.data()}, move_);
    for (std::size_t row = 0; gap && row < count; ++row) {
      const double weight = weights_[rows_.first(block.first) + row];
      if (weight == 0) continue;
      const std::optional<double> divergence = family_->divergence(eta_[row], variance_[row], move_[row]);
      gap = divergence ? std::optional(*gap + weight * *divergence) : std::nullopt;
    }
  });
  return gap;
}

double Regression::reach(std::size_t unit, const double* beta, const double* shared, const double* step,
                         const double* shared_step) const {
  if (is_quadratic() || steepness() == 0) return 0;
  // Most steps are so short that a rough bound will do.
  const double bound = steepness() * longest_row_[unit] *
                       std::sqrt(dot(step, step, shape().p) + dot(shared_step, shared_step, shape().q));
  if (bound <= 1) return bound;
  // A move that lowers the variance is safe; it counts a little, so that no step is wild.
  constexpr double kSafeMoveShare = 0.05;
  // Further out than this, a row has too little weight for its moves to matter.
  constexpr double kNegligibleDepth = 30;
  const std::size_t count = find_eta({unit, unit + 1, beta, shared}).count;
  predict({unit, unit + 1, step, shared_step}, move_);
  double most = 0;
  for (std::size_t row = 0; row < count; ++row) {
    const double size = std::abs(move_[row]);
    if (size <= most) continue;
    const double beyond = family_->depth(eta_[row]) - kNegligibleDepth;
    const double outward = beyond > 0 ? 0 : kSafeMoveShare * size;
    most = std::max(most,
                    family_->raises_variance(eta_[row], move_[row]) ? size - std::max(beyond, 0.0) : outward);
  }
  return steepness() * most;
}

bool Regression::is_unbounded(std::size_t unit, const double* beta, const double* shared) const {
  if (steepness() == 0) return false;
  const std::size_t count = find_moments({unit, unit + 1, beta, shared});
  return std::any_of(variance_.data(), variance_.data() + count,
                     [](double variance) { return variance < kVanished; });
}

}  // namespace pairfuse
