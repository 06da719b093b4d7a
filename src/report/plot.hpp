#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/axis.hpp"
#include "report/markup.hpp"

namespace pairfuse::report {

/// In the units of a plot's axes.
struct Spot {
  double x = 0;
  double y = 0;
};

/// In pixels.
struct Size {
  double width = 0;
  double height = 0;
};

inline constexpr Size kHalfPage{480, 290};
inline constexpr double kPageWidth = 984;
inline constexpr double kThirdOfPage = 326;

/// An SVG chart. Texts are markup.
class Plot {
 public:
  Plot(Axis x, Axis y, Size size = kHalfPage);

  /// Widens one of two linear axes, so that a distance looks the same along both. One unit of x is as long as
  /// `x_length` units of y.
  void keep_proportions(double x_length = 1);
  /// The median distance in pixels from a spot to the nearest other. There must be a spot.
  [[nodiscard]] double spacing(const std::vector<Spot>& spots) const;

  /// True if `text` has room for these words in one unit of the x axis.
  [[nodiscard]] bool fits_slot(std::string_view words) const;

  void line(const std::vector<Spot>& spots, std::string_view stroke, double width = 1.6, double opacity = 1);
  void lines(const std::vector<std::vector<Spot>>& pieces, std::string_view stroke, double width);
  void dashes(const std::vector<Spot>& spots, std::string_view stroke);
  void dots(const std::vector<Spot>& spots, std::string_view fill, double diameter = 6, double opacity = 1);
  void box(Spot corner, Spot opposite, std::string_view fill, std::string_view tooltip = {});
  /// Centred on the spot, or this many pixels below it.
  void text(Spot at, std::string_view words, double below = 0, std::string_view fill = kInk);
  /// Dashed lines across the plot, with their meaning.
  void mark_x(double x, std::string_view words);
  void mark_y(double y, std::string_view words);

  /// The description is for those who cannot see the chart.
  [[nodiscard]] std::string svg(std::string_view description) const;

 private:
  [[nodiscard]] double across(double x) const { return left_ + x_.share(x) * (right_ - left_); }
  [[nodiscard]] double down(double y) const { return bottom_ - y_.share(y) * (bottom_ - top_); }
  [[nodiscard]] std::string outline(const std::vector<Spot>& spots) const;
  [[nodiscard]] std::string frame() const;

  Axis x_;
  Axis y_;
  Size size_;
  double left_;
  double right_;
  double top_;
  double bottom_;
  std::string marks_;
};

}  // namespace pairfuse::report
