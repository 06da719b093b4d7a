#include "select/inference/tied.hpp"

#include <Eigen/SparseCholesky>

#include "model/forms.hpp"
#include "solver/newton.hpp"

namespace pairfuse {
namespace {

/// Sets the Newton step from `values`, and returns its squared decrement.
double find_step(const Ties::System& system, const std::vector<double>& values, std::vector<double>& step) {
  const auto size = static_cast<Eigen::Index>(values.size());
  std::vector<double> downhill = system.linear;
  std::vector<Eigen::Triplet<double>> entries;
  entries.reserve(values.size() + system.information.size());
  for (int k = 0; k < size; ++k) entries.emplace_back(k, k, damped(0, 0, 0));
  for (const auto& [row, column, value] : system.information) {
    downhill[row] -= value * values[column];
    entries.emplace_back(row, column, row == column ? damped(value, Shifts().shared_share, 0) : value);
  }
  Eigen::SparseMatrix<double> information(size, size);
  information.setFromTriplets(entries.begin(), entries.end());
  const Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>> factors(information);
  Eigen::Map<Eigen::VectorXd>(step.data(), size) =
      factors.solve(Eigen::Map<Eigen::VectorXd>(downhill.data(), size));
  return dot(downhill.data(), step.data(), step.size());
}

/// The point on the nodes that has these parameters.
Point on_nodes(const Refit& refit, const Ties& ties, const std::vector<double>& values) {
  const auto [p, q, form] = refit.shape();
  Point point(refit.member_count(), refit.shape());
  for (std::size_t node = 0; node < refit.member_count(); ++node) {
    for (std::size_t term = 0; term < p; ++term)
      point.beta[node][term] = values[ties.parameter(refit.clusters().part_of[node], term)];
  }
  std::ranges::copy(std::span(values).last(q), point.shared.begin());
  return point;
}

}  // namespace

Ties::Ties(std::span<const Local> regions, const Shape& shape)
    : shape_(shape), of_coefficient_(regions.size()) {
  for (std::size_t term = 0; term < shape.p; ++term) {
    const std::size_t first = parameters_;
    for (std::size_t k = term; k < regions.size(); k += shape.p) {
      of_coefficient_[k] = first + regions[k];
      parameters_ = std::max(parameters_, of_coefficient_[k] + 1);
    }
  }
  parameters_ += shape.q;
}

Ties::System Ties::system(const Communicator& comm, Quadratic sums) const {
  const std::size_t p = shape_.p;
  const std::size_t q = shape_.q;
  for (std::vector<double>* values : {&sums.records.values(), &sums.shared_linear, &sums.shared_curvature})
    comm.sum(*values);
  System system{{}, std::vector<double>(parameters_)};
  const auto add = [&](std::size_t cluster, std::size_t row, std::size_t column, double value) {
    if (value != 0)
      system.information.push_back({parameter(cluster, row), parameter(cluster, column), value});
  };
  std::vector<double> axis(p);
  std::vector<double> row(p);
  for (std::size_t cluster = 0; cluster < sums.nodes(); ++cluster) {
    for (std::size_t term = 0; term < p; ++term) {
      system.linear[parameter(cluster, term)] += sums.linear(cluster)[term];
      axis[term] = 1;
      with_form(shape_,
                [&](const auto& form) { form.multiply(sums.curvature(cluster), axis.data(), row.data()); });
      axis[term] = 0;
      for (std::size_t other = 0; other < p; ++other) add(cluster, term, other, row[other]);
      for (std::size_t j = 0; j < q; ++j) {
        add(cluster, term, p + j, sums.coupling(cluster)[j * p + term]);
        add(cluster, p + j, term, sums.coupling(cluster)[j * p + term]);
      }
    }
  }
  for (std::size_t j = 0; j < q; ++j) {
    system.linear[parameter(0, p + j)] = sums.shared_linear[j];
    for (std::size_t l = 0; l < q; ++l) add(0, p + j, p + l, sums.shared_curvature[j * q + l]);
  }
  return system;
}

bool minimise_tied(const Refit& refit, const Ties& ties, Point& at) {
  const Model& model = refit.model;
  const auto [p, q, form] = refit.shape();
  // Where the start does not keep a tie, the greatest of its values serves.
  std::vector<double> values(ties.parameters(), std::numeric_limits<double>::lowest());
  for (std::size_t node = 0; node < model.units(); ++node) {
    for (std::size_t term = 0; term < p + q; ++term) {
      double& value = values[ties.parameter(refit.clusters().part_of[node], term)];
      value = std::max(value, term < p ? at.beta[node][term] : at.shared[term - p]);
    }
  }
  refit.comm.max(values);
  at = on_nodes(refit, ties, values);
  SwingDamper damper;
  return until_settled(refit.comm, model, [&] {
    Quadratic sums(refit.clusters().parts, refit.shape());
    for (std::size_t node = 0; node < model.units(); ++node) {
      const Local part = refit.clusters().part_of[node];
      model.add_unit(node, at.beta[node], at.shared.data(), part, sums);
      add_to_diagonal(refit.shape(), sums.curvature(part), model.ridge().weight, model.ridge().first);
    }
    // All parameters take the same share of their step, which keeps the ties.
    Point step;
    step.beta = Matrix(1, values.size());
    const double decrement = find_step(ties.system(refit.comm, std::move(sums)), values, step.beta.values());
    if (!model.has_dual()) damper.damp(step, 1);
    const Point move = on_nodes(refit, ties, step.beta.values());
    double reach = 0;
    for (std::size_t node = 0; node < model.units(); ++node)
      reach = std::max(
          reach, model.reach(node, at.beta[node], at.shared.data(), move.beta[node], move.shared.data()));
    add_scaled(values.data(), safe_share(refit.comm.max(reach)), step.beta[0], values.size());
    at = on_nodes(refit, ties, values);
    return decrement;
  });
}

}  // namespace pairfuse
