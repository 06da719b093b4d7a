#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/parts.hpp"
#include "report/plot.hpp"

namespace pairfuse::report {
namespace {

/// Short enough to stand under a leaf.
std::string brief(Global size) {
  const auto units = static_cast<double>(size);
  if (size < 1000) return std::to_string(size);
  if (size < 9950) return fmt::format("{:.2g}k", units / 1e3);
  return size < 999500 ? fmt::format("{:.0f}k", units / 1e3) : fmt::format("{:.3g}M", units / 1e6);
}

/// A bar under a leaf, divided as its units are among the clusters.
void add_members(Plot& plot, const Branch& leaf, double x, double low, double high) {
  double left = x - 0.44;
  for (std::size_t k = 0; k < leaf.members.size(); ++k) {
    const double width = 0.88 * static_cast<double>(leaf.members[k]) / static_cast<double>(leaf.size);
    if (width > 0) plot.box({left, low}, {left + width, high}, colour(k));
    left += width;
  }
}

}  // namespace

std::string dendrogram(const Digest& digest) {
  const std::vector<Branch>& branches = digest.branches;
  if (branches.empty()) return "";
  Cells sizes;
  std::vector<double> heights;
  Global in_leaves = 0;
  for (const Branch& branch : branches) {
    if (branch.sides) {
      heights.push_back(branch.height);
    } else {
      sizes.push_back(brief(branch.size));
      in_leaves += branch.size;
    }
  }
  Axis lambdas = Axis::logarithmic("λ", heights);
  const double foot = lambdas.low;
  lambdas.low /= std::pow(10, 0.06 * lambdas.decades());
  Plot plot(Axis::slots("units in the branch", sizes), lambdas, {kPageWidth, 320});

  const double last_lambda = digest.result.fits.back().lambda;
  std::vector<Spot> tops;
  double leaves = 0;
  for (const Branch& branch : branches) {
    if (!branch.sides) {
      add_members(plot, branch, leaves, lambdas.low, foot);
      tops.push_back({leaves++, branch.members.empty() ? lambdas.low : foot});
      continue;
    }
    const Spot left = tops[branch.sides->first];
    const Spot right = tops[branch.sides->second];
    if (branch.height > last_lambda) {
      plot.dashes({left, {left.x, branch.height}, {right.x, branch.height}, right}, kInk);
    } else {
      for (const std::size_t side : {branch.sides->first, branch.sides->second}) {
        const double share =
            static_cast<double>(branches[side].size) / static_cast<double>(digest.result.units);
        plot.line({tops[side], {tops[side].x, branch.height}, {(left.x + right.x) / 2, branch.height}}, kInk,
                  1 + std::round(10 * share) / 2);
      }
    }
    tops.push_back({(left.x + right.x) / 2, branch.height});
  }
  const bool has_members = !branches[0].members.empty();
  std::string caption = (has_members ? digest.clusters.legend() : "") +
                        "Branches join at the λ that fuses them, and thicken with their units";
  caption += std::ranges::max(heights) > last_lambda ? "; dashed ones never fuse on this path." : ".";
  if (has_members) caption += " The bars show the reported clusters of a branch's units.";
  if (in_leaves < digest.result.units) {
    caption += fmt::format(" Smaller branches, with {} in all, join along these and are not drawn.",
                           counted(digest.result.units - in_leaves, "unit"));
  }
  return figure("dendrogram", "The fusion tree", plot.svg("A dendrogram of the largest merges"), caption,
                true);
}

}  // namespace pairfuse::report
