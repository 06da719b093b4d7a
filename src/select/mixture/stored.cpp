#include "select/mixture/stored.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "pairfuse/error.hpp"
#include "select/mixture/posterior.hpp"

namespace pairfuse::mixture {
namespace {

constexpr std::array<const char*, kScalars> kScalarNames{
    "serial",          "tails",        "skew",        "variance_trend", "extra_zeros",
    "shift_deviation", "effect_tails", "effect_skew", "curve",          "flatness"};

Matrix number(double value) { return {1, 1, {value}}; }

Matrix index_in_data_units(const Design& design, std::vector<double> index) {
  const std::size_t p = design.terms.size();
  const std::vector<double> shared(index.begin() + static_cast<std::ptrdiff_t>(p), index.end() - 1);
  design.to_data_units(index.data(), shared.data());
  std::ranges::copy(design.shared_in_data_units(shared), &index[p]);
  return {1, index.size(), index};
}

class Reader {
 public:
  explicit Reader(const FittedModel& model) : model_(model) {}

  [[nodiscard]] bool has(std::string_view name) const { return model_.parameters.contains(name); }
  /// A matrix of this shape; a size of 0 stands for any.
  [[nodiscard]] const Matrix& matrix(std::string_view name, std::size_t rows, std::size_t columns) const {
    const auto found = model_.parameters.find(name);
    const auto suits = [](std::size_t size, std::size_t wanted) {
      return wanted == 0 ? size > 0 : size == wanted;
    };
    if (found == model_.parameters.end() || !suits(found->second.rows(), rows) ||
        !suits(found->second.columns(), columns) ||
        found->second.values().size() != found->second.rows() * found->second.columns() ||
        !std::ranges::all_of(found->second.values(), [](double value) { return std::isfinite(value); }))
      throw InputError(fmt::format("the fitted mixture's '{}' is missing or damaged", name));
    return found->second;
  }
  [[nodiscard]] double number_or(std::string_view name, double absent) const {
    return has(name) ? matrix(name, 1, 1)[0][0] : absent;
  }

