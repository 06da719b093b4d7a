#pragma once

#include <array>
#include <string>

#include "report/profiles.hpp"

namespace pairfuse::report {

/// Red, green and blue, from 0 to 255.
using Rgb = std::array<unsigned char, 3>;

std::string code_of(Rgb colour);
/// Of a code such as "#0072b2".
Rgb rgb_of(std::string_view code);

/// From blue through white to red, as the strength goes from −1 to 1.
Rgb diverging(double strength);

/// Colours for the values of one feature.
class ColourScale {
 public:
  enum class Style {
    ratio,       ///< Blue below the value for all units together and red above, on a logarithmic scale.
    sequential,  ///< From yellow to dark blue.
    grey,        ///< From black to white.
  };

  /// Spans all but the most extreme of the finite values. `profiles` must outlive it.
  ColourScale(const Profiles& profiles, std::size_t feature, std::vector<double> values, Style style);

  /// From 0 to 1 along the scale; values beyond lie on the ends.
  [[nodiscard]] double share(double value) const;
  [[nodiscard]] Rgb at(double share) const;
  /// A bar with the values at its ends, as markup.
  [[nodiscard]] std::string legend() const;

 private:
  const Profiles& profiles_;
  std::size_t feature_;
  Style style_;
  double low_ = 0;
  double high_ = 1;
};

}  // namespace pairfuse::report
