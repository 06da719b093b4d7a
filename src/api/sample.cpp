#include "api/sample.hpp"

#include <algorithm>
#include <numeric>

#include "base/buckets.hpp"
#include "base/random.hpp"
#include "base/vectors.hpp"

namespace pairfuse {
namespace {

/// Of each part of the sample, so that wide data give fewer units and rows.
constexpr double kMostNumbers = 400000;

/// Equal keys keep their order.
std::vector<Local> rising_order(const std::vector<Global>& keys) {
  std::vector<Local> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Local k) { return keys[k]; });
  return order;
}

void draw_units(const SelectionProblem& problem, const Matrix& points, Sample& sample) {
  constexpr double kMostUnits = 3000;
  const Communicator& comm = problem.comm();
  const std::vector<Global>& unit_of_node = problem.unit_of_node;
  const Point& estimates = problem.fusion.shrunken();
  const std::size_t p = problem.design.terms.size();
  const double share = std::min(kMostUnits, kMostNumbers / static_cast<double>(p)) / problem.units();
  std::vector<Global> units;
  std::vector<double> own;
  std::vector<double> places;
  for (std::size_t node = 0; node < unit_of_node.size(); ++node) {
    if (lot_of(problem.options.seed, unit_of_node[node]) >= share) continue;
    units.push_back(unit_of_node[node]);
    places.insert(places.end(), points[node], points[node] + p);
    own.insert(own.end(), estimates.beta[node], estimates.beta[node] + p);
    problem.design.to_data_units(&own[own.size() - p], estimates.shared.data());
  }
  units = comm.gather_all(units);
  const std::vector<Local> order = rising_order(units);
  sample.units = take_rows(units, order);
  sample.estimates = Matrix(order.size(), p, take_rows(comm.gather_all(own), order, p));
  sample.points = Matrix(order.size(), p, take_rows(comm.gather_all(places), order, p));
}

/// Undoes the centring and scaling of the model's columns.
void to_data_units(const SelectionProblem& problem, Rows& rows) {
  const Design& design = problem.design;
  const std::size_t p = rows.x.columns();
  for (std::size_t row = 0; row < rows.y.rows(); ++row) {
    if (problem.type.outcome == Outcome::values) design.to_data_units(rows.y[row], nullptr);
    for (std::size_t k = 0; k < p + rows.z.columns(); ++k) {
      double& value = k < p ? rows.x[row][k] : rows.z[row][k - p];
      value = value / design.factors[k] + design.centres[k];
    }
  }
}

void draw_rows(const SelectionProblem& problem, Sample& sample) {
  // More than a figure has dots for, since binary outcomes are shown as means.
  constexpr double kMostRows = 20000;
  const Communicator& comm = problem.comm();
  const Rows& rows = problem.rows;
  const auto width = static_cast<double>(rows.y.columns() + rows.x.columns() + rows.z.columns());
  const double share =
      std::min(kMostRows, kMostNumbers / width) / static_cast<double>(comm.count(rows.y.rows()));
  std::vector<std::size_t> drawn;
  std::vector<Global> units;
  for (std::size_t node = 0; node < rows.units(); ++node) {
    Random lots(~problem.options.seed, problem.unit_of_node[node]);
    for (std::size_t row = rows.first(node); row < rows.first(node + 1); ++row) {
      if (lots.uniform() >= share || !has_weight(rows, row)) continue;
      drawn.push_back(row);
      units.push_back(problem.unit_of_node[node]);
    }
  }
  units = comm.gather_all(units);
  const std::vector<Local> order = rising_order(units);
  const auto gather = [&](const std::vector<double>& values, std::size_t columns) {
    const std::vector<double> all =
        comm.gather_all(values.empty() ? values : take_rows(values, drawn, columns));
    return all.empty() ? all : take_rows(all, order, columns);
  };
  for (const auto field : kMatrixFields) {
    const std::size_t columns = (rows.*field).columns();
    sample.rows.*field = Matrix(order.size(), columns, gather((rows.*field).values(), columns));
  }
  for (const auto field : kColumnFields) sample.rows.*field = gather(rows.*field, 1);
  to_data_units(problem, sample.rows);
  for (std::size_t row = 0; row < order.size(); ++row) {
    if (row > 0 && units[order[row]] == sample.units_with_rows.back()) continue;
    sample.units_with_rows.push_back(units[order[row]]);
    sample.rows.starts.push_back(row);
  }
  sample.rows.starts.push_back(order.size());
}

void add_up_outcomes(const SelectionProblem& problem, Sample& sample) {
  const Rows& rows = problem.rows;
  sample.totals.resize(rows.y.columns());
  for (std::size_t row = 0; row < rows.y.rows(); ++row) {
    const double weight = value_or(rows.weights, row, 1);
    add_scaled(sample.totals.data(), weight, rows.y[row], rows.y.columns());
    sample.exposure +=
        weight * value_or(rows.trials, row, 1) * (rows.offset.empty() ? 1 : std::exp(rows.offset[row]));
  }
  problem.comm().sum(sample.totals);
  sample.exposure = problem.comm().sum(sample.exposure);
}

}  // namespace

Sample draw_sample(const SelectionProblem& problem, const Matrix& points) {
  Sample sample;
  draw_units(problem, points, sample);
  draw_rows(problem, sample);
  if (problem.type.outcome != Outcome::values) add_up_outcomes(problem, sample);
  return sample;
}

}  // namespace pairfuse
