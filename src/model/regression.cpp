#include "model/regression.hpp"

#include <algorithm>
#include <cmath>

#include "base/vectors.hpp"
#include "model/dense.hpp"
#include "model/row_products.hpp"

namespace pairfuse {
namespace {

constexpr std::size_t kBlockRows = 512;

/// About minus the logarithm of the variance at η, and whether this move of η can raise the variance.
std::pair<double, bool> place_in_tail(FlatTails tails, double eta, double move) {
  if (tails == FlatTails::lower) return {-eta, move > 0};
  if (tails == FlatTails::both) return {std::abs(eta), eta * move <= 0};
  return {0, true};
}

/// Adds the expansion at (β, γ) that has these products of `Model::find_products` to a node.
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

}  // namespace

ModelType regression_type(const ModelInfo& info, std::shared_ptr<const Family> family,
                          std::function<double(double eta)> mean) {
  const auto make = [family](const Rows& rows, const ModelSettings& settings) {
    return std::make_unique<Regression>(rows, settings, family);
  };
  return {info, make, std::move(mean), std::move(family)};
}

Regression::Regression(const Rows& rows, const ModelSettings& settings, std::shared_ptr<const Family> family)
    : Model(rows.units(), {rows.x.columns(), rows.z.columns(), Curvature::dense}, settings.ridge,
            family->traits(), this),
      rows_(rows),
      family_(std::move(family)),
      responses_(rows, family_),
      correlation_(settings.correlation) {
  std::size_t longest = 0;
  for (std::size_t unit = 0; unit < units(); ++unit) {
    longest = std::max(longest, rows.first(unit + 1) - rows.first(unit));
    double squares = 0;
    for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row) {
      times_.push_back(value_or(rows.time, row, static_cast<double>(row - rows.first(unit))));
      sums_.observations += responses_.weight(row) > 0 ? 1 : 0;
      sums_.trials += responses_.weight(row);
      sums_.weights += responses_.weight(row) > 0 ? value_or(rows.weights, row, 1) : 0;
      squares = std::max(squares,
                         dot(rows.x[row], rows.x[row], shape().p) + dot(rows.z[row], rows.z[row], shape().q));
    }
    longest_row_.push_back(std::sqrt(squares));
  }
  for (std::vector<double>* scratch : {&eta_, &move_, &residual_, &variance_})
    scratch->resize(kBlockRows + longest);
  standardised_.resize(2 * longest * (shape().p + shape().q + 1));
  products_.resize((shape().p + shape().q) * (shape().p + shape().q + 1));
  set_correlation(correlation_.value);
  sums_.loss_constant = responses_.loss_constant();
  sums_.likelihood_constant = responses_.likelihood_constant();

  sums_.spare_values = sums_.values = sums_.observations;
  const std::size_t unridged = has_ridge() ? settings.ridge.first : shape().p;
  for (std::size_t unit = 0; unit < units(); ++unit) {
    const std::size_t whole = rank_of(unit, shape().p);
    set_rank(unit, static_cast<double>(whole), (has_ridge() ? rank_of(unit, unridged) : whole) < unridged);
    sums_.spare_values -= static_cast<double>(whole);
  }
}

void Regression::set_parameters(std::vector<double> values) {
  responses_.set_parameters(std::move(values));
  sums_.loss_constant = responses_.loss_constant();
  sums_.likelihood_constant = responses_.likelihood_constant();
}

std::unique_ptr<Model> Regression::exact_copy() const {
  auto exact = std::make_unique<Regression>(rows_, ModelSettings{ridge(), correlation_}, family_);
  exact->set_parameters(parameters());
  exact->responses_.use_exact_curvature();
  return exact;
}

