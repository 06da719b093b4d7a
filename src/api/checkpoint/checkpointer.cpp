#include "api/checkpoint/checkpointer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <sstream>

#include "api/checkpoint/archives.hpp"
#include "api/checkpoint/fingerprint.hpp"
#include "graph/edges.hpp"

namespace pairfuse {
namespace {

/// Counts are stored as doubles, which are exact up to here.
constexpr Global kLargestCount = Global{1} << 53;

std::vector<double> listed(std::optional<double> value) {
  return value ? std::vector{*value} : std::vector<double>();
}

std::optional<double> first_of(const std::vector<double>& values) {
  return values.empty() ? std::nullopt : std::optional(values[0]);
}

template <class... Values>
std::array<double, sizeof...(Values)> as_numbers(Values... values) {
  return {static_cast<double>(values)...};
}

void save_fit(TableWriter& file, SavingArchive& archive, const std::string& name, const PathFit& fit) {
  const Fit& summary = fit.summary;
  file.numbers(name, as_numbers(summary.lambda, summary.objective, summary.gap, summary.seconds));
  file.numbers(name + " counts", as_numbers(summary.iterations, fit.free_values,
                                            summary.gap_kind == GapKind::kkt, summary.status));
  archive.estimate(name, fit.estimate);
}

PathFit load_fit(const TableReader& file, LoadingArchive& archive, const std::string& name) {
  const std::vector<double> numbers = file.numbers(name);
  const std::vector<Global> counts = file.indices(file.numbers(name + " counts"), kLargestCount);
  file.require(numbers.size() == 4 && counts.size() == 4 && numbers[0] >= 0 && std::isfinite(numbers[0]));
  PathFit fit{{}, archive.estimate(name), counts[1]};
  Fit& summary = fit.summary;
  summary.lambda = numbers[0];
  summary.objective = numbers[1];
  summary.gap = numbers[2];
  summary.seconds = numbers[3];
  summary.iterations = counts[0];
  summary.gap_kind = counts[2] != 0 ? GapKind::kkt : GapKind::duality;
  file.require(counts[3] <= static_cast<Global>(Status::numerical_failure));
  summary.status = static_cast<Status>(counts[3]);
  summary.estimate.clusters = fit.estimate.clusters.count;
  return fit;
}

}  // namespace

Checkpointer::Checkpointer(const Communicator& comm, const Options& options, const Ownership& units,
                           const Problem& problem,
                           const std::function<void(const std::string&)>& on_fingerprint)
    : comm_(comm), settings_(options.checkpoints), stop_requested_(options.stop_requested) {
  if (settings_.path.empty()) return;
  fingerprint_ = fingerprint(options) + fingerprint(comm, units, problem);
  if (on_fingerprint) on_fingerprint(fingerprint_);
  std::error_code ignored;
  if (!settings_.resume || !comm.any(std::filesystem::exists(settings_.path, ignored))) return;
  timed([&] { saved_.emplace(comm, settings_.path); });
  const std::string saved = saved_->text("fingerprint");
  const bool was_latitude_first =
      problem.on_sphere && first_difference(saved, fingerprint(comm, units, problem, true)).empty();
  require_same(was_latitude_first ? fingerprint(options) : fingerprint_);
}

void Checkpointer::timed(const std::function<void()>& step) {
  const Stopwatch clock;
  const double before = comm_.traffic().seconds;
  step();
  spent_.seconds += clock.seconds();
  spent_.communication += comm_.traffic().seconds - before;
  unsaved_ = {};
}

void Checkpointer::require_same(const std::string& lines) const {
  if (!saved_) return;
  const std::string difference = first_difference(saved_->text("fingerprint"), lines);
  if (!difference.empty()) saved_->refuse(difference);
}

std::optional<BuiltGraph> Checkpointer::saved_graph(const GraphSpec& spec, const Ownership& units) const {
  if (!saved_ || (spec.kind != GraphSpec::Kind::knn && spec.kind != GraphSpec::Kind::threshold))
    return std::nullopt;
  BuiltGraph graph{saved_edges(comm_, *saved_, units.total()), 0, first_of(saved_->numbers("recall"))};
  canonicalise(comm_, units, graph.edges);
  return graph;
}

std::optional<double> Checkpointer::saved_correlation() const {
  return saved_ ? first_of(saved_->numbers("correlation")) : std::nullopt;
}

std::optional<Global> Checkpointer::attach(const Work& work) {
  if (settings_.path.empty()) return std::nullopt;
  setting_.emplace(Setting{work.layout, work.has_own_weights, work.shape, work.result});
  until_pause_.emplace(comm_, nullptr);
  work.monitor.pause = [this, work](bool is_out_of_time) {
    // Once time is up, the fits that follow are cut short, and must not pass for finished.
    if (std::exchange(is_out_of_time_, is_out_of_time)) return heed_stop(comm_);
    save_if(is_out_of_time, settings_.every, work);
    if (is_out_of_time) until_pause_.reset();
  };
  if (!saved_) return std::nullopt;
  require_same(fingerprint(work.layout, work.has_own_weights));
  timed([&] { load(*saved_, work); });
  saved_.reset();
  return std::ssize(work.path.fits);
}

void Checkpointer::finish(const Work& work) {
  until_pause_.reset();
  if (settings_.path.empty() || is_out_of_time_) return;
  // From here to the results only a stop saves anything, so more than a few seconds' work is put away first.
  constexpr double kWorthSaving = 10;
  is_finished_path_unsaved_ = !save_if(false, std::min(settings_.every, kWorthSaving), work);
  for (const PathFit& fit : work.path.fits) finished_lambdas_.push_back(fit.summary.lambda);
  std::vector<PathFit> fits = std::exchange(work.path.fits, {});
  finished_ = work.path;
  work.path.fits = std::move(fits);
}

void Checkpointer::stop(std::vector<PathFit> fits) {
  if (finished_lambdas_.empty()) throw Interrupted("stopped on request");
  if (is_finished_path_unsaved_ && setting_) {
    std::erase_if(fits, [&](const PathFit& fit) {
      return std::ranges::count(finished_lambdas_, fit.summary.lambda) == 0;
    });
    finished_.fits = std::move(fits);
    save(finished_, setting_->result.trace, nullptr);
  }
  throw interrupted(finished_lambdas_.size());
}

Interrupted Checkpointer::interrupted(std::size_t fits) const {
  return Interrupted{fmt::format("stopped on request, with {} fit(s) finished; --resume goes on from {}",
                                 fits, settings_.path)};
}

bool Checkpointer::save_if(bool is_due, double after_seconds, const Work& work) {
  std::array votes = as_numbers(
      is_due || unsaved_.seconds() >= after_seconds,
      (stop_requested_ && stop_requested_()) || (settings_.stop_requested && settings_.stop_requested()));
  comm_.max(votes);
  if (votes[0] == 0 && votes[1] == 0) return false;
  timed([&] { save(work.path, work.monitor.trace(), &work); });
  if (votes[1] > 0) throw interrupted(work.path.fits.size());
  return true;
}

void Checkpointer::save(const Path& path, const Trace& trace, const Work* solving) const {
  const auto& [layout, has_own_weights, shape, result] = setting_.value();
  TableWriter file(comm_, settings_.path);
  file.text("fingerprint", fingerprint_ + fingerprint(layout, has_own_weights));
  file.numbers("recall", listed(result.knn_recall));
  file.numbers("correlation", listed(result.path_correlation));
  file.text("trace columns", fmt::format("{}", fmt::join(trace.columns, " ")));
  file.numbers("trace", trace.values);

  SavingArchive archive(file, layout, shape);
  file.numbers("counts",
               as_numbers(path.fits.size(), path.attempts, path.lambda ? solving->monitor.iterations() : 0));
  for (std::size_t k = 0; k < path.fits.size(); ++k)
    save_fit(file, archive, fmt::format("fit {}", k), path.fits[k]);
  file.numbers("lambda", listed(path.lambda));
  if (path.lambda) {
    file.numbers("seconds", as_numbers(path.seconds + path.clock.seconds()));
    solving->solver.transfer(archive, *path.lambda);
  }
  file.commit();
}

void Checkpointer::load(const TableReader& file, const Work& work) const {
  Path& path = work.path;
  Trace& trace = work.monitor.trace();
  std::istringstream columns(file.text("trace columns"));
  for (std::string name; columns >> name;) trace.columns.push_back(name);
  trace.values = file.numbers("trace");
  file.require(trace.columns.empty() ? trace.values.empty()
                                     : trace.values.size() % trace.columns.size() == 0);

  LoadingArchive archive(file, work.layout, work.shape);
  const std::vector<Global> counts = file.indices(file.numbers("counts"), kLargestCount);
  file.require(counts.size() == 3);
  for (Global k = 0; k < counts[0]; ++k)
    path.fits.push_back(load_fit(file, archive, fmt::format("fit {}", k)));
  path.attempts = counts[1];
  path.iterations = counts[2];
  path.lambda = first_of(file.numbers("lambda"));
  if (!path.lambda) return;
  file.require(*path.lambda >= 0 && std::isfinite(*path.lambda));
  archive.numbers("seconds", std::span(&path.seconds, 1));
  work.solver.transfer(archive, *path.lambda);
}

}  // namespace pairfuse
