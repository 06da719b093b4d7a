#include "report/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/names.hpp"
#include "model/users_loss.hpp"
#include "report/collect.hpp"
#include "report/markup.hpp"

namespace pairfuse::report {
namespace {

std::optional<Certainty> find_certainty(const Communicator& comm, const Result& result) {
  const std::vector<double>& probabilities = result.selected.evidence.probabilities;
  if (result.selected.estimate.clusters == 1 || !comm.any(!probabilities.empty())) return std::nullopt;
  Certainty certainty;
  constexpr auto kBins = static_cast<double>(certainty.histogram.size());
  for (const double probability : probabilities) {
    certainty.mean += probability / static_cast<double>(result.units);
    certainty.doubtful += probability < Certainty::kDoubtful ? 1 : 0;
    ++certainty.histogram[static_cast<std::size_t>(std::fmax(std::fmin(probability * kBins, kBins - 1), 0))];
  }
  certainty.mean = comm.sum(certainty.mean);
  certainty.doubtful = comm.count(certainty.doubtful);
  comm.sum(certainty.histogram);
  return certainty;
}

Flagged find_flagged(const Communicator& comm, const Selection& selected, const UnitName& name_of) {
  constexpr std::size_t kMostListed = 50;
  const Ownership units(comm, selected.flags.size());
  Flagged flagged;
  std::vector<Global> first;
  for (std::size_t unit = 0; unit < selected.flags.size(); ++unit) {
    if (selected.flags[unit] == 0) continue;
    ++flagged.units;
    for (std::size_t k = 0; k < kUnitFlags.size(); ++k)
      flagged.counts[k] += (selected.flags[unit] & kUnitFlags[k].bit) != 0 ? 1 : 0;
    if (first.size() < kMostListed) first.push_back(units.global(unit));
  }
  comm.sum(flagged.counts);
  flagged.units = comm.count(flagged.units);
  first = comm.gather_all(first);
  first.resize(std::min(first.size(), kMostListed));
  flagged.names = look_up(comm, units, first, name_of);
  flagged.clusters = collect(comm, selected.estimate.labels, first);
  flagged.flags = collect(comm, selected.flags, first);
  return flagged;
}

std::string origin(const FinishedRun& run) {
  const Selection& selected = run.result.selected;
  const Evidence& evidence = selected.evidence;
  if (selected.is_given) return "The groups were given, and only refitted.";
  const std::string lambda = selected.fit ? rounded(run.result.fits[*selected.fit].lambda) : "";
  if (is_smooth(run.options))
    return fmt::format(
        "The estimate is the penalised fit at λ = {}, which has the least estimated prediction error.",
        lambda);
  std::string text = run.options.clusters ? "The number of clusters was given." : "";
  const auto add = [&](const std::string& sentence) { text += (text.empty() ? "" : " ") + sentence; };
  if (const auto chosen = std::ranges::find(evidence.candidates, true, &ScoredModel::chosen);
      chosen != evidence.candidates.end()) {
    add(run.options.clusters
            ? fmt::format("The model is “{}”.", chosen->model)
            : fmt::format("The {} chose among {}; the chosen model is “{}”.", evidence.criterion,
                          counted(std::ssize(evidence.candidates), "candidate"), chosen->model));
  }
  if (selected.fit) add(fmt::format("The clusters come from the fit at λ = {}.", lambda));
  return text;
}

std::string_view why_one_cluster(const Evidence& evidence) {
  if (!evidence.segments.empty()) return "No break was found.";
  if (!evidence.has_continuum) return "No distinct groups were found.";
  if (evidence.model.kind != "regions") return "The units differ, but not in groups.";
  return "The units differ, but no border stands out. To divide the map all the same, give --clusters; to "
         "map the "
         "values, give --select smooth.";
}

/// The other numbers of clusters that a BIC can hardly tell from the chosen one.
std::string close_calls(const Evidence& evidence) {
  // Odds of 20 to 1, the usual mark of strong evidence.
  constexpr double kStrongDifference = 6;
  const std::vector<ScoredModel> best = best_by_clusters(evidence);
  const auto chosen = std::ranges::find(best, true, &ScoredModel::chosen);
  if (chosen == best.end() || !evidence.criterion.ends_with("BIC")) return "";
  std::vector<std::string> counts;
  for (const ScoredModel& other : best) {
    if (!other.chosen && other.criterion < chosen->criterion + kStrongDifference)
      counts.push_back(grouped(other.clusters));
  }
  constexpr std::size_t kMostListed = 4;
  if (counts.size() > kMostListed) counts = {counts.front() + " to " + counts.back()};
  return counts.empty() ? ""
                        : fmt::format(
                              "The number of clusters is in doubt: with {}, the {} is within {:g} of the "
                              "chosen model's.",
                              listed(counts, "or"), evidence.criterion, kStrongDifference);
}

std::string bootstrap_in_words(const Bootstrap& bootstrap, Global reported) {
  std::map<Global, Global> times;
  for (const Global count : bootstrap.clusters) ++times[count];
  std::vector<std::string> others;
  for (const auto& [count, how_often] : times) {
    if (count != reported) others.push_back(fmt::format("{} in {}", count, how_often));
  }
  return fmt::format("The search found {} in {} of {}{}{}.", counted(reported, "cluster"), times[reported],
                     counted(std::ssize(bootstrap.clusters), "bootstrap resample"),
                     others.empty() ? "" : "; otherwise ", listed(others));
}

/// Names the first few estimates with one of `kEstimateFlags`.
std::string flagged_estimates(const Verdict& verdict, std::size_t kind) {
  constexpr std::size_t kMostNamed = 3;
  const Result& result = verdict.result;
  const FlagName& flag = kEstimateFlags[kind];
  Global count = verdict.clusters.flagged[kind];
  std::vector<std::string> named;
  for (std::size_t term = 0; term < result.shared_terms.size(); ++term) {
    if ((shared_estimate(result.selected, term).inference.flags & flag.bit) == 0) continue;
    ++count;
    named.push_back("the shared " + in_quotes(result.shared_terms[term]));
  }
  for (std::size_t cluster = 0; cluster < verdict.clusters.shown(); ++cluster) {
    for (std::size_t term = 0; term < result.terms.size() && named.size() < kMostNamed; ++term) {
      if ((verdict.clusters.estimate(cluster, term).inference.flags & flag.bit) != 0)
        named.push_back(
            fmt::format("{} in cluster {}", in_quotes(result.terms[term]), verdict.clusters.name(cluster)));
    }
  }
  if (count == 0) return "";
  named.resize(std::min(named.size(), kMostNamed));
  if (!named.empty() && count > std::ssize(named))
    named.push_back(grouped(count - std::ssize(named)) + " more");
  return fmt::format("{} {} {} ({}){}{}.", counted(count, "estimate"), count == 1 ? "is" : "are", flag.name,
                     flag.meaning, named.empty() ? "" : ": ", listed(named));
}

}  // namespace

Verdict::Verdict(const Communicator& comm, const FinishedRun& run)
    : FinishedRun(run),
      model(choose_model(options)),
      clusters(comm, result.selected, result.terms.size(), facts.wording),
      certainty(find_certainty(comm, result)),
      flagged(find_flagged(comm, result.selected, facts.unit_name)),
      segments(name_segments(comm, result, facts.unit_name)) {}

std::vector<std::string> Verdict::reasons() const {
  const Evidence& evidence = result.selected.evidence;
  const bool was_sought =
      !result.selected.is_given && !options.clusters && !is_smooth(options) && options.select != "none";
  std::vector<std::string> sentences;
  const bool is_series = !segments.empty();
  if (clusters.count == 1 && was_sought)
    sentences.push_back(facts.wording.respelt(why_one_cluster(evidence)));
  if (std::string text = origin(*this); !text.empty()) sentences.push_back(std::move(text));
  if (evidence.has_continuum && is_series) {
    sentences.emplace_back(
        "The model also allows for variation beyond independent noise, such as a correlation of neighbours.");
  } else if (evidence.has_continuum && clusters.count > 1) {
    sentences.emplace_back("Units also differ by degrees within their clusters.");
  }
  if (certainty) {
    sentences.push_back(fmt::format(
        "Under that model, a unit's probability of its cluster is {} on average, and {} {} for {}.",
        probability_in_words(certainty->mean), certainty->doubtful == 0 ? "at least" : "below",
        percent(Certainty::kDoubtful),
        certainty->doubtful == 0 ? "every unit" : counted(certainty->doubtful, "unit")));
  }
  if (std::string text = was_sought ? close_calls(evidence) : ""; !text.empty())
    sentences.push_back(std::move(text));
  if (evidence.bootstrap) sentences.push_back(bootstrap_in_words(*evidence.bootstrap, clusters.count));
  return sentences;
}

std::string Verdict::scale() const {
  if (!result.reference.empty()) return "log-odds against " + in_quotes(result.reference);
  if (model.has_status) return "log hazard ratios";
  if (model.has_trials) return "log-odds";
  return model.has_log_link ? "logarithms of rates and of their ratios" : "";
}

std::string Verdict::option_code(std::string_view words) const {
  std::string code = facts.wording.respelt(words);
  std::erase(code, '`');
  return fmt::format("<code>{}</code>", escaped(code));
}

std::vector<std::string> Verdict::cautions() const {
  std::vector<std::string> sentences = result.notes;
  std::vector<std::string> kinds;
  for (std::size_t k = 0; k < kUnitFlags.size(); ++k) {
    // A unit's own rows need not determine anything, and a cluster's estimates are named below.
    const bool is_routine = kUnitFlags[k].bit == kNoFiniteEstimate || kUnitFlags[k].bit == kUnboundedCluster;
    if (!is_routine && flagged.counts[k] > 0)
      kinds.push_back(fmt::format("{} as {}", counted(flagged.counts[k], "unit"), kUnitFlags[k].name));
  }
  if (!kinds.empty())
    sentences.push_back(fmt::format("Flagged in {}: {}.", facts.wording.table("units"), listed(kinds)));
  for (std::size_t k = 0; k < kEstimateFlags.size(); ++k) {
    // A category that a cluster lacks has a share of 0, which is routine.
    if (kEstimateFlags[k].bit == kUnbounded && !result.reference.empty()) continue;
    if (std::string text = flagged_estimates(*this, k); !text.empty()) sentences.push_back(std::move(text));
  }
  return sentences;
}

}  // namespace pairfuse::report