std::size_t Regression::rank_of(std::size_t unit, std::size_t free) const {
  const std::size_t terms = shape().p + shape().q;
  const bool couples = traits().couples_rows;
  // Coupled rows say less than their covariates do: a conditional likelihood knows nothing of a level.
  const std::vector<double> origin(couples ? terms : 0);
  if (couples) find_moments({unit, unit + 1, origin.data(), origin.data()});
  std::vector<double> gram(free * free);
  for (std::size_t row = rows_.first(unit); row < rows_.first(unit + 1); ++row) {
    const double weight = responses_.weight(row) * (couples ? variance_[row - rows_.first(unit)] : 1);
    for (std::size_t k = 0; k < free; ++k)
      add_scaled(&gram[k * free], weight * rows_.x[row][k], rows_.x[row], free);
  }
  std::vector<double> diagonal(free);
  for (std::size_t k = 0; k < free; ++k) diagonal[k] = gram[k * free + k];
  if (couples) {
    std::vector<double> products(terms * (terms + 1));
    subtract_coupling(unit, 0, products.data());
    for (std::size_t k = 0; k < free; ++k) add_scaled(&gram[k * free], 1, &products[k * (terms + 1)], free);
  }
  return free - dependent_columns(std::move(gram), diagonal).size();
}

std::size_t Regression::block_end(std::size_t first, std::size_t end) const {
  std::size_t last = first + 1;
  while (last < end && rows_.first(last) - rows_.first(first) < kBlockRows) ++last;
  return last;
}

template <class Visit>
void Regression::for_blocks(const UnitRun& run, Visit visit) const {
  for (std::size_t first = run.first, end = 0; first < run.end; first = end) {
    end = block_end(first, run.end);
    visit(UnitRun{first, end, run.beta + (first - run.first) * shape().stride(), run.shared});
  }
}

void Regression::predict(const UnitRun& block, std::vector<double>& out) const {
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

FamilyRows Regression::find_eta(const UnitRun& block) const {
  const FamilyRows rows = responses_.of_units(block.first, block.end, eta_.data());
  predict(block, eta_);
  if (!rows_.offset.empty()) add_scaled(eta_.data(), 1, rows_.offset.data() + rows.first, rows.count);
  return rows;
}

FamilyRows Regression::find_moments(const UnitRun& block) const {
  const FamilyRows rows = find_eta(block);
  family_->moments(rows, residual_.data(), variance_.data());
  return rows;
}

double Regression::sum_losses(const UnitRun& run) const {
  double sum = 0;
  for_blocks(run, [&](const UnitRun& block) {
    const FamilyRows rows = find_eta(block);
    family_->losses(rows, residual_.data());
    sum += dot(rows.weights, residual_.data(), rows.count);
  });
  return sum;
}

Matrix Regression::loss_table(const std::vector<Local>& listed, const Matrix& centres,
                              const std::vector<double>& shared) const {
  // A block's x is transposed once, so that each centre's pass is vector code. The last row is z'γ + offset.
  const std::size_t p = shape().p;
  Matrix columns(p + 1, eta_.size());
  Matrix table(listed.size(), centres.rows());
  for (std::size_t first = 0, end = 0; first < listed.size(); first = end) {
    const std::size_t limit = block_end(listed[first], units());
    for (end = first + 1; end < listed.size() && listed[end] == listed[end - 1] + 1 && listed[end] < limit;)
      ++end;
    const FamilyRows rows = responses_.of_units(listed[first], listed[end - 1] + 1, eta_.data());
    for (std::size_t k = 0, row = rows.first; k < rows.count; ++k, ++row) {
      for (std::size_t a = 0; a < p; ++a) columns[a][k] = rows_.x[row][a];
      columns[p][k] = dot(rows_.z[row], shared.data(), shape().q) + value_or(rows_.offset, row, 0);
    }
    for (std::size_t centre = 0; centre < centres.rows(); ++centre) {
      std::copy_n(columns[p], rows.count, eta_.data());
      for (std::size_t a = 0; a < p; ++a) add_scaled(eta_.data(), centres[centre][a], columns[a], rows.count);
      family_->losses(rows, residual_.data());
      for (std::size_t k = first, start = 0; k < end; ++k) {
        const std::size_t next = rows.start(listed[k] + 1);
        table[k][centre] = dot(rows.weights + start, residual_.data() + start, next - start);
        start = next;
      }
    }
  }
  return table;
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
    const double weight = responses_.weight(first + row);
    return RowWeights{weight * (variance_[place + row] + kLeastCurvature), weight * residual_[place + row]};
  };
  sum_row_products(count, p + shape().q, read, products);
  if (traits().couples_rows) subtract_coupling(unit, place, products);
}

