#include "select/shapes/families.hpp"

#include <algorithm>
#include <cmath>

namespace pairfuse {

std::string MixtureFamily::name_of(const EllipseFit& fit) const {
  std::string name = "mixture, " + fit.form.name();
  if (fit.mixture.freedom != Ellipses::kNormal) name += " + heavy tails";
  if (fit.mixture.background_density > 0) name += " + background";
  if (embedding.logarithms() > 0) name += " + logarithms";
  if (embedding.is_sphered()) name += " + sphered columns";
  if (typical_weight > 0) name += " + weights";
  return name;
}

std::vector<MixtureFamily> families_of(const PointSample& sample, const Matrix& values,
                                       std::span<const Scaling> scalings, const MixtureFamily::Terms& terms) {
  // Coordinates have a spread of about 1.
  constexpr double kLeastVariance = 1e-16;
  std::vector<Embedding> embeddings{scalings[0].embedding};
  // Skewness belongs to the columns themselves.
  const Scaling& unsphered = scalings[scalings[0].embedding.is_sphered() ? 1 : 0];
  if (Embedding logged = unsphered.embedding.with_logarithms(unsphered.points); logged.logarithms() > 0)
    embeddings.push_back(std::move(logged));
  const std::vector<double>& weights = sample.weights;
  double typical = 0;
  for (const double weight : weights) typical += std::log(weight) / static_cast<double>(weights.size());
  typical = std::exp(typical);

  std::vector<MixtureFamily> families;
  for (const Embedding& embedding : embeddings) {
    Cloud cloud{{},
                0,
                std::vector<double>(weights.size(), 1),
                embedding.variances(sample.noise),
                terms.parameter_cost,
                terms.overlap_cost,
                static_cast<double>(embedding.logarithms()),
                std::ranges::max(sample.noise) > 0};
    cloud.points = embedding.apply(values, cloud.log_jacobian);
    for (double& floor : cloud.floors) floor = std::max(floor / typical, kLeastVariance);
    families.push_back({embedding, 0, {cloud, terms.least_size, terms.penalty}});
    if (std::ranges::min(weights) == std::ranges::max(weights)) continue;
    for (std::size_t point = 0; point < weights.size(); ++point)
      cloud.inflations[point] = typical / weights[point];
    families.push_back({embedding, typical, {cloud, terms.least_size, terms.penalty}});
  }
  return families;
}

}  // namespace pairfuse
