#include "frame/offsets.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "frame/matrices.hpp"

namespace pairfuse {
namespace {

/// Stands for log 0: its exponential is 0, and it gives no NaN in a product with a count of 0.
constexpr double kLogOfZero = -1e4;

/// The factor by which a true exposure may spread the rates more widely than its logarithm would. It does so
/// only where the counts ignore it, and no such exposure runs over six orders of magnitude.
constexpr double kWidestTrueSpread = 1e6;
/// The same for whole numbers, which the logarithms of measured exposures are not.
constexpr double kWidestWholeSpread = 10;

/// The logarithm of the highest rate over the lowest, in the rows with a count.
template <class LogExposure>
double spread_of_rates(const Communicator& comm, const std::vector<double>& counts,
                       const std::vector<double>& offsets, LogExposure log_exposure) {
  std::vector<double> rates;
  for (std::size_t row = 0; row < counts.size(); ++row) {
    if (counts[row] > 0) rates.push_back(std::log(counts[row]) - log_exposure(offsets[row]));
  }
  const auto [least, most] = extremes(comm, rates);
  return std::max(most - least, 0.0);
}

}  // namespace

void add_exposure(const Frame& frame, std::size_t column, Rows& rows) {
  frame.require_filled(column, "every row needs an exposure");
  const std::vector<double>& exposures = frame.numbers(column);
  frame.check(column, exposures, [&](double exposure, std::size_t row) {
    if (exposure < 0) return "an exposure cannot be negative";
    return exposure == 0 && rows.y[row][0] > 0 ? "a row with events needs an exposure above 0" : "";
  });
  rows.offset.resize(exposures.size());
  for (std::size_t row = 0; row < exposures.size(); ++row)
    rows.offset[row] += exposures[row] > 0 ? std::log(exposures[row]) : kLogOfZero;
}

std::string objection_to_offset(const Communicator& comm, const std::vector<double>& counts,
                                const std::vector<double>& offsets) {
  const auto [least, most] = extremes(comm, offsets);
  if (std::isinf(std::exp(most)))
    return fmt::format(
        "an offset is a logarithm, but this one reaches {:g}, which is the logarithm of no exposure", most);
  bool could_be_exposure = least >= 0;
  for (std::size_t row = 0; row < counts.size(); ++row)
    could_be_exposure &= offsets[row] > 0 || counts[row] == 0;
  if (!comm.all(could_be_exposure)) return "";
  const double as_logarithm = spread_of_rates(comm, counts, offsets, [](double offset) { return offset; });
  const double as_exposure =
      spread_of_rates(comm, counts, offsets, [](double offset) { return std::log(offset); });
  const bool are_whole =
      comm.all(std::ranges::all_of(offsets, [](double value) { return value == std::floor(value); }));
  if (as_logarithm - as_exposure <= std::log(are_whole ? kWidestWholeSpread : kWidestTrueSpread)) return "";
  return fmt::format(
      "an offset is a logarithm, but with this one, from {:g} to {:g}, the rates would differ by a factor of "
      "10^{:.0f}",
      least, most, as_logarithm / std::numbers::ln10);
}

}  // namespace pairfuse
