#include "api/estimates.hpp"

#include <limits>
#include <span>
#include <vector>

namespace pairfuse {
namespace {

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

std::string flag_names(std::span<const FlagName> known, std::uint8_t flags) {
  std::string names;
  for (const FlagName& flag : known) {
    if ((flags & flag.bit) != 0) names.append(names.empty() ? "" : " ").append(flag.name);
  }
  return names;
}

/// A fit that only solved has neither errors nor inferences.
Estimate estimate_at(std::size_t at, const std::vector<double>& values, const std::vector<double>& errors,
                     const std::vector<Inference>& inferences) {
  return {values[at], errors.empty() ? kMissing : errors[at],
          inferences.empty() ? Inference() : inferences[at]};
}

}  // namespace

Estimate::Estimate(double fitted, double error, const Inference& inferred)
    : value((inferred.flags & kUndetermined) != 0 ? kMissing : fitted),
      std_error(inferred.flags != 0 ? kMissing : error),
      inference(inferred) {}

Estimate cluster_estimate(const Selection& selected, std::size_t cluster, std::size_t term) {
  const Matrix& coefficients = selected.estimate.coefficients;
  return estimate_at(cluster * coefficients.columns() + term, coefficients.values(),
                     selected.std_errors.values(), selected.inferences);
}

Estimate shared_estimate(const Selection& selected, std::size_t term) {
  return estimate_at(term, selected.estimate.shared, selected.shared_std_errors, selected.shared_inferences);
}

std::string unit_flag_names(std::uint8_t flags) { return flag_names(kUnitFlags, flags); }

std::string estimate_flag_names(std::uint8_t flags) { return flag_names(kEstimateFlags, flags); }

std::string_view name(ErrorKind kind) {
  if (kind == ErrorKind::mixture) return "mixture";
  return kind == ErrorKind::sandwich ? "sandwich" : "model";
}

}  // namespace pairfuse
