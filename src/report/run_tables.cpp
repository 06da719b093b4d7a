#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "api/estimates.hpp"
#include "report/collect.hpp"
#include "report/parts.hpp"
#include "report/plot.hpp"

namespace pairfuse::report {
namespace {

std::string or_dash(std::optional<double> value, double grain) {
  return rounded(std::round(value.value_or(std::nan("")) / grain) * grain);
}

double total(const RankUse& use) { return std::reduce(use.seconds.begin(), use.seconds.end()); }

}  // namespace

std::string baseline(const Digest& digest) {
  const Result& result = digest.result;
  const Selection& selected = result.selected;
  // Regions that lie apart may well be alike, so a silhouette says nothing about them.
  if (result.comparison.empty() && (result.is_users_graph || digest.clusters.count == 1)) return "";
  const std::vector<Compared> alone{{"reported", digest.clusters.count, selected.bic, selected.silhouettes}};
  std::vector<Cells> rows{{"Partition", "Clusters", "BIC", "Silhouette", "Yen's silhouette"}};
  for (const Compared& row : result.comparison.empty() ? alone : result.comparison) {
    rows.push_back({escaped(row.name), grouped(row.clusters), or_dash(row.bic, 0.1),
                    or_dash(row.silhouettes.rousseeuw, 0.001), or_dash(row.silhouettes.paper, 0.001)});
  }
  return figure(
      "scores", result.comparison.empty() ? "Scores" : "Against the baseline", table(rows),
      fmt::format("This BIC takes the labels as known and the rows as independent; lower is better. A "
                  "silhouette is near 1 if clusters lie far apart, and near 0 "
                  "if they overlap. {}",
                  result.comparison.empty()
                      ? digest.option_code("--baseline kmle") + " adds k-means for comparison."
                      : "The reported clusters are <q>fusion</q>; <q>kmle</q> is k-means on the units' "
                        "own estimates."));
}

std::string flagged_units(const Digest& digest) {
  const Flagged& flagged = digest.flagged;
  if (flagged.units == 0) return "";
  std::vector<Cells> kinds{{"Flag", "Units", "Meaning"}};
  for (std::size_t k = 0; k < kUnitFlags.size(); ++k) {
    if (flagged.counts[k] > 0)
      kinds.push_back(
          {std::string(kUnitFlags[k].name), grouped(flagged.counts[k]), std::string(kUnitFlags[k].meaning)});
  }
  std::vector<Cells> units{{"Unit", "Cluster", "Flags"}};
  for (std::size_t k = 0; k < flagged.names.size(); ++k)
    units.push_back({label(flagged.names[k], 80), digest.facts.wording.cluster(flagged.clusters[k]),
                     unit_flag_names(flagged.flags[k])});
  return table(kinds) +
         folded_away(std::ssize(flagged.names) == flagged.units
                         ? "The flagged units"
                         : fmt::format("The first {} of {}; {} has all", flagged.names.size(),
                                       grouped(flagged.units), digest.facts.wording.table("units")),
                     table(units));
}

std::string time_by_rank(const Digest& digest) {
  constexpr std::size_t kMostRanks = 32;
  const std::vector<std::size_t> shown = spaced(digest.ranks.size(), kMostRanks);
  Cells names;
  for (const std::size_t rank : shown) names.push_back(std::to_string(rank));
  const double longest = total(*std::ranges::max_element(digest.ranks, {}, total));
  Plot plot(Axis::from_zero("seconds", longest, false), Axis::slots("rank", names).reversed(),
            {kPageWidth, 66 + 18 * static_cast<double>(shown.size())});
  std::vector<Cells> rows{{"Rank"}};
  std::string keys;
  for (std::size_t phase = 0; phase < kPhases.size(); ++phase) {
    rows[0].emplace_back(kPhases[phase]);
    keys += swatch(colour(phase), kPhases[phase]) + " ";
  }
  rows[0].insert(rows[0].end(), {"Of all, in messages", "Peak memory, MB", "Sent per sweep, kB"});
  for (std::size_t k = 0; k < shown.size(); ++k) {
    const RankUse& use = digest.ranks[shown[k]];
    const auto y = static_cast<double>(k);
    Cells& row = rows.emplace_back(Cells{names[k]});
    double start = 0;
    for (std::size_t phase = 0; phase < kPhases.size(); ++phase) {
      plot.box({start, y - 0.35}, {start + use.seconds[phase], y + 0.35}, colour(phase), kPhases[phase]);
      start += use.seconds[phase];
      row.push_back(fmt::format("{:.3f} s", use.seconds[phase]));
    }
    row.push_back(fmt::format("{:.3f} s", std::reduce(use.communication.begin(), use.communication.end())));
    row.push_back(rounded(static_cast<double>(use.peak_bytes) / 1e6));
    row.push_back(rounded(static_cast<double>(use.halo_bytes) / 1e3));
  }
  const std::string_view resumed =
      digest.result.resumed_fits ? " The run was resumed, and its earlier parts are not counted." : "";
  return figure(
             "phases", fmt::format("{} s on {}", rounded(longest), counted(std::ssize(digest.ranks), "rank")),
             plot.svg("Seconds by phase and rank"),
             fmt::format(
                 "{}<br/>Wall-clock time up to this page, with waiting for other ranks.{}{}", keys, resumed,
                 shown.size() < digest.ranks.size() ? fmt::format(" {} ranks are shown.", shown.size()) : ""),
             true) +
         folded_away("Time and memory as a table", table(rows));
}

std::string command(const Digest& digest) {
  if (digest.facts.command.empty()) return "";
  std::string line = digest.is_mpi && digest.ranks.size() > 1
                         ? fmt::format("mpirun -n {} pairfuse fit", digest.ranks.size())
                         : "pairfuse fit";
  // A span keeps a word from being broken at its dashes.
  for (const std::string& word : digest.facts.command) line += fmt::format(" <span>{}</span>", escaped(word));
  const std::string html =
      fmt::format("<pre>{}</pre>\n", line) +
      paragraph("Run it in the same folder, with another <code>--out</code> or with <code>--force</code>.");
  std::vector<Cells> rows{{"Option", "Value"}};
  for (const auto& [option, value] : digest.facts.options) {
    if (value != "null" && value != "\"\"" && value != "[]")
      rows.push_back({escaped(option), label(value, 1000)});
  }
  return html + folded_away("All settings, with defaults and those from a configuration file", table(rows));
}

}  // namespace pairfuse::report