 private:
  const FittedModel& model_;
};

Parameters load(const Reader& reader, std::size_t width, std::size_t shared, bool has_variance) {
  const Matrix& centres = reader.matrix("centres", 0, width);
  const Matrix& logits = reader.matrix("logits", centres.rows(), 0);
  Terms terms{.effects = reader.has("loadings")                           ? Effects::factors
                         : !has_variance && reader.has("shift_deviation") ? Effects::root_level
                                                                          : Effects::none,
              .rank = reader.has("loadings") ? reader.matrix("loadings", 0, width).rows() : 0,
              .overdispersion = !has_variance && reader.has("log_dispersions"),
              .scale_per_unit = has_variance && reader.has("shift_deviation"),
              .heavy_tails = reader.has("tails"),
              .skew = reader.has("skew"),
              .variance_trend = reader.has("variance_trend"),
              .extra_zeros = reader.has("extra_zeros"),
              .serial = reader.has("serial"),
              .effect_tails = reader.has("effect_tails"),
              .effect_skew = reader.has("effect_skew"),
              .curve = reader.has("curve")};
  const double flat = reader.number_or("flat_effects", 0);
  if (flat < 0 || flat > static_cast<double>(terms.rank))
    throw InputError("the fitted mixture has more flat effects than effects");
  terms.flat = static_cast<std::size_t>(flat);
  Parameters at({width, shared, logits.columns()}, terms, centres.rows());
  const Matrix dispersions = has_variance || terms.overdispersion
                                 ? reader.matrix("log_dispersions", centres.rows(), 1)
                                 : Matrix(centres.rows(), 1);
  for (std::size_t k = 0; k < at.components(); ++k) {
    copy_row(&at[at.centre(k)], centres[k], width);
    copy_row(&at[at.logits(k)], logits[k], logits.columns());
    at[at.dispersion(k)] = dispersions[k][0];
  }
  if (shared > 0) copy_row(&at[at.shared()], reader.matrix("shared", 1, shared)[0], shared);
  for (std::size_t k = 0; k < kScalars; ++k) at[at.scalar(k)] = reader.number_or(kScalarNames[k], 0);
  if (terms.rank > 0) std::ranges::copy(reader.matrix("loadings", 0, width).values(), &at[at.loading(0)]);
  return at;
}

}  // namespace

FittedModel store(const Data& data, const Design& design, const Model& model) {
  const Parameters& at = model.parameters;
  const Terms& terms = at.terms();
  const auto [width, shared, covariates] = at.dimensions();
  const std::size_t count = at.components();
  Matrix centres(count, width);
  Matrix logits(count, covariates);
  Matrix dispersions(count, 1);
  for (std::size_t k = 0; k < count; ++k) {
    copy_row(centres[k], &at[at.centre(k)], width);
    design.to_data_units(centres[k], &at[at.shared()]);
    copy_row(logits[k], &at[at.logits(k)], covariates);
    for (std::size_t a = 1; a < covariates; ++a)
      logits[k][0] -= data.covariate_means[a - 1] * (logits[k][a] /= data.covariate_deviations[a - 1]);
    dispersions[k][0] = at[at.dispersion(k)];
  }
  Matrix loadings(terms.rank, width, {at.values.data() + at.loading(0), at.values.data() + at.values.size()});
  for (std::size_t j = 0; j < terms.rank; ++j) design.to_data_units(loadings[j], nullptr);

  FittedModel stored{std::string(kStoredKind), {}};
  const auto add = [&](const char* name, bool has, Matrix values) {
    if (has) stored.parameters.emplace(name, std::move(values));
  };
  const bool has_variance = data.density->traits().has_variance;
  add("clusters", true, Matrix(count, 1, {model.clusters.begin(), model.clusters.end()}));
  add("centres", true, std::move(centres));
  add("logits", true, std::move(logits));
  add("shared", shared > 0,
      Matrix(1, shared, design.shared_in_data_units({&at[at.shared()], &at[at.scalar(0)]})));
  add("loadings", terms.rank > 0, std::move(loadings));
  add("log_dispersions", data.has_dispersion(terms), std::move(dispersions));
  for (std::size_t k = 0; k < kScalars; ++k) add(kScalarNames[k], terms.has(k), number(at[at.scalar(k)]));
  if (terms.variance_trend)
    add("variance_index", true, index_in_data_units(design, data.scales.variance_index));
  if (terms.curve) add("curve_index", true, index_in_data_units(design, data.scales.curve_index));
  add("flat_effects", terms.flat > 0, number(static_cast<double>(terms.flat)));
  add("mean_weight", true, number(data.scales.mean_weight));
  add("rounding", has_variance, number(data.scales.rounding));
  return stored;
}

Matrix predict_memberships(const ModelType& type, const FittedClusters& fitted, const NewUnits& units) {
  const Reader reader(fitted.selection_model);
  const Rows& rows = units.rows;
  Density::Scales scales{reader.number_or("mean_weight", 1), reader.number_or("rounding", 0)};
  const std::size_t index_size = rows.x.columns() + rows.z.columns() + 1;
  if (reader.has("variance_trend"))
    scales.variance_index = reader.matrix("variance_index", 1, index_size).values();
  if (reader.has("curve")) scales.curve_index = reader.matrix("curve_index", 1, index_size).values();
  const std::unique_ptr<Density> density = make_density(type, rows, scales);
  const Density::Traits& traits = density->traits();
  const Parameters at = load(reader, traits.are_shares ? rows.y.columns() : rows.x.columns(),
                             rows.z.columns(), traits.has_variance);
  if (traits.are_shares && at.terms().curve)
    throw InputError("the fitted mixture has a curve, which counts cannot have");
  const std::vector<double>& numbers = reader.matrix("clusters", at.components(), 1).values();
  if (std::ranges::min(numbers) != 0 ||
      std::ranges::max(numbers) + 1 != static_cast<double>(fitted.clustering.clusters))
    throw InputError("the fitted mixture does not have the result's clusters");

  const std::size_t given = at.dimensions().logits - 1;
  if (given > 0 && (units.membership.columns() != given || units.membership.rows() != rows.units()))
    throw InputError("the fit had covariates of membership, so each new unit needs them");
  Matrix covariates(rows.units(), given + 1);
  for (std::size_t unit = 0; unit < rows.units(); ++unit) {
    covariates[unit][0] = 1;
    if (given > 0) copy_row(covariates[unit] + 1, units.membership[unit], given);
  }
  return find_memberships(*density, covariates, at, {numbers.begin(), numbers.end()});
}

}  // namespace pairfuse::mixture
