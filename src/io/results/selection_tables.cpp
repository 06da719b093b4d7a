#include "io/results/selection_tables.hpp"

#include <cmath>

#include "api/estimates.hpp"
#include "parallel/ownership.hpp"
#include "report/segments.hpp"

namespace pairfuse {
namespace {

using Estimates = TableView::Cells<Estimate>;

void add_estimates(TableView& table, const Estimates& estimate) {
  table.numbers("estimate", [estimate](std::size_t row) { return estimate(row).value; });
  table.numbers("std_error", [estimate](std::size_t row) { return estimate(row).std_error; });
}

void add_inferences(TableView& table, const Estimates& estimate) {
  table.numbers("lower", [estimate](std::size_t row) { return estimate(row).inference.lower; });
  table.numbers("upper", [estimate](std::size_t row) { return estimate(row).inference.upper; });
  table.numbers("p_value", [estimate](std::size_t row) { return estimate(row).inference.p_value; });
  table.texts("flags",
              [estimate](std::size_t row) { return estimate_flag_names(estimate(row).inference.flags); });
  table.numbers("df", [estimate](std::size_t row) { return estimate(row).inference.freedom; });
}

TableView with_estimates(TableView table, const Estimates& estimate) {
  add_estimates(table, estimate);
  add_inferences(table, estimate);
  return table;
}

template <class Effect>
Estimates estimates_of(const std::vector<Effect>& effects) {
  return [&](std::size_t row) {
    return Estimate(effects[row].estimate, effects[row].std_error, effects[row].inference);
  };
}

}  // namespace

TableView clusters_table(const Communicator& comm, const RunFacts& /*facts*/, const Result& result) {
  const Selection& selected = result.selected;
  const std::size_t p = result.terms.size();
  const Global first = Ownership(comm, selected.sizes.size()).first();
  const Estimates estimate = [&, p](std::size_t row) { return cluster_estimate(selected, row / p, row % p); };
  TableView table{selected.sizes.size() * p};
  table.integers("cluster", [first, p](std::size_t row) { return first + static_cast<Global>(row / p); });
  table.integers("size", [&, p](std::size_t row) { return selected.sizes[row / p]; });
  table.texts("term", [&, p](std::size_t row) { return result.terms[row % p]; });
  add_estimates(table, estimate);
  table.texts("error_kind",
              [&, p](std::size_t row) { return std::string(name(selected.error_kinds[row / p])); });
  add_inferences(table, estimate);
  return table;
}

TableView shared_table(const Communicator& /*comm*/, const RunFacts& /*facts*/, const Result& result) {
  TableView table{.rows = result.shared_terms.size(), .is_alike = true};
  table.texts("term", [&](std::size_t term) { return result.shared_terms[term]; });
  return with_estimates(std::move(table),
                        [&](std::size_t term) { return shared_estimate(result.selected, term); });
}

TableView contrasts_table(const Communicator& /*comm*/, const RunFacts& /*facts*/, const Result& result) {
  const std::vector<Contrast>& contrasts = result.selected.contrasts;
  TableView table{.rows = contrasts.size(), .is_alike = true};
  table.integers("first", member_of(contrasts, &Contrast::first));
  table.integers("second", member_of(contrasts, &Contrast::second));
  table.texts("term", [&](std::size_t row) { return result.terms[contrasts[row].term]; });
  return with_estimates(std::move(table), estimates_of(contrasts));
}

TableView membership_table(const Communicator& /*comm*/, const RunFacts& /*facts*/, const Result& result) {
  const std::vector<MembershipEffect>& effects = result.selected.membership_effects;
  TableView table{.rows = effects.size(), .is_alike = true};
  table.integers("cluster", member_of(effects, &MembershipEffect::cluster));
  table.texts("term", member_of(effects, &MembershipEffect::term));
  return with_estimates(std::move(table), estimates_of(effects));
}

TableView candidates_table(const Communicator& /*comm*/, const RunFacts& /*facts*/, const Result& result) {
  const std::vector<ScoredModel>& candidates = result.selected.evidence.candidates;
  TableView table{.rows = candidates.size(), .is_alike = true};
  table.integers("clusters", member_of(candidates, &ScoredModel::clusters));
  table.texts("model", member_of(candidates, &ScoredModel::model));
  table.numbers("criterion", member_of(candidates, &ScoredModel::criterion));
  table.integers("chosen", member_of(candidates, &ScoredModel::chosen));
  return table;
}

TableView segments_table(const Communicator& comm, const RunFacts& facts, const Result& result) {
  const auto segments =
      std::make_shared<std::vector<NamedSegment>>(name_segments(comm, result, facts.unit_name));
  const auto unit = [&](Place NamedSegment::*place) {
    return [segments, place](std::size_t row) { return ((*segments)[row].*place).name; };
  };
  const auto time = [&](Place NamedSegment::*place) {
    return [&facts, segments, place](std::size_t row) {
      return facts.time_in_words(((*segments)[row].*place).time);
    };
  };
  TableView table{.rows = segments->size(), .is_alike = true};
  table.integers("cluster", [segments](std::size_t row) { return (*segments)[row].cluster; });
  table.texts("first", unit(&NamedSegment::first));
  table.texts("last", unit(&NamedSegment::last));
  table.texts("earliest_first", unit(&NamedSegment::earliest_first));
  table.texts("latest_first", unit(&NamedSegment::latest_first));
  table.numbers("probability", [segments](std::size_t row) { return (*segments)[row].probability; });
  if (segments->empty() || std::isnan(segments->front().first.time)) return table;
  table.texts("first_time", time(&NamedSegment::first));
  table.texts("last_time", time(&NamedSegment::last));
  table.texts("earliest_time", time(&NamedSegment::earliest_first));
  table.texts("latest_time", time(&NamedSegment::latest_first));
  return table;
}

TableView bootstrap_table(const Communicator& /*comm*/, const RunFacts& /*facts*/, const Result& result) {
  const std::optional<Bootstrap>& bootstrap = result.selected.evidence.bootstrap;
  TableView table{.rows = bootstrap ? bootstrap->stability.size() : 0, .is_alike = true};
  table.integers("cluster", [](std::size_t cluster) { return static_cast<Global>(cluster); });
  table.numbers("stability", [&](std::size_t cluster) { return bootstrap->stability[cluster]; });
  return table;
}

}  // namespace pairfuse
