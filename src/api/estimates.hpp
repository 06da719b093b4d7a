#pragma once

#include <array>
#include <string>
#include <string_view>

#include "pairfuse/result.hpp"

/// A result's estimates and flags, as every table, page and message shows them.
namespace pairfuse {

/// An undetermined estimate has no value, and a flagged one has no standard error. What is missing is NaN.
struct Estimate {
  Estimate() = default;
  Estimate(double fitted, double error, const Inference& inferred);

  double value = 0;
  double std_error = 0;
  Inference inference;
};

/// `cluster` counts among the rows of this rank.
Estimate cluster_estimate(const Selection& selected, std::size_t cluster, std::size_t term);
Estimate shared_estimate(const Selection& selected, std::size_t term);

struct FlagName {
  std::uint8_t bit;
  std::string_view name;
  std::string_view meaning;
};

inline constexpr std::array<FlagName, 6> kUnitFlags{
    {{kIsolated, "isolated", "It has no edge in the graph."},
     {kNoFiniteEstimate, "no_finite_estimate",
      "On its own rows a coefficient would be infinite, as when its outcome never varies. Its cluster's "
      "estimate "
      "stands."},
     {kUnboundedCluster, "unbounded_cluster",
      "A coefficient of its cluster runs off to infinity, and none of the others has a value."},
     {kNoValue, "no_value", "All its values are missing, so its cluster is a guess."},
     {kBackground, "background", "It lies in the sparse background between the clusters."},
     {kUninformative, "uninformative",
      "Beyond its own level, its rows say nothing about the slopes, as when its outcome never varies. Its "
      "cluster is a guess."}}};

inline constexpr std::array<FlagName, 2> kEstimateFlags{
    {{kUndetermined, "undetermined", "the data say nothing about it"},
     {kUnbounded, "unbounded", "the data push it to infinity, so its value is only where the fit stopped"}}};

/// The names of the bits that are set, with spaces between them.
std::string unit_flag_names(std::uint8_t flags);
std::string estimate_flag_names(std::uint8_t flags);

std::string_view name(ErrorKind kind);

}  // namespace pairfuse
