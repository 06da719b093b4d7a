#include "session/closing_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "base/buckets.hpp"
#include "base/names.hpp"
#include "report/verdict.hpp"

namespace pairfuse {
namespace {

using report::TextTable;
using report::Verdict;

/// Of sizes, and of a table's rows.
constexpr std::size_t kMostShown = 8;
constexpr std::size_t kMostEstimates = 20;

/// Without commas in the number, for scripts that read it.
std::string counted(Global count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// In columns. `file` has all `rows`, of which the table may show the first.
std::string aligned(TextTable table, std::size_t rows = 0, std::string_view file = {}) {
  if (table.empty()) return "";
  std::vector<std::size_t> widths(table[0].size());
  for (std::vector<std::string>& row : table) {
    for (std::size_t k = 0; k < row.size(); ++k) {
      // A user's control characters must not reach the terminal.
      if (std::ranges::any_of(row[k], [](unsigned char letter) { return std::iscntrl(letter) != 0; }))
        row[k] = in_quotes(row[k]);
      const auto starts_character = [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; };
      widths[k] = std::max<std::size_t>(widths[k], std::ranges::count_if(row[k], starts_character));
    }
  }
  std::string text;
  for (const std::vector<std::string>& row : table) {
    for (std::size_t k = 0; k < row.size(); ++k)
      text += fmt::format("  {:{}}", row[k], std::max<std::size_t>(widths[k], 1));
    text.erase(text.find_last_not_of(' ') + 1).append("\n");
  }
  if (rows >= table.size()) text += fmt::format("  and {} more in {}\n", rows + 1 - table.size(), file);
  return text + "\n";
}

std::string as_lines(const std::vector<std::string>& sentences) {
  return sentences.empty() ? "" : fmt::format("{}\n", fmt::join(sentences, "\n"));
}

std::string about_the_run(const FinishedRun& run, Global rows, int ranks) {
  const Result& result = run.result;
  std::string text =
      fmt::format("Read {} from {}: {} with {} each.\n", counted(rows, "row"), run.facts.data,
                  counted(result.units, "unit"), counted(std::ssize(result.terms), "coefficient"));
  text += as_lines(run.facts.notes);
  if (result.resumed_fits)
    text +=
        fmt::format("Resumed from a checkpoint with {} finished.\n", counted(*result.resumed_fits, "fit"));
  if (!result.fits.empty()) {
    text +=
        fmt::format("The graph has {} and {}. On the path of λ, {} of {} converged, in {:.2f} s on {}.\n",
                    counted(result.edges, "edge"), counted(result.components, "component"),
                    std::ranges::count(result.fits, Status::converged, &Fit::status),
                    counted(std::ssize(result.fits), "fit"), result.seconds.solve, counted(ranks, "rank"));
  }
  if (ranks > 1 && result.edges > 0) {
    text += fmt::format(
        "{:.1f}% of the edges run between ranks, and the busiest rank has {:.2f} times the mean work.\n",
        100.0 * static_cast<double>(result.cut_edges) / static_cast<double>(result.edges), result.imbalance);
  }
  return text;
}

/// The positions of the largest clusters, in the order of their numbers.
std::vector<std::size_t> largest_in_order(const report::Clusters& clusters) {
  std::vector<std::size_t> positions(std::min(clusters.shown(), kMostShown));
  std::iota(positions.begin(), positions.end(), 0);
  std::ranges::sort(positions, {}, [&](std::size_t position) { return clusters.numbers[position]; });
  return positions;
}

std::string what_was_found(const Verdict& verdict) {
  if (is_smooth(verdict.options)) return "";
  const Selection& selected = verdict.result.selected;
  const std::vector<Global> sizes = take_rows(verdict.clusters.sizes, largest_in_order(verdict.clusters));
  std::string text = fmt::format("{} {}", selected.is_given ? "Refitted" : "Found",
                                 counted(selected.estimate.clusters, "cluster"));
  if (sizes.size() > 1)
    text +=
        fmt::format(", {}of {} units", selected.estimate.clusters > std::ssize(sizes) ? "the largest " : "",
                    fmt::join(sizes, ", "));
  // Beside the criterion that decided, a second one would confuse.
  if (selected.bic && selected.evidence.candidates.empty())
    text += fmt::format(" (BIC {:.1f})", *selected.bic);
  for (const auto& [name, value] : selected.loss_parameters)
    text += fmt::format(".\nThe {} is {:.4g}", name, value);
  return text + ".\n";
}

std::string cluster_estimates(const Verdict& verdict) {
  // As many as fit in a terminal's line.
  constexpr std::size_t kMostWithIntervals = 3;
  constexpr std::size_t kMostTerms = 6;
  if (is_smooth(verdict.options) || (verdict.options.select == "none" && !verdict.result.selected.is_given))
    return "";
  const std::size_t all_terms = verdict.result.terms.size();
  std::vector<std::size_t> terms(std::min(all_terms, kMostTerms));
  std::iota(terms.begin(), terms.end(), 0);
  const bool with_intervals = all_terms <= kMostWithIntervals;
  TextTable table = verdict.estimate_table(largest_in_order(verdict.clusters), terms, with_intervals);
  if (table.empty()) return "";
  // In the table of candidates, a row that begins with a number has that many clusters.
  table[0][0].clear();
  for (std::size_t row = 1; row < table.size(); ++row) table[row][0].insert(0, "Cluster ");
  const std::string scale = verdict.scale();
  const std::string file = verdict.facts.wording.table("clusters");
  return fmt::format("  Estimates{}{}{}:\n", scale.empty() ? "" : ", as " + scale,
                     with_intervals ? ", with 95% intervals" : "",
                     terms.size() < all_terms ? fmt::format(" ({} has all {} terms)", file, all_terms) : "") +
         aligned(table, verdict.clusters.count, file);
}

std::string tables(const Verdict& verdict) {
  const Result& result = verdict.result;
  const Wording& wording = verdict.facts.wording;
  const std::string text =
      aligned(verdict.candidate_table(kMostShown)) +
      aligned(verdict.break_table(kMostEstimates), std::max<std::size_t>(verdict.segments.size(), 1) - 1,
              wording.table("segments")) +
      cluster_estimates(verdict) +
      aligned(verdict.stability_table(kMostShown), verdict.clusters.count, wording.table("bootstrap")) +
      aligned(verdict.shared_table(kMostEstimates), result.shared_terms.size(), wording.table("shared")) +
      aligned(verdict.membership_table(kMostEstimates), result.selected.membership_effects.size(),
              wording.table("membership"));
  return text.empty() ? "" : "\n" + text;
}

std::string comparisons(const Result& result) {
  std::string text = result.comparison.empty()
                         ? ""
                         : "  Refitted without the penalty, and scored with their labels taken as known:\n";
  for (const Compared& row : result.comparison) {
    text += fmt::format(
        "  {:9}{:>14}, {}{}\n", row.name, counted(row.clusters, "cluster"),
        row.bic ? fmt::format("BIC {:.1f}", *row.bic) : "no BIC",
        row.silhouettes.paper ? fmt::format(", Yen's silhouette {:.3f}", *row.silhouettes.paper) : "");
  }
  if (result.agreement) {
    text += fmt::format("Against the truth: Rand index {:.3f}, adjusted {:.3f}.\n",
                        result.agreement->rand_index, result.agreement->adjusted_rand_index);
  }
  return text;
}

std::string_view why_unconverged(Status status) {
  if (status == Status::time_limit) return "--max-seconds came first";
  if (status == Status::no_progress) return "the gap stopped falling above the tolerance";
  if (status == Status::numerical_failure) return "the objective or its derivatives were not finite";
  return "the limit on iterations came first";
}

}  // namespace

bool ran_out_of_time(const Result& result) {
  return std::ranges::count(result.fits, Status::time_limit, &Fit::status) > 0;
}

std::string closing_text(const Communicator& comm, const FinishedRun& run, Global rows,
                         const std::string& folder) {
  const Verdict verdict(comm, run);
  const Result& result = run.result;
  std::string text = about_the_run(run, rows, comm.size()) + what_was_found(verdict) +
                     as_lines(verdict.reasons()) + tables(verdict) + comparisons(result) +
                     as_lines(verdict.cautions());
  if (result.status != Status::converged)
    text += fmt::format("NOT CONVERGED: {}; the results are marked.\n",
                        run.facts.wording.respelt(why_unconverged(result.status)));
  if (folder.empty()) return text;
  if (ran_out_of_time(result)) text += "A checkpoint is kept: give --resume to go on.\n";
  return text + fmt::format("The results are in {}; {}units.csv has each unit's {}.\n", folder,
                            run.options.select == "none" ? "" : "open report.html first; ",
                            is_smooth(run.options) ? "estimate" : "cluster");
}

}  // namespace pairfuse