void Regression::subtract_coupling(std::size_t unit, std::size_t place, double* products) const {
  const FamilyRows rows = responses_.of_units(unit, unit + 1, eta_.data() + place);
  const std::size_t p = shape().p;
  const std::size_t terms = p + shape().q;
  double* columns = standardised_.data();
  double* coupled = columns + terms * rows.count;
  for (std::size_t k = 0, row = rows.first; k < rows.count; ++k, ++row) {
    for (std::size_t a = 0; a < terms; ++a)
      columns[a * rows.count + k] = a < p ? rows_.x[row][a] : rows_.z[row][a - p];
  }
  family_->multiply_coupling(rows, variance_.data() + place, {columns, terms * rows.count}, coupled);
  for (std::size_t a = 0; a < terms; ++a) {
    for (std::size_t b = 0; b < terms; ++b)
      products[a * (terms + 1) + b] -= dot(columns + a * rows.count, coupled + b * rows.count, rows.count);
  }
}

void Regression::sum_correlated_products(std::size_t unit, std::size_t place, double* products) const {
  const std::size_t first = rows_.first(unit);
  const std::size_t count = rows_.first(unit + 1) - first;
  const auto [p, q, form] = shape();
  for (std::size_t row = 0; row < count; ++row) {
    const double variance = variance_[place + row] + kLeastCurvature;
    const double scale = std::sqrt(responses_.weight(first + row) * variance);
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
        std::min(1.0, traits().widest_safe_ratio * (*least + kLeastCurvature) / (*most + kLeastCurvature));
  }
  correlation_.sum_products(times(unit), trust, standardised_.data(), p + q, products);
}

void Regression::add_expansions(const UnitRun& run, std::size_t node, Quadratic& expansion) const {
  const std::size_t stride = shape().stride();
  for_blocks(run, [&](const UnitRun& block) {
    const FamilyRows rows = find_moments(block);
    for (std::size_t unit = block.first; unit < block.end; ++unit, ++node) {
      sum_products(unit, rows.start(unit), products_.data());
      add_products(products_.data(), block.beta + (unit - block.first) * stride, run.shared, node, expansion);
    }
  });
}

std::span<const double> Regression::pearson_residuals(std::size_t unit, const double* beta,
                                                      const double* shared) const {
  const std::size_t count = find_moments({unit, unit + 1, beta, shared}).count;
  for (std::size_t row = 0; row < count; ++row) {
    residual_[row] *=
        std::sqrt(responses_.weight(rows_.first(unit) + row) / (variance_[row] + kLeastCurvature));
  }
  return {residual_.data(), count};
}

std::optional<double> Regression::loss_dual_gap(const Point& at, const Point& step) const {
  std::optional<double> gap = 0;
  for_blocks({0, units(), at.beta.values().data(), at.shared.data()}, [&](const UnitRun& block) {
    if (!gap) return;
    const FamilyRows rows = find_moments(block);
    predict({block.first, block.end, step.beta[block.first], step.shared.data()}, move_);
    const std::optional<double> part = family_->dual_gap(rows, variance_.data(), move_.data());
    gap = part ? std::optional(*gap + *part) : std::nullopt;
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
    const auto [depth, is_inward] = place_in_tail(traits().flat_tails, eta_[row], move_[row]);
    const double beyond = depth - kNegligibleDepth;
    const double outward = beyond > 0 ? 0 : kSafeMoveShare * size;
    most = std::max(most, is_inward ? size - std::max(beyond, 0.0) : outward);
  }
  return steepness() * most;
}

bool Regression::is_unbounded(std::size_t unit, const double* beta, const double* shared) const {
  if (steepness() == 0) return false;
  const std::size_t count = find_moments({unit, unit + 1, beta, shared}).count;
  return std::any_of(variance_.data(), variance_.data() + count,
                     [](double variance) { return variance < kVanished; });
}

}  // namespace pairfuse
