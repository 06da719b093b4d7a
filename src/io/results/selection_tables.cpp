#include "io/results/selection_tables.hpp"

#include <cmath>

#include "api/estimates.hpp"
#include "io/csv/csv_writer.hpp"
#include "parallel/ownership.hpp"
#include "report/segments.hpp"

namespace pairfuse {
namespace {

using Header = std::vector<std::string>;

/// A table of what all ranks have alike, unless it has no rows.
void write_once(const Communicator& comm, const std::string& path, const Header& header, std::size_t rows,
                const std::function<void(CsvWriter&, std::size_t)>& add_cells) {
  if (rows == 0) return;
  write_csv(comm, path, header, [&](CsvWriter& table) {
    for (std::size_t row = 0; row < rows && comm.rank() == 0; ++row) {
      add_cells(table, row);
      table.end_line();
    }
  });
}

Header with_inference(Header header) {
  header.insert(header.end(), {"lower", "upper", "p_value", "flags"});
  return header;
}

CsvWriter& operator<<(CsvWriter& table, const Inference& inference) {
  return table << inference.lower << inference.upper << inference.p_value
               << estimate_flag_names(inference.flags);
}

CsvWriter& operator<<(CsvWriter& table, const Estimate& estimate) {
  return table << estimate.value << estimate.std_error << estimate.inference;
}

void write_clusters(const Communicator& comm, const std::string& path, const Result& result) {
  const Selection& selected = result.selected;
  const Ownership clusters(comm, selected.sizes.size());
  if (clusters.total() == 0) return;
  const Header header = with_inference({"cluster", "size", "term", "estimate", "std_error", "error_kind"});
  write_csv(comm, path, header, [&](CsvWriter& table) {
    for (std::size_t cluster = 0; cluster < selected.sizes.size(); ++cluster) {
      for (std::size_t k = 0; k < result.terms.size(); ++k) {
        const Estimate estimate = cluster_estimate(selected, cluster, k);
        table << clusters.global(cluster) << selected.sizes[cluster] << result.terms[k] << estimate.value
              << estimate.std_error << name(selected.error_kinds[cluster]) << estimate.inference;
        table.end_line();
      }
    }
  });
}

void write_segments(const Communicator& comm, const std::string& path, const RunFacts& facts,
                    const std::vector<NamedSegment>& segments) {
  const bool has_times = !segments.empty() && !std::isnan(segments[0].first.time);
  Header header{"cluster", "first", "last", "earliest_first", "latest_first", "probability"};
  if (has_times) header.insert(header.end(), {"first_time", "last_time"});
  write_once(comm, path, header, segments.size(), [&](CsvWriter& table, std::size_t row) {
    const NamedSegment& segment = segments[row];
    table << segment.cluster << segment.first.name << segment.last.name << segment.earliest_first.name
          << segment.latest_first.name << segment.probability;
    if (has_times) table << facts.time_in_words(segment.first.time) << facts.time_in_words(segment.last.time);
  });
}

}  // namespace

void write_estimate_tables(const Communicator& comm, const OutputFolder& folder, const Result& result) {
  const Selection& selected = result.selected;
  write_clusters(comm, folder.staged("clusters.csv"), result);
  write_once(comm, folder.staged("shared.csv"), with_inference({"term", "estimate", "std_error"}),
             result.shared_terms.size(), [&](CsvWriter& table, std::size_t term) {
               table << result.shared_terms[term] << shared_estimate(selected, term);
             });
  write_once(comm, folder.staged("contrasts.csv"),
             with_inference({"first", "second", "term", "estimate", "std_error"}), selected.contrasts.size(),
             [&](CsvWriter& table, std::size_t row) {
               const Contrast& contrast = selected.contrasts[row];
               table << contrast.first << contrast.second << result.terms[contrast.term]
                     << Estimate(contrast.estimate, contrast.std_error, contrast.inference);
             });
  write_once(comm, folder.staged("membership.csv"),
             with_inference({"cluster", "term", "estimate", "std_error"}), selected.membership_effects.size(),
             [&](CsvWriter& table, std::size_t row) {
               const MembershipEffect& effect = selected.membership_effects[row];
               table << effect.cluster << effect.term
                     << Estimate(effect.estimate, effect.std_error, effect.inference);
             });
}

void write_evidence_tables(const Communicator& comm, const OutputFolder& folder, const RunFacts& facts,
                           const Result& result) {
  const Evidence& evidence = result.selected.evidence;
  write_once(comm, folder.staged("candidates.csv"), {"clusters", "model", "criterion", "chosen"},
             evidence.candidates.size(), [&](CsvWriter& table, std::size_t row) {
               const ScoredModel& candidate = evidence.candidates[row];
               table << candidate.clusters << candidate.model << candidate.criterion
                     << (candidate.chosen ? 1 : 0);
             });
  write_segments(comm, folder.staged("segments.csv"), facts, name_segments(comm, result, facts.unit_name));
  if (!evidence.bootstrap) return;
  const std::vector<double>& stability = evidence.bootstrap->stability;
  write_once(comm, folder.staged("bootstrap.csv"), {"cluster", "stability"}, stability.size(),
             [&](CsvWriter& table, std::size_t cluster) { table << cluster << stability[cluster]; });
}

}  // namespace pairfuse
