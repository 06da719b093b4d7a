#include "io/results/result_tables.hpp"

#include <array>
#include <cmath>

#include "io/csv/csv_writer.hpp"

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

std::vector<std::string> unit_header(const std::vector<std::string>& terms) {
  std::vector<std::string> header{"unit", "cluster"};
  for (const std::string& term : terms)
    header.push_back(term == "unit" || term == "cluster" || term == "flags" ? term + "_estimate" : term);
  return header;
}

namespace {

void add_units(CsvWriter& table, const UnitNames& names, const Result& result) {
  const Selection& selected = result.selected;
  // Formatting numbers is the main cost, and the units of a cluster have the same ones.
  struct Written {
    Global cluster = -1;
    CsvWriter cells;
  };
  constexpr std::size_t kNumbersKept = 1 << 16;
  std::vector<Written> recent(
      std::min<std::size_t>(selected.estimate.clusters, 1 + kNumbersKept / result.terms.size()));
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
}

void write_units(const Communicator& comm, const std::string& path, const UnitNames& names,
                 const Result& result) {
  std::vector<std::string> header = unit_header(result.terms);
  header.emplace_back("flags");
  write_csv(comm, path, header, [&](CsvWriter& table) { add_units(table, names, result); });
}

void write_clusters(const Communicator& comm, const std::string& path, const Result& result) {
  const Selection& selected = result.selected;
  const Ownership clusters(comm, selected.sizes.size());
  const std::vector<std::string> header{"cluster", "size", "term", "estimate", "std_error", "error_kind"};
  write_csv(comm, path, header, [&](CsvWriter& table) {
    for (std::size_t cluster = 0; cluster < selected.sizes.size(); ++cluster) {
      for (std::size_t k = 0; k < result.terms.size(); ++k) {
        table << clusters.global(cluster) << selected.sizes[cluster] << result.terms[k]
              << selected.estimate.coefficients[cluster][k] << selected.std_errors[cluster][k]
              << (selected.error_kinds[cluster] == ErrorKind::sandwich ? "sandwich" : "model");
        table.end_line();
      }
    }
  });
}

void write_path(const Communicator& comm, const std::string& path, const std::vector<Fit>& fits) {
  const std::vector<std::string> header{"lambda",   "objective", "gap", "gap_kind", "iterations",
                                        "clusters", "status",    "bic", "mbic"};
  write_csv(comm, path, header, [&](CsvWriter& table) {
    if (comm.rank() != 0) return;
    for (const Fit& fit : fits) {
      table << fit.lambda << fit.objective << fit.gap << name(fit.gap_kind) << fit.iterations
            << fit.estimate.clusters << name(fit.status) << fit.bic.value_or(std::nan(""))
            << fit.mbic.value_or(std::nan(""));
      table.end_line();
    }
  });
}

void write_trace(const Communicator& comm, const std::string& path, const Trace& trace) {
  const std::vector<std::string> least{"lambda", "iteration", "objective", "primal_residual",
                                       "dual_residual"};
  write_csv(comm, path, trace.columns.empty() ? least : trace.columns, [&](CsvWriter& table) {
    if (comm.rank() != 0) return;
    for (std::size_t k = 0; k < trace.values.size(); ++k) {
      if (trace.columns[k % trace.columns.size()] == "iteration") {
        table << std::llround(trace.values[k]);
      } else {
        table << trace.values[k];
      }
      if ((k + 1) % trace.columns.size() == 0) table.end_line();
    }
  });
}

}  // namespace

void write_tables(const Communicator& comm, const OutputFolder& folder, const UnitNames& names,
                  const Result& result, bool with_trace) {
  write_units(comm, folder.staged("units.csv"), names, result);
  write_path(comm, folder.staged("path.csv"), result.fits);
  if (comm.any(!result.selected.sizes.empty())) write_clusters(comm, folder.staged("clusters.csv"), result);
  if (with_trace) write_trace(comm, folder.staged("trace.csv"), result.trace);
}

}  // namespace pairfuse
