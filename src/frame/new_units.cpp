#include "frame/new_units.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/buckets.hpp"
#include "base/rows.hpp"
#include "frame/long_counts.hpp"
#include "frame/unit_columns.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

/// Takes the weight off the rows whose outcome is unknown, and refuses those whose outcome is impossible.
void weigh_rows(const std::string& source, const ModelInfo& model, Rows& rows) {
  rows.weights.resize(rows.y.rows(), 1);
  for (std::size_t row = 0; row < rows.y.rows(); ++row) {
    for (double& y : std::span(rows.y[row], rows.y.columns())) {
      if (std::isnan(y) && model.outcome != Outcome::values) y = rows.weights[row] = 0;
      const std::string_view cause = std::isinf(y) || rows.weights[row] < 0
                                         ? "a value is infinite, or a weight negative"
                                         : model.objection(y, value_or(rows.trials, row, 1));
      if (!cause.empty()) throw InputError(fmt::format("{}, row {} of the data: {}", source, row + 1, cause));
    }
  }
}

/// A fit that has one term more than the covariates has an intercept, which comes first.
void add_intercept(Matrix& covariates, std::size_t terms) {
  if (terms != covariates.columns() + 1) return;
  Matrix whole(covariates.rows(), terms, std::vector<double>(covariates.rows() * terms, 1));
  for (std::size_t row = 0; row < whole.rows(); ++row)
    std::copy_n(covariates[row], terms - 1, whole[row] + 1);
  covariates = std::move(whole);
}

using RowPlaces = std::vector<std::pair<Local, Local>>;

RowPlaces with_incomplete(const RowPlaces& complete, const RowPlaces& incomplete) {
  RowPlaces all;
  auto next = complete.begin();
  for (const auto& [row, unit] : incomplete) {
    while (all.size() < row) all.push_back(*next++);
    all.emplace_back(unit, kNoLocal);
  }
  all.insert(all.end(), next, complete.end());
  return all;
}

/// A fit drops such rows, so its own data must be fit to predict. If no row is complete, the encoder says
/// why.
void set_incomplete_aside(const ColumnPlan& plan, Frame& frame, NewRows& given) {
  const std::vector<bool> is_incomplete = frame.lack_any(plan.needed_for_prediction());
  if (std::ranges::count(is_incomplete, false) == 0) return;
  std::vector<Local> kept;
  for (Local row = 0; row < frame.rows(); ++row) {
    if (is_incomplete[row]) {
      given.incomplete.emplace_back(row, given.unit_of_row[row]);
    } else {
      kept.push_back(row);
    }
  }
  given.unit_of_row = take_rows(given.unit_of_row, kept);
  frame.keep_rows(kept);
}

}  // namespace

NewRows encode_new_rows(Frame frame, const Encoder& encoder) {
  const ColumnPlan plan(frame.header(), encoder);
  RowUnits units = find_units(frame, plan.unit, nullptr);
  NewRows given;
  given.has_names = !plan.unit.empty();
  for (std::size_t unit = 0; unit < units.names.units().owned(); ++unit)
    given.names.push_back(units.names.name(unit));
  if (!plan.coordinates.empty())
    given.coordinates = read_coordinates(frame, plan.coordinates, units, encoder.on_sphere);
  if (!plan.membership.empty())
    given.membership = read_membership(frame, encoder.membership, plan.membership, units);
  given.unit_of_row = std::move(units.of_row);
  set_incomplete_aside(plan, frame, given);
  given.rows = encoder.rows(frame, plan);
  if (plan.category) given.rows.y = spread_counts(frame, given.rows.y, encoder.outcomes.size());
  if (plan.time && frame.is_numeric(*plan.time) && frame.missing_rows(*plan.time).empty())
    given.rows.time = frame.numbers(*plan.time);
  return given;
}

NewData make_new_units(NewRows given, const std::string& source, const ModelInfo& model,
                       const Clustering& fit, const std::vector<std::string>& fitted_names) {
  Rows& rows = given.rows;
  weigh_rows(source, model, rows);
  if (model.outcome == Outcome::response) add_intercept(rows.x, fit.coefficients.columns());
  add_intercept(rows.z, fit.shared.size());

  const Buckets by_unit(given.unit_of_row.size(), given.names.size(),
                        [&](std::size_t row) { return given.unit_of_row[row]; });
  Buffer<Local> order = by_unit.order();
  rows.starts.assign(by_unit.starts().begin(), by_unit.starts().end());
  for (std::size_t unit = 0; !rows.time.empty() && unit < rows.units(); ++unit) {
    std::ranges::stable_sort(order.data() + rows.first(unit), order.data() + rows.first(unit + 1), {},
                             [&](Local row) { return rows.time[row]; });
  }
  reorder_rows(rows, order);

  NewData data{{std::move(rows),
                std::move(given.coordinates),
                std::vector<Global>(given.names.size(), -1),
                {},
                std::move(given.membership)},
               std::move(given.names),
               std::vector<std::pair<Local, Local>>(order.size())};
  for (Local place = 0; place < order.size(); ++place)
    data.given_rows[order[place]] = {given.unit_of_row[order[place]], place};
  data.given_rows = with_incomplete(data.given_rows, given.incomplete);
  if (!given.has_names) return data;
  std::vector<Global> numbers;
  const UnitNames known(Communicator::alone(), Texts(fitted_names), numbers);
  // Two of an older result's names may now be read as one.
  std::vector<Global> unit_of(numbers.size());
  for (std::size_t unit = numbers.size(); unit-- > 0;) unit_of[numbers[unit]] = static_cast<Global>(unit);
  std::ranges::transform(known.find_ids(Texts(data.names)), data.units.known_as.begin(),
                         [&](Global number) { return number < 0 ? number : unit_of[number]; });
  return data;
}

}  // namespace pairfuse
