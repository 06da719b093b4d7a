#include "select/shapes/cross_validation.hpp"

#include <limits>

#include "base/buckets.hpp"
#include "base/matrix_rows.hpp"
#include "base/random.hpp"

namespace pairfuse {

double cross_validated(const Cloud& cloud, const EllipseFit& fit) {
  constexpr std::size_t kFolds = 5;
  double deviance = -2 * cloud.log_jacobian;
  for (std::size_t fold = 0; fold < kFolds; ++fold) {
    std::vector<Local> kept;
    std::vector<Local> held_out;
    for (Local point = 0; point < cloud.size(); ++point)
      (scramble(point) % kFolds == fold ? held_out : kept).push_back(point);
    Cloud training = cloud;
    training.points = rows_of(cloud.points, kept);
    training.inflations = take_rows(cloud.inflations, kept);
    const std::optional<EllipseFit> trained =
        kept.empty() ? std::nullopt
                     : fit_ellipses(training, take_rows(fit.labels, kept), fit.mixture.size(),
                                    std::numeric_limits<double>::infinity());
    if (!trained) return std::numeric_limits<double>::infinity();
    for (const Local point : held_out) {
      std::vector<Membership> members;
      trained->mixture.list_nearby(cloud.points[point], members);
      deviance -=
          2 * trained->mixture.evaluate(cloud.points[point], cloud.inflations[point], members).log_density;
    }
  }
  // The folds start from labels that saw all points, which flatters large mixtures by about AIC's charge.
  return fit.criterion + deviance - fit.deviance + 2 * fit.parameters - cloud.cost_of(fit.parameters);
}

}  // namespace pairfuse
