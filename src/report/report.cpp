#include "report/report.hpp"

#include <fmt/format.h>

#include "pairfuse/pairfuse.hpp"
#include "report/markup.hpp"
#include "report/parts.hpp"

namespace pairfuse {
namespace report {
namespace {

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8"/>
<meta name="viewport" content="width=device-width, initial-scale=1"/>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:"/>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1f2933; background: #fff; max-width: 984px;
       margin: 24px auto; padding: 0 20px; overflow-wrap: anywhere; print-color-adjust: exact; }
h1 { font-size: 28px; line-height: 1.2; margin: 8px 0 10px; }
h2 { font-size: 20px; margin: 26px 0 0; padding-top: 10px; border-top: 1px solid #d9dee4; }
h3 { font-size: 15px; margin: 0 0 4px; }
p, ul { margin: 8px 0; }
ul { list-style: none; padding: 0; }
section { display: flex; flex-wrap: wrap; gap: 0 24px; }
section > * { width: 100%; }
figure { width: 480px; max-width: 100%; margin: 12px 0 6px; break-inside: avoid; }
figure.wide { width: 100%; }
figcaption, .source { font-size: 13px; color: #52606d; margin: 0; }
svg { max-width: 100%; height: auto; font-size: 12px; }
svg path { fill: none; }
svg text { fill: #52606d; }
svg .small { font-size: 11px; pointer-events: none; }
svg .mark { fill: #1f2933; stroke: #fff; stroke-width: 3px; paint-order: stroke; }
svg .dots { stroke-linecap: round; }
.tiles { display: flex; gap: 8px; font-size: 13px; }
.tiles div { flex: 1; max-width: 488px; }
.tiles img { display: block; width: 100%; max-height: 640px; object-fit: contain; image-rendering: pixelated; }
.ramp { display: inline-block; width: 120px; height: 10px; margin: 0 6px; }
.key { white-space: nowrap; margin-right: 4px; }
.key i { display: inline-block; width: 10px; height: 10px; border-radius: 5px; margin-right: 4px; }
.alert { background: #fdecea; border-left: 5px solid #c62828; padding: 10px 14px; }
.table { overflow-x: auto; }
table { border-collapse: collapse; margin: 8px 0; font-size: 14px; font-variant-numeric: tabular-nums;
        overflow-wrap: normal; }
th, td { text-align: left; padding: 3px 22px 3px 0; border-bottom: 1px solid #e6e9ed; }
pre { background: #f3f5f7; padding: 10px 14px; margin: 8px 0; white-space: pre-wrap; box-sizing: border-box; }
code { white-space: nowrap; }
pre span { display: inline-block; }
summary { cursor: pointer; color: #0b5c8f; }
</style>
)";

std::string about_the_clusters(const Digest& digest) {
  // A chain, a grid or a map has a better picture of its units, and no use for their distances.
  const bool has_places = !digest.places.labels.empty() || !digest.rows.along_chain.empty();
  return section("clusters", "The clusters",
                 cluster_sizes(digest) +
                     (has_places ? rate_table(digest) : projection(digest) + rate_table(digest)) +
                     curves(digest) + heat_map(digest) + estimates(digest)) +
         section("evidence", "Why these clusters, and how sure they are", evidence(digest)) +
         section("separation", "How well they stand apart",
                 (has_places ? "" : pair_distances(digest)) + baseline(digest));
}

std::string page(const Digest& digest) {
  const std::string data = label(digest.facts.data, 200);
  std::string html = fmt::format(
      "{}<title>{}: {}</title>\n</head>\n<body>\n<p class=\"source\">pairfuse {} on {}, with the model "
      "<q>{}</q>{}</p>\n"
      "<header id=\"finding\">\n{}</header>\n",
      kHead, headline(digest), data, version(), data, escaped(digest.model.name),
      digest.facts.response.empty() ? "" : " for <q>" + label(digest.facts.response) + "</q>",
      finding(digest));
  html += section("series", "The series", series(digest));
  html += digest.result.grid[0] > 0 ? section("image", "The image", images(digest))
                                    : section("maps", "The map", maps(digest));
  html += is_smooth(digest.options)
              ? section("evidence", "Why this λ", evidence(digest) + shared_estimates(digest))
              : about_the_clusters(digest);
  html += section("path", "Along the path of λ",
                  path_scores(digest) + coefficient_paths(digest) + dendrogram(digest));
  html += section("convergence", "Convergence of the path", convergence(digest));
  html += section("flagged", "Flagged units", flagged_units(digest));
  html += section("time", "Time and memory", time_by_rank(digest));
  html += section("command", "To run it again", command(digest));
  return html + "</body>\n</html>\n";
}

}  // namespace
}  // namespace report

std::string report_page(const Communicator& comm, const FinishedRun& run) {
  const report::Digest digest(comm, run);
  return comm.rank() == 0 ? report::page(digest) : "";
}

}  // namespace pairfuse
