#include "io/results/result_tables.hpp"

#include <algorithm>
#include <cmath>

#include "api/estimates.hpp"
#include "io/csv/csv_writer.hpp"
#include "io/results/selection_tables.hpp"
#include "parallel/route.hpp"

namespace pairfuse {

std::vector<std::string> unit_header(const std::vector<std::string>& terms) {
  std::vector<std::string> header{"unit", "cluster"};
  for (const std::string& term : terms) {
    const bool is_taken = term == "unit" || term == "cluster" || term == "flags" || term == "probability";
    header.push_back(is_taken ? term + "_estimate" : term);
  }
  return header;
}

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

void add_units(CsvWriter& table, const RunFacts& facts, const Result& result,
               const std::vector<std::uint8_t>& estimate_flags) {
  const Selection& selected = result.selected;
  const std::vector<double>& probabilities = selected.evidence.probabilities;
  const std::size_t p = result.terms.size();
  // Formatting numbers is the main cost, and the units of a cluster have the same ones.
  struct Written {
    Global cluster = -1;
    CsvWriter cells;
  };
  constexpr std::size_t kNumbersKept = 1 << 16;
  std::vector<Written> recent(std::min<std::size_t>(selected.estimate.clusters, 1 + kNumbersKept / p));
  for (std::size_t unit = 0; unit < selected.flags.size(); ++unit) {
    const Global cluster = selected.estimate.labels[unit];
    Written& written = recent[cluster % recent.size()];
    if (written.cluster != cluster) {
      written = {cluster, {}};
      written.cells << cluster;
      for (std::size_t k = 0; k < p; ++k) {
        const bool is_undetermined =
            !estimate_flags.empty() && (estimate_flags[unit * p + k] & kUndetermined) != 0;
        written.cells << (is_undetermined ? std::nan("") : selected.unit_coefficients[unit][k]);
      }
    }
    (table << facts.unit_name(unit)).cells(written.cells.text()).cells(unit_flag_names(selected.flags[unit]))
        << (probabilities.empty() ? std::nan("") : probabilities[unit]);
    table.end_line();
  }
}

void write_units(const Communicator& comm, const std::string& path, const RunFacts& facts,
                 const Result& result) {
  std::vector<std::string> header = unit_header(result.terms);
  header.insert(header.end(), {"flags", "probability"});
  const std::vector<std::uint8_t> estimate_flags = estimate_flags_by_unit(comm, result);
  write_csv(comm, path, header, [&](CsvWriter& table) { add_units(table, facts, result, estimate_flags); });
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

void write_tables(const Communicator& comm, const OutputFolder& folder, const RunFacts& facts,
                  const Result& result, bool with_trace) {
  write_units(comm, folder.staged("units.csv"), facts, result);
  write_path(comm, folder.staged("path.csv"), result.fits);
  write_estimate_tables(comm, folder, result);
  write_evidence_tables(comm, folder, facts, result);
  if (with_trace) write_trace(comm, folder.staged("trace.csv"), result.trace);
}

}  // namespace pairfuse
