#include "select/shapes/point_model.hpp"

#include <algorithm>
#include <cmath>

#include "base/buckets.hpp"
#include "base/matrix_rows.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

Matrix as_column(std::vector<double> values) {
  const std::size_t rows = values.size();
  return {rows, 1, std::move(values)};
}

void require(bool holds) {
  if (!holds) throw InputError("the parts of the stored model of the points do not fit together");
}

}  // namespace

FittedModel PointModel::stored() const {
  FittedModel model{std::string(kKind),
                    {{"shares", as_column(shares)},
                     {"columns", embedding.columns},
                     {"axes", embedding.axes},
                     {"bends", embedding.bends},
                     {"donors", donors},
                     {"typical_weight", as_column({typical_weight})},
                     {"points", shapes.points},
                     {"labels", as_column({shapes.labels.begin(), shapes.labels.end()})},
                     {"spacings", as_column(shapes.spacings)}}};
  if (ellipses) {
    model.parameters.insert({{"centres", ellipses->centres},
                             {"whiteners", ellipses->whiteners},
                             {"freedom", as_column({ellipses->freedom})},
                             {"background_density", as_column({ellipses->background_density})},
                             {"least_density", as_column({ellipses->least_density})}});
  }
  std::erase_if(model.parameters, [](const auto& entry) { return entry.second.values().empty(); });
  return model;
}

PointModel PointModel::from(const FittedModel& stored, std::size_t clusters, std::size_t columns) {
  const auto rows_in = [&](std::string_view name) {
    const auto found = stored.parameters.find(name);
    return found == stored.parameters.end() ? 0 : found->second.rows();
  };
  const auto part = [&](const std::string& name, std::size_t rows, std::size_t width) {
    require(rows_in(name) == rows);
    if (rows == 0) return Matrix();
    const Matrix& matrix = stored.parameters.at(name);
    require(matrix.columns() == width && matrix.values().size() == rows * width &&
            std::ranges::all_of(matrix.values(), [](double value) { return std::isfinite(value); }));
    return matrix;
  };
  PointModel model;
  model.shares = part("shares", clusters, 1).values();
  model.embedding.columns = part("columns", 2, columns);
  model.embedding.axes = part("axes", rows_in("axes"), columns);
  const std::size_t p = model.embedding.dimensions();
  model.embedding.bends = part("bends", rows_in("bends") > 0 ? 2 : 0, p);
  model.donors = part("donors", std::max<std::size_t>(rows_in("donors"), 1), columns);
  model.typical_weight = part("typical_weight", 1, 1)[0][0];
  require(p <= Embedding::kMostDimensions && std::ranges::min(model.shares) > 0);
  if (rows_in("centres") > 0) {
    model.ellipses = Ellipses{part("centres", clusters, p),
                              part("whiteners", clusters, p * p),
                              model.shares,
                              part("freedom", 1, 1)[0][0],
                              part("background_density", 1, 1)[0][0],
                              part("least_density", 1, 1)[0][0]};
    model.ellipses->prepare();
    return model;
  }
  const std::size_t count = std::max<std::size_t>(rows_in("points"), 1);
  model.shapes = {part("points", count, p), {}, part("spacings", count, 1).values()};
  const Matrix labels = part("labels", count, 1);
  for (const double label : labels.values()) {
    require(label >= 0 && label < static_cast<double>(clusters));
    model.shapes.labels.push_back(static_cast<Local>(label));
  }
  return model;
}

void PointModel::renumber(const std::vector<Local>& numbers) {
  std::vector<Local> order(numbers.size() - std::ranges::count(numbers, kNoLocal));
  for (Local cluster = 0; cluster < numbers.size(); ++cluster) {
    if (numbers[cluster] != kNoLocal) order[numbers[cluster]] = cluster;
  }
  shares = take_rows(shares, order);
  if (ellipses) {
    ellipses->centres = rows_of(ellipses->centres, order);
    ellipses->whiteners = rows_of(ellipses->whiteners, order);
    ellipses->shares = shares;
    ellipses->prepare();
  }
  std::vector<Local> kept;
  for (Local point = 0; point < shapes.labels.size(); ++point) {
    if (numbers[shapes.labels[point]] != kNoLocal) kept.push_back(point);
  }
  shapes = {rows_of(shapes.points, kept), take_rows(numbers, take_rows(shapes.labels, kept)),
            take_rows(shapes.spacings, kept)};
}

}  // namespace pairfuse
