#pragma once

#include <string>
#include <utility>
#include <vector>

namespace pairfuse::report {

/// A scale with its title and ticks, whose texts are markup.
struct Axis {
  /// These cover the finite values given, with a little room. On a logarithmic axis 0 lies at the low end,
  /// and long stretches without a value are cut out.
  static Axis linear(std::string title, const std::vector<double>& values);
  static Axis logarithmic(std::string title, const std::vector<double>& values);
  static Axis from_zero(std::string title, double most, bool is_count = true);
  /// Label k is at k.
  static Axis slots(std::string title, std::vector<std::string> labels);

  /// The same with the low end last, as for rows that are read from the top.
  [[nodiscard]] Axis reversed() const;
  /// The length of a logarithmic axis.
  [[nodiscard]] double decades() const;
  /// From 0 at the low end to 1 at the high one; values beyond lie on the ends.
  [[nodiscard]] double share(double value) const;

  std::string title;
  double low = 0;
  double high = 1;
  std::vector<std::pair<double, std::string>> ticks = {};
  bool is_logarithmic = false;
  bool has_grid = true;
  /// The powers of ten between which the axis is cut.
  std::vector<std::pair<double, double>> cuts = {};
};

}  // namespace pairfuse::report
