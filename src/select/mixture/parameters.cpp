#include "select/mixture/parameters.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace pairfuse::mixture {

std::string describe(const Terms& terms) {
  std::vector<std::string> words;
  if (terms.effects == Effects::level) words.emplace_back("unit levels");
  if (terms.effects == Effects::root_level) words.emplace_back("unit levels of the root rate");
  if (terms.effects == Effects::diagonal)
    words.emplace_back(terms.rank == 1 ? "unit slopes" : "independent unit effects");
  if (terms.effects == Effects::factors) words.push_back(fmt::format("unit effects of rank {}", terms.rank));
  if (terms.effect_tails) words.emplace_back("outlying units");
  if (terms.effect_skew) words.emplace_back("skewed units");
  if (terms.flat == 1) words.emplace_back("evenly spread units");
  if (terms.flat > 1) words.push_back(fmt::format("evenly spread units in {} directions", terms.flat));
  if (terms.curve) words.emplace_back("a common curve");
  if (terms.overdispersion)
    words.emplace_back(terms.dispersion_per_group ? "overdispersion per group" : "overdispersion");
  if (terms.dispersion_per_group && !terms.overdispersion) words.emplace_back("variance per group");
  if (terms.scale_per_unit) words.emplace_back("variance per unit");
  if (terms.variance_trend) words.emplace_back("variance along the covariates");
  if (terms.heavy_tails) words.emplace_back("heavy tails");
  if (terms.skew) words.emplace_back("skew");
  if (terms.extra_zeros) words.emplace_back("extra zeros");
  if (terms.serial) words.emplace_back("serial correlation");
  return words.empty() ? "plain" : fmt::format("{}", fmt::join(words, " + "));
}

Parameters::Parameters(const Dimensions& dimensions, const Terms& terms, std::size_t components)
    : dimensions_(dimensions), terms_(terms), components_(components) {
  values.resize(loading(terms.rank));
}

Parameters Parameters::with_components(std::span<const std::size_t> listed) const {
  Parameters other(dimensions_, terms_, listed.size());
  for (std::size_t k = 0; k < listed.size(); ++k)
    std::copy_n(&values[centre(listed[k])], record_size(), &other[centre(k)]);
  std::copy_n(&values[shared()], common_size(), &other[other.shared()]);
  if (listed.size() == 1) other.terms_.dispersion_per_group = false;
  return other;
}

Parameters Parameters::with_terms(const Terms& terms) const {
  Parameters other(dimensions_, terms, components_);
  std::copy_n(values.begin(), std::min(values.size(), other.values.size()), other.values.begin());
  return other;
}

}  // namespace pairfuse::mixture
