#include "api/fit.hpp"

#include "api/checks.hpp"
#include "api/run.hpp"
#include "model/users_loss.hpp"
#include "parallel/stop.hpp"
#include "select/inference/loss_parameters.hpp"

namespace pairfuse {

Run::Run(const Communicator& comm, Problem problem, const Options& options,
         const std::function<void(const std::string&)>& on_fingerprint)
    : comm_(comm),
      options_(options),
      type_(choose_model(options)),
      problem_(std::move(problem)),
      units_(check_problem(comm_, type_, options_, problem_)),
      checkpointer_(comm_, options_, units_, problem_, on_fingerprint),
      prepared_(prepare_rows(comm_, type_, options_, problem_)),
      shape_{prepared_.design.terms.size(), prepared_.design.shared_terms.size()} {
  if (options_.loss) comm_.together([&] { check_loss(*options_.loss, problem_.rows); });
}

Result Run::run() && {
  const StopScope stop_scope(comm_, options_.stop_requested);
  prepared_.settings.parameters =
      pilot_parameters(comm_, units_, type_, options_, problem_, prepared_.settings);
  build_graph();
  end_phase(&Seconds::graph);
  heed_stop(comm_);
  partition();
  end_phase(&Seconds::partition);
  set_up_fusion();
  solve();
  end_phase(&Seconds::solve);
  try {
    select();
  } catch (const Interrupted&) {
    checkpointer_.stop(std::move(path_));
  }
  if (has_freed_graph_) result_.graph = layout_->canonical_edges();
  end_phase(&Seconds::select);
  return std::move(result_);
}

void Run::end_phase(double Seconds::*phase) {
  const Checkpointer::Spent& spent = checkpointer_.spent();
  result_.seconds.*phase = clock_.lap() - (spent.seconds - result_.seconds.checkpoint);
  result_.communication.*phase =
      std::exchange(comm_.traffic().seconds, 0) - (spent.communication - result_.communication.checkpoint);
  result_.seconds.checkpoint = spent.seconds;
  result_.communication.checkpoint = spent.communication;
}

Result fit(const Communicator& comm, Problem problem, const Options& options,
           const std::function<void(const std::string&)>& on_fingerprint) {
  const Communicator own = comm.with_own_traffic();
  own.together([&] { validate(options); });
  return Run(own, std::move(problem), options, on_fingerprint).run();
}

std::string_view version() { return PAIRFUSE_VERSION; }

std::string_view name(Status status) {
  constexpr std::array<std::string_view, 5> kNames{"converged", "iteration_limit", "time_limit",
                                                   "no_progress", "numerical_failure"};
  return kNames.at(static_cast<std::size_t>(status));
}

std::string_view name(GapKind kind) { return kind == GapKind::duality ? "duality" : "kkt"; }

}  // namespace pairfuse
