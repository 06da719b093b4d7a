#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

/// The mixture over units of docs/selection.md, for regressions and counts.
namespace pairfuse::mixture {

/// Which coefficients have a normal effect per unit.
enum class Effects {
  none,
  level,       ///< The intercept.
  root_level,  ///< For a rate, none; its root has one, as if the Pearson residuals were exchangeable.
  diagonal,    ///< All, independently.
  factors,     ///< All, along a few free directions.
};

/// The parameters that are one number for all units. Those before `kShift` belong to the density of the rows.
enum Scalar : std::size_t {
  kSerial,
  kTails,
  kSkew,
  kVarianceTrend,
  kExtraZeros,
  kShift,
  kEffectTails,
  kEffectSkew,
  kCurve,
  kFlatness,
  kScalars
};

/// What the model allows for besides groups.
struct Terms {
  auto operator<=>(const Terms&) const = default;  // NOLINT(modernize-use-nullptr): it has no pointer

  /// True if each unit has a normal shift that is not one of its coefficients: of its log scale, or of its
  /// roots.
  [[nodiscard]] bool has_shift() const { return scale_per_unit || effects == Effects::root_level; }

  [[nodiscard]] Terms with_effects(Effects kind, std::size_t directions) const {
    Terms other = *this;
    other.effects = kind;
    other.rank = directions;
    other.effect_tails &= directions > 0;
    other.effect_skew &= directions > 0;
    other.flat = std::min(flat, directions);
    return other;
  }
  [[nodiscard]] Terms with_normal_effects() const {
    return with_effects(effects, 0).with_effects(effects, rank);
  }
  [[nodiscard]] bool has(std::size_t scalar) const {
    return std::array{serial,      heavy_tails,  skew,        variance_trend, extra_zeros,
                      has_shift(), effect_tails, effect_skew, curve,          flat > 0}[scalar];
  }

  Effects effects = Effects::none;
  std::size_t rank = 0;  ///< The directions of the coefficients that have an effect.
  bool overdispersion = false;
  bool dispersion_per_group = false;
  bool scale_per_unit = false;
  bool heavy_tails = false;
  bool skew = false;
  bool variance_trend = false;
  bool extra_zeros = false;
  bool serial = false;
  /// Of the first unit effect.
  bool effect_tails = false;
  bool effect_skew = false;
  /// All units' η gains a multiple of the square of the pooled fit's.
  bool curve = false;
  /// So many of the unit effects, from the first on, have a flat top. The first then has no tails or skew.
  std::size_t flat = 0;
};

/// In words.
std::string describe(const Terms& terms);

struct Dimensions {
  std::size_t width = 0;   ///< Coefficients of a centre.
  std::size_t shared = 0;  ///< Shared coefficients.
  std::size_t logits = 1;  ///< Coefficients of a component's prior log odds, with their intercept.
};

/// A mixture's parameters in one vector, or a gradient in them: a record per component, with its centre, log
/// dispersion and logits, and then what all have in common. Those that the terms lack are stored, but unused.
class Parameters {
 public:
  Parameters(const Dimensions& dimensions, const Terms& terms, std::size_t components);

  [[nodiscard]] const Dimensions& dimensions() const { return dimensions_; }
  [[nodiscard]] const Terms& terms() const { return terms_; }
  [[nodiscard]] std::size_t components() const { return components_; }
  [[nodiscard]] std::size_t record_size() const { return dimensions_.width + 1 + dimensions_.logits; }
  [[nodiscard]] std::size_t common_size() const { return values.size() - shared(); }
  /// A unit's effects, and its shift.
  [[nodiscard]] std::size_t latents() const { return terms_.rank + (terms_.has_shift() ? 1 : 0); }

  /// Positions in `values`.
  [[nodiscard]] std::size_t centre(std::size_t k) const { return k * record_size(); }
  [[nodiscard]] std::size_t dispersion(std::size_t k) const { return centre(k) + dimensions_.width; }
  [[nodiscard]] std::size_t logits(std::size_t k) const { return dispersion(k) + 1; }
  [[nodiscard]] std::size_t shared() const { return centre(components_); }
  [[nodiscard]] std::size_t scalar(std::size_t which) const { return shared() + dimensions_.shared + which; }
  [[nodiscard]] std::size_t loading(std::size_t j) const { return scalar(kScalars) + j * dimensions_.width; }

  /// Unset if the terms lack it.
  [[nodiscard]] std::optional<double> value_of(Scalar which) const {
    return terms_.has(which) ? std::optional(values[scalar(which)]) : std::nullopt;
  }
  double& operator[](std::size_t position) { return values[position]; }
  const double& operator[](std::size_t position) const { return values[position]; }

  /// The listed components, which may repeat.
  [[nodiscard]] Parameters with_components(std::span<const std::size_t> listed) const;
  /// The same values under other terms. Loadings are kept as far as they fit, and new ones are zero.
  [[nodiscard]] Parameters with_terms(const Terms& terms) const;

  std::vector<double> values;

 private:
  Dimensions dimensions_;
  Terms terms_;
  std::size_t components_;
};

}  // namespace pairfuse::mixture
