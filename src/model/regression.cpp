#include "model/regression.hpp"

#include <algorithm>
#include <cmath>

#include "base/vectors.hpp"

namespace pairfuse {
namespace {

constexpr std::size_t kBlockRows = 512;

/// Adds the expansion at (β, γ) that has these products of `Regression::sum_products` to a node.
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

ModelType regression_type(ModelInfo info, std::shared_ptr<const Family> family,
                          std::function<double(double eta)> mean, std::shared_ptr<const Family> conditional) {
  const auto make = [family](const Rows& rows, const ModelSettings& settings) {
    return std::make_unique<Regression>(rows, settings, family);
  };
  info.has_free_level = family->traits().couples_rows;
  info.takes_unit_intercepts = conditional != nullptr;
  return {info, make, std::move(mean), std::move(family), std::move(conditional)};
}

Regression::Regression(const Rows& rows, const ModelSettings& settings, std::shared_ptr<const Family> family)
    : Model(rows.units(), {rows.x.columns(), rows.z.columns(), Curvature::dense}, settings.ridge,
            family->traits(), this),
      rows_(rows),
      responses_(rows, std::move(family), settings.parameters),
      family_(&responses_.family()),
      correlation_(settings.correlation) {
  if (traits().couples_rows) origin_variances_ = responses_.variances_at_origin();
  std::size_t longest = 0;
  for (std::size_t unit = 0; unit < units(); ++unit) {
    longest = std::max(longest, rows.first(unit + 1) - rows.first(unit));
    for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row) {
      times_.push_back(value_or(rows.time, row, static_cast<double>(row - rows.first(unit))));
      sums_.observations += responses_.weight(row) > 0 ? 1 : 0;
      sums_.trials += responses_.weight(row);
      sums_.weights += responses_.weight(row) > 0 ? value_or(rows.weights, row, 1) : 0;
    }
  }
  for (std::vector<double>* scratch : {&eta_, &move_, &residual_, &variance_})
    scratch->resize(kBlockRows + longest);
  standardised_.resize(2 * longest * (shape().p + shape().q + 1));
  products_.resize((shape().p + shape().q) * (shape().p + shape().q + 1));
  set_correlation(correlation_.value);
  sums_.loss_constant = responses_.loss_constant();
  sums_.likelihood_constant = responses_.likelihood_constant();

  const std::size_t unridged = has_ridge() ? settings.ridge.first : shape().p;
  for (std::size_t unit = 0; unit < units(); ++unit) {
    longest_move_.push_back(longest_move(unit));
    const std::size_t whole = rank_of(unit, shape().p);
    set_rank(unit, static_cast<double>(whole), (has_ridge() ? rank_of(unit, unridged) : whole) < unridged);
    sums_.values += values_of(unit);
    sums_.spare_values += values_of(unit) - static_cast<double>(whole);
  }
}

double Regression::values_of(std::size_t unit) const {
  double count = 0;
  for (std::size_t row = rows_.first(unit); row < rows_.first(unit + 1); ++row) count += counts(row) ? 1 : 0;
  return traits().couples_rows ? std::max(count - 1, 0.0) : count;
}

std::map<std::string, double> Regression::named_parameters() const {
  std::map<std::string, double> named;
  for (std::size_t k = 0; k < parameters().size(); ++k)
    named[family_->parameters()[k].name] = parameters()[k];
  return named;
}

void Regression::set_parameters(std::vector<double> values) {
  responses_.set_parameters(std::move(values));
  sums_.loss_constant = responses_.loss_constant();
  sums_.likelihood_constant = responses_.likelihood_constant();
}

std::unique_ptr<Model> Regression::exact_copy() const {
  auto exact = std::make_unique<Regression>(rows_, ModelSettings{ridge(), correlation_, false, parameters()},
                                            responses_.shared_family());
  exact->responses_.use_exact_curvature();
  return exact;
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

void Regression::add_expansions(const UnitRun& run, std::size_t node, Quadratic& expansion) const {
  const std::size_t stride = shape().stride();
  for_blocks(run, [&](const UnitRun& block) {
    const FamilyRows rows = prepare_products(block);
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

double Regression::intercept(std::size_t unit, const double* beta, const double* shared) const {
  return family_->intercept(find_eta({unit, unit + 1, beta, shared}));
}

PearsonSums Regression::pearson_sums(std::size_t unit, const double* beta, const double* shared) const {
  const double values = values_of(unit);
  if (traits().has_pearson_residuals) {
    const std::span<const double> residuals = pearson_residuals(unit, beta, shared);
    return {dot(residuals.data(), residuals.data(), residuals.size()), values, values};
  }
  // The squared scores match the true curvature only in sum.
  FamilyRows rows = find_eta({unit, unit + 1, beta, shared});
  rows.wants_exact_curvature = true;
  family_->moments(rows, residual_.data(), variance_.data());
  double squares = 0;
  for (std::size_t row = 0; row < rows.count; ++row)
    squares += std::pow(rows.weights[row] * residual_[row], 2);
  return {squares, dot(rows.weights, variance_.data(), rows.count), values};
}

void Regression::add_fitted(std::size_t unit, double weight, const double* beta, const double* shared,
                            FittedResponses& fitted) const {
  const FamilyRows rows = find_eta({unit, unit + 1, beta, shared});
  for (std::size_t row = 0; row < rows.count; ++row) {
    if (weight * rows.weights[row] == 0) continue;
    fitted.y.push_back(rows.y[row]);
    fitted.eta.push_back(rows.eta[row]);
    fitted.weights.push_back(weight * rows.weights[row]);
  }
}

std::optional<double> Regression::loss_dual_gap(const Point& at, const Point& step) const {
  std::optional<double> gap = 0;
  for_blocks({0, units(), at.beta.values().data(), at.shared.data()}, [&](const UnitRun& block) {
    if (!gap) return;
    const FamilyRows rows = prepare_products(block);
    predict({block.first, block.end, step.beta[block.first], step.shared.data()}, move_);
    const std::optional<double> part = family_->dual_gap(rows, variance_.data(), move_.data());
    gap = part ? std::optional(*gap + *part) : std::nullopt;
  });
  return gap;
}

}  // namespace pairfuse
