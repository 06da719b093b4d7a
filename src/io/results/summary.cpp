#include "io/results/summary.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "api/estimates.hpp"
#include "pairfuse/error.hpp"
#include "pairfuse/fit.hpp"
#include "parallel/memory.hpp"

namespace pairfuse {
namespace {

using Json = nlohmann::ordered_json;

Json or_null(std::optional<double> value) { return value ? Json(*value) : Json(); }

// A path on the command line need not be UTF-8.
std::string dumped(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json as_json(const std::string* value) { return value->empty() ? Json() : Json(*value); }

Json as_json(ColumnAmount value) { return *value.amount ? Json(value_text(value)) : Json(); }

template <class T>
Json as_json(const T* value) {
  return *value;
}

template <class T>
Json as_json(const std::optional<T>* value) {
  return *value ? Json(**value) : Json();
}

Json fit_entry(const Fit& fit) {
  return {
      {"lambda", fit.lambda},           {"objective", fit.objective},   {"gap", fit.gap},
      {"gap_kind", name(fit.gap_kind)}, {"iterations", fit.iterations}, {"clusters", fit.estimate.clusters},
      {"status", name(fit.status)},     {"bic", or_null(fit.bic)},      {"mbic", or_null(fit.mbic)},
      {"seconds", fit.seconds}};
}

Json selected_entry(const Result& result) {
  const Selection& selected = result.selected;
  const Evidence& evidence = selected.evidence;
  const auto chosen = std::ranges::find(evidence.candidates, true, &ScoredModel::chosen);
  Json shared = Json::object();
  for (std::size_t j = 0; j < result.shared_terms.size(); ++j) {
    const Estimate term = shared_estimate(selected, j);
    shared[result.shared_terms[j]] = {{"estimate", term.value},
                                      {"std_error", term.std_error},
                                      {"lower", term.inference.lower},
                                      {"upper", term.inference.upper},
                                      {"p_value", term.inference.p_value},
                                      {"undetermined", (term.inference.flags & kUndetermined) != 0},
                                      {"unbounded", (term.inference.flags & kUnbounded) != 0},
                                      {"df", term.inference.freedom}};
  }
  return {{"lambda", selected.fit ? Json(result.fits[*selected.fit].lambda) : Json()},
          {"clusters", selected.estimate.clusters},
          {"bic", or_null(selected.bic)},
          {"silhouette", or_null(selected.silhouettes.rousseeuw)},
          {"paper_silhouette", or_null(selected.silhouettes.paper)},
          {"rand_index", result.agreement ? Json(result.agreement->rand_index) : Json()},
          {"adjusted_rand_index", result.agreement ? Json(result.agreement->adjusted_rand_index) : Json()},
          {"correlation", or_null(selected.correlation)},
          {"shared", shared},
          {"criterion", evidence.criterion.empty() ? Json() : Json(evidence.criterion)},
          {"model", chosen == evidence.candidates.end() ? Json() : Json(chosen->model)},
          {"continuum", evidence.has_continuum},
          {"bootstrap", evidence.bootstrap ? Json{{"clusters", evidence.bootstrap->clusters},
                                                  {"stability", evidence.bootstrap->stability}}
                                           : Json()}};
}

Json compared_entry(const Compared& row) {
  return {{"name", row.name},
          {"clusters", row.clusters},
          {"bic", or_null(row.bic)},
          {"silhouette", or_null(row.silhouettes.rousseeuw)},
          {"paper_silhouette", or_null(row.silhouettes.paper)}};
}

Json phases_entry(const PhaseSeconds& seconds) {
  Json entry = Json::object();
  for (std::size_t k = 0; k < kPhases.size(); ++k) entry[std::string(kPhases[k])] = seconds[k];
  return entry;
}

/// Collective. A list by rank for each phase.
Json communication_entry(const Communicator& comm, const Result& result, const RunFacts& facts) {
  Json phases = phases_entry(communication_seconds(result, facts));
  for (Json& phase : phases) phase = comm.gather_all(std::vector{phase.get<double>()});
  return phases;
}

}  // namespace

std::string json_text(const std::string& text) { return dumped(text, -1); }

std::string value_json(const OptionValue& value) {
  return dumped(std::visit([](auto place) { return as_json(place); }, value), -1);
}

StoredSummary read_summary(const std::string& path, const std::string& text) {
  const auto number = [](const Json& value) { return value.is_null() ? std::nan("") : value.get<double>(); };
  try {
    const Json summary = Json::parse(text);
    const Json& selected = summary.at("selected");
    StoredSummary stored;
    for (const Json& note : summary.at("notes")) stored.words += note.get<std::string>() + "\n";
    stored.words +=
        fmt::format("{} unit(s) in {} cluster(s). Status: {}.\n", summary.at("units").get<Global>(),
                    selected.at("clusters").get<Global>(), summary.at("status").get<std::string>());
    for (const auto& term : selected.at("shared").items()) {
      stored.result.shared_terms.push_back(term.key());
      stored.result.selected.estimate.shared.push_back(number(term.value().at("estimate")));
      stored.result.selected.shared_std_errors.push_back(number(term.value().at("std_error")));
    }
    return stored;
  } catch (const Json::exception&) {
    throw InputError(fmt::format("{}: the file is damaged", path));
  }
}

std::string summary_text(const Communicator& comm, const Result& result, const RunFacts& facts) {
  Json summary{{"version", version()},
               {"status", name(result.status)},
               {"units", result.units},
               {"edges", result.edges},
               {"components", result.components},
               {"ranks", comm.size()},
               {"cut_edges", result.cut_edges},
               {"imbalance", result.imbalance},
               {"partitioner", result.partitioner},
               {"knn_recall", or_null(result.knn_recall)},
               {"resumed_fits", result.resumed_fits ? Json(*result.resumed_fits) : Json()},
               {"terms", result.terms},
               {"reference", result.reference.empty() ? Json() : Json(result.reference)},
               {"concavity", or_null(result.concavity)},
               {"path_correlation", or_null(result.path_correlation)},
               {"unpenalised_objective", result.unpenalised_objective},
               {"fits", Json::array()},
               {"selected", selected_entry(result)},
               {"baseline", result.comparison.empty() ? Json() : compared_entry(result.comparison.back())},
               {"comparison", Json::array()},
               {"seconds", phases_entry(phase_seconds(result.seconds, facts))},
               {"communication_seconds", communication_entry(comm, result, facts)},
               {"peak_rss_bytes", comm.gather_all(std::vector{peak_resident_bytes()})},
               {"halo_bytes", comm.gather_all(std::vector{result.halo_bytes})},
               {"halo_messages", comm.gather_all(std::vector{result.halo_messages})},
               {"notes", facts.notes},
               {"options", Json::object()}};
  for (const auto& [name, value] : result.selected.loss_parameters) summary["selected"][name] = value;
  for (const auto& [name, value] : result.path_parameters) summary["path_" + name] = value;
  for (const std::string& note : result.notes) summary["notes"].push_back(note);
  for (const Fit& fit : result.fits) summary["fits"].push_back(fit_entry(fit));
  for (const Compared& row : result.comparison) summary["comparison"].push_back(compared_entry(row));
  for (const auto& [option, value] : facts.options) summary["options"][option] = Json::parse(value);
  return dumped(summary, 2) + "\n";
}

}  // namespace pairfuse
