#include "io/results/result_tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "api/estimates.hpp"
#include "io/results/selection_tables.hpp"
#include "parallel/route.hpp"

namespace pairfuse {
namespace {

/// Collective. The `EstimateFlag`s of each unit's cluster, term by term, or nothing if all are determined.
std::vector<std::uint8_t> estimate_flags_by_unit(const Communicator& comm, const Result& result) {
  const Selection& selected = result.selected;
  std::vector<std::uint8_t> flags(selected.inferences.size());
  std::ranges::transform(selected.inferences, flags.begin(), &Inference::flags);
  if (!comm.any(std::ranges::any_of(flags, [](std::uint8_t bits) { return (bits & kUndetermined) != 0; })))
    return {};
  return fetch_rows(comm, Ownership(comm, selected.sizes.size()), flags, selected.estimate.labels,
                    result.terms.size());
}

TableView units_table(const Communicator& comm, const RunFacts& facts, const Result& result) {
  const Selection& selected = result.selected;
  const auto flags = std::make_shared<std::vector<std::uint8_t>>(estimate_flags_by_unit(comm, result));
  const auto coefficient = [&selected, flags, p = result.terms.size()](std::size_t unit, std::size_t k) {
    const bool is_undetermined = !flags->empty() && ((*flags)[unit * p + k] & kUndetermined) != 0;
    return is_undetermined ? std::nan("") : selected.unit_coefficients[unit][k];
  };
  TableView table = unit_columns(selected.flags.size(), facts.unit_name, selected.estimate.labels,
                                 result.terms, coefficient);
  table.texts("flags", [&](std::size_t unit) { return unit_flag_names(selected.flags[unit]); });
  table.numbers("probability", [&probabilities = selected.evidence.probabilities](std::size_t unit) {
    return probabilities.empty() ? std::nan("") : probabilities[unit];
  });
  if (comm.any(!selected.unit_intercepts.empty()))
    table.numbers("intercept", [&](std::size_t unit) { return selected.unit_intercepts[unit]; });
  return table;
}

TableView path_table(const Communicator& /*comm*/, const RunFacts& /*facts*/, const Result& result) {
  const std::vector<Fit>& fits = result.fits;
  TableView table{.rows = fits.size(), .is_alike = true};
  table.numbers("lambda", member_of(fits, &Fit::lambda));
  table.numbers("objective", member_of(fits, &Fit::objective));
  table.numbers("gap", member_of(fits, &Fit::gap));
  table.texts("gap_kind", [&](std::size_t k) { return std::string(name(fits[k].gap_kind)); });
  table.integers("iterations", member_of(fits, &Fit::iterations));
  table.integers("clusters", [&](std::size_t k) { return fits[k].estimate.clusters; });
  table.texts("status", [&](std::size_t k) { return std::string(name(fits[k].status)); });
  table.numbers("bic", [&](std::size_t k) { return fits[k].bic.value_or(std::nan("")); });
  table.numbers("mbic", [&](std::size_t k) { return fits[k].mbic.value_or(std::nan("")); });
  return table;
}

TableView trace_table(const Communicator& /*comm*/, const RunFacts& /*facts*/, const Result& result) {
  const Trace& trace = result.trace;
  const std::vector<std::string> least{"lambda", "iteration", "objective", "primal_residual",
                                       "dual_residual"};
  const std::vector<std::string>& names = trace.columns.empty() ? least : trace.columns;
  TableView table{.rows = trace.values.size() / names.size(), .is_alike = true};
  for (std::size_t k = 0; k < names.size(); ++k) {
    const auto cell = [&trace, k](std::size_t row) { return trace.values[row * trace.columns.size() + k]; };
    if (names[k] == "iteration") {
      table.integers(names[k], [cell](std::size_t row) { return std::llround(cell(row)); });
    } else {
      table.numbers(names[k], cell);
    }
  }
  return table;
}

constexpr std::array<ResultTable, 10> kTables{{{"units", units_table},
                                               {"path", path_table},
                                               {"clusters", clusters_table},
                                               {"shared", shared_table},
                                               {"contrasts", contrasts_table},
                                               {"membership", membership_table},
                                               {"candidates", candidates_table},
                                               {"segments", segments_table},
                                               {"bootstrap", bootstrap_table},
                                               {"trace", trace_table}}};

}  // namespace

TableView unit_columns(std::size_t units, TableView::Cells<std::string> name,
                       const std::vector<Global>& labels, const std::vector<std::string>& terms,
                       const std::function<double(std::size_t, std::size_t)>& coefficient) {
  TableView table{.rows = units, .by_cluster = 1 + terms.size()};
  table.texts("unit", std::move(name));
  table.integers("cluster", [&](std::size_t unit) { return labels[unit]; });
  for (std::size_t k = 0; k < terms.size(); ++k) {
    const std::string& term = terms[k];
    const bool is_taken = term == "unit" || term == "cluster" || term == "flags" || term == "probability";
    table.numbers(is_taken ? term + "_estimate" : term,
                  [coefficient, k](std::size_t unit) { return coefficient(unit, k); });
  }
  return table;
}

std::span<const ResultTable> result_tables() { return kTables; }

void write_tables(const Communicator& comm, const OutputFolder& folder, const RunFacts& facts,
                  const Result& result, bool with_trace) {
  for (const auto& [name, view] : kTables) {
    const TableView table = view(comm, facts, result);
    if (name == "trace" ? with_trace : name == "path" || comm.any(table.rows > 0))
      write_csv(comm, folder.staged(fmt::format("{}.csv", name)), table);
  }
}

}  // namespace pairfuse
