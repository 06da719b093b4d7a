#include "io/result_tables.hpp"

#include <array>
#include <cmath>

#include "io/csv_writer.hpp"

namespace pairfuse {

std::string flag_names(std::uint8_t flags) {
  constexpr std::array<std::pair<UnitFlag, std::string_view>, 3> kNames{
      {{kIsolated, "isolated"},
       {kNoFiniteEstimate, "no_finite_estimate"},
       {kUnboundedCluster, "unbounded_cluster"}}};
  std::string names;
  for (const auto& [flag, name] : kNames) {
    if ((flags & flag) != 0) names.append(names.empty() ? "" : " ").append(name);
  }
  return names;
}

namespace {

CsvWriter units_table(const Communicator& comm, const UnitNames& names, const Result& result) {
  std::vector<std::string> header{"unit", "cluster"};
  for (const std::string& term : result.terms)
    header.push_back(term == "unit" || term == "cluster" || term == "flags" ? term + "_estimate" : term);
  header.emplace_back("flags");
  CsvWriter table(comm, header);
  const Selection& selected = result.selected;
  // Formatting numbers is the main cost, and the units of a cluster have the same ones.
  struct Written {
    Global cluster = -1;
    CsvWriter cells;
  };
  std::vector<Written> recent(std::min<std::size_t>(selected.estimate.clusters, 1 << 14));
  for (std::size_t unit = 0; unit < selected.flags.size(); ++unit) {
    const Global cluster = selected.estimate.labels[unit];
    Written& written = recent[cluster % recent.size()];
    if (written.cluster != cluster) {
      written = {cluster, {}};
      written.cells << cluster;
      for (std::size_t k = 0; k < result.terms.size(); ++k)
        written.cells << selected.unit_coefficients[unit][k];
    }
    (table << names.name(unit))
        .cells(written.cells.text())
        .cells(flag_names(selected.flags[unit]))
        .end_line();
  }
  return table;
}

CsvWriter clusters_table(const Communicator& comm, const Result& result) {
  CsvWriter table(comm, {"cluster", "size", "term", "estimate", "std_error", "error_kind"});
  const Selection& selected = result.selected;
  const Ownership clusters(comm, selected.sizes.size());
  for (std::size_t cluster = 0; cluster < selected.sizes.size(); ++cluster) {
    for (std::size_t k = 0; k < result.terms.size(); ++k) {
      table << clusters.global(cluster) << selected.sizes[cluster] << result.terms[k]
            << selected.estimate.coefficients[cluster][k] << selected.std_errors[cluster][k]
            << (selected.error_kinds[cluster] == ErrorKind::sandwich ? "sandwich" : "model");
      table.end_line();
    }
  }
  return table;
}

CsvWriter path_table(const Communicator& comm, const Result& result) {
  CsvWriter table(
      comm, {"lambda", "objective", "gap", "gap_kind", "iterations", "clusters", "status", "bic", "mbic"});
  for (std::size_t k = 0; comm.rank() == 0 && k < result.fits.size(); ++k) {
    const Fit& fit = result.fits[k];
    table << fit.lambda << fit.objective << fit.gap << name(fit.gap_kind) << fit.iterations
          << fit.estimate.clusters << name(fit.status) << fit.bic.value_or(std::nan(""))
          << fit.mbic.value_or(std::nan(""));
    table.end_line();
  }
  return table;
}

CsvWriter trace_table(const Communicator& comm, const Trace& trace) {
  const std::vector<std::string> least{"lambda", "iteration", "objective", "primal_residual",
                                       "dual_residual"};
  CsvWriter table(comm, trace.columns.empty() ? least : trace.columns);
  for (std::size_t k = 0; comm.rank() == 0 && k < trace.values.size(); ++k) {
    if (trace.columns[k % trace.columns.size()] == "iteration") {
      table << std::llround(trace.values[k]);
    } else {
      table << trace.values[k];
    }
    if ((k + 1) % trace.columns.size() == 0) table.end_line();
  }
  return table;
}

}  // namespace

void write_tables(const Communicator& comm, const OutputFolder& folder, const UnitNames& names,
                  const Result& result, bool with_trace) {
  const auto write = [&](std::string_view name, const CsvWriter& table) {
    write_in_rank_order(comm, folder.staged(name), table.text());
  };
  write("units.csv", units_table(comm, names, result));
  write("path.csv", path_table(comm, result));
  if (comm.any(!result.selected.sizes.empty())) write("clusters.csv", clusters_table(comm, result));
  if (with_trace) write("trace.csv", trace_table(comm, result.trace));
}

}  // namespace pairfuse
