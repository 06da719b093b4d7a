#include "model/users_loss.hpp"

#include <fmt/format.h>

#include <cmath>

#include "model/regression.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

class UsersFamily : public Family {
 public:
  explicit UsersFamily(std::shared_ptr<const Loss> loss)
      : Family({.overstates_curvature = true, .steepness = loss->steepness()}), loss_(std::move(loss)) {}

  void losses(const FamilyRows& rows, double* loss) const override {
    for (std::size_t row = 0; row < rows.count; ++row) loss[row] = loss_->value(rows.y[row], rows.eta[row]);
  }
  void moments(const FamilyRows& rows, double* residual, double* variance) const override {
    const auto curve = rows.wants_exact_curvature ? &Loss::curvature : &Loss::step_curvature;
    for (std::size_t row = 0; row < rows.count; ++row) {
      residual[row] = -loss_->slope(rows.y[row], rows.eta[row]);
      variance[row] = (*loss_.*curve)(rows.y[row], rows.eta[row]);
    }
  }

 private:
  std::shared_ptr<const Loss> loss_;
};

/// What is wrong with the loss between two values of η, or nothing.
std::string_view fault(const Loss& loss, double y, double low, double high) {
  const double before = loss.value(y, low);
  const double after = loss.value(y, high);
  const double least_rise = loss.slope(y, low) * (high - low);
  const double most_rise = loss.slope(y, high) * (high - low);
  const double curvature = loss.curvature(y, low);
  const double step_curvature = loss.step_curvature(y, low);
  if (!std::isfinite(before + after + least_rise + most_rise + curvature + step_curvature))
    return "it is not finite";
  if (curvature < 0) return "its curvature is negative";
  if (step_curvature <= 0) return "its step_curvature is not positive";
  constexpr double kRounding = 1e-10;
  const double rounding = kRounding * (std::abs(before) + std::abs(after) + 1);
  if (after - before < least_rise - rounding || after - before > most_rise + rounding)
    return "it is not convex, or its slope is not its derivative";
  return {};
}

}  // namespace

ModelType choose_model(std::string_view name, const std::shared_ptr<const Loss>& loss,
                       bool has_unit_intercepts) {
  if (loss) {
    return regression_type({"loss", Outcome::response, no_objection}, std::make_shared<UsersFamily>(loss),
                           [loss](double eta) { return loss->mean(eta); });
  }
  const ModelType& type = find_model(name);
  if (!has_unit_intercepts || !type.takes_unit_intercepts) return type;
  return regression_type(type, type.conditional, type.mean, type.conditional);
}

ModelType choose_model(const Options& options) {
  return choose_model(options.model, options.loss, options.intercept == "unit");
}

void check_loss(const Loss& loss, const Rows& rows) {
  constexpr std::size_t kRowsTried = 100;
  constexpr double kStep = 0.01;
  if (!(loss.steepness() >= 0 && std::isfinite(loss.steepness())))
    throw InputError("the loss's steepness must be finite and not negative");
  for (std::size_t row = 0; row < rows.y.rows(); row += 1 + rows.y.rows() / kRowsTried) {
    for (const double eta : {-1.0, 0.0, 1.0}) {
      const std::string_view cause = fault(loss, rows.y[row][0], eta, eta + kStep);
      if (!cause.empty())
        throw InputError(fmt::format("the loss at y = {} and η = {}: {}", rows.y[row][0], eta, cause));
    }
  }
}

}  // namespace pairfuse
