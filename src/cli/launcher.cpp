#include "cli/launcher.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <initializer_list>

#ifdef PAIRFUSE_MPI
#include <mpi.h>
#endif

#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

bool is_any_set(std::initializer_list<const char*> variables) {
  return std::ranges::any_of(variables, [](const char* name) { return std::getenv(name) != nullptr; });
}

/// The value of the first of these variables that is set, or 0.
long first_number(std::initializer_list<const char*> variables) {
  for (const char* name : variables) {
    if (const char* text = std::getenv(name)) return std::strtol(text, nullptr, 10);
  }
  return 0;
}

/// A command typed in the shell of `srun --pty` inherits variables that describe the shell. A step that is
/// started from there inherits SLURM_PTY_PORT too, but has no terminal.
bool is_in_interactive_step() {
  return is_any_set({"SLURM_PTY_PORT"}) && first_number({"SLURM_TASK_PID"}) != getpid() &&
         std::ifstream("/dev/tty").is_open();
}

/// What the environment says of how this process was started.
struct Launch {
  bool offers_mpi = false;  ///< The launcher has an interface through which MPI finds the other ranks.
  long processes = 0;       ///< 0 if it does not say.
};

Launch find_launch() {
  // Only the mpirun of Open MPI, and that of MPICH and its descendants, set these.
  const bool by_mpirun = is_any_set({"OMPI_COMM_WORLD_SIZE", "MPI_LOCALNRANKS", "MV2_COMM_WORLD_SIZE"});
  if (!by_mpirun && is_in_interactive_step()) return {};
  return {by_mpirun || is_any_set({"PMIX_RANK", "PMI_RANK", "PMI_PORT", "PALS_RANKID", "ALPS_APP_PE"}),
          by_mpirun ? first_number({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE"})
                    : first_number({"PMI_SIZE", "SLURM_STEP_NUM_TASKS"})};
}

void refuse_lone_ranks(const Launch& launch, std::string_view cause) {
  if (launch.processes < 2) return;
  throw InputError(fmt::format("the launcher started {} processes, but each would do the whole job alone: {}",
                               launch.processes, cause));
}

}  // namespace

#ifdef PAIRFUSE_MPI

int run_on_launched_ranks(int argc, char** argv, const std::function<int(const Communicator&)>& program) {
  constexpr std::string_view kCause =
      "MPI cannot join them. Use the mpirun of the MPI that pairfuse was built with, or give srun one of the "
      "plugins in srun --mpi=list, such as --mpi=pmix";
  const Launch launch = find_launch();
  if (!launch.offers_mpi && launch.processes < 2) return program(Communicator::alone());
#ifdef OPEN_MPI
  // MPI_Init would abort. Other MPIs may find their ranks through Slurm's own library.
  if (!launch.offers_mpi) refuse_lone_ranks(launch, kCause);
#endif
  const MpiSession session(argc, argv);
  const Communicator world = MpiSession::world();
  if (world.size() == 1) refuse_lone_ranks(launch, kCause);
  return program(world);
}

void abort_ranks(const Communicator& comm, int status) {
  if (comm.is_mpi() && comm.size() > 1) MpiSession::abort(status);
}

#else

int run_on_launched_ranks(int /*argc*/, char** /*argv*/,
                          const std::function<int(const Communicator&)>& program) {
  refuse_lone_ranks(find_launch(), "this pairfuse was built without MPI. Start one, and it uses all cores");
  return program(Communicator::alone());
}

void abort_ranks(const Communicator& /*comm*/, int /*status*/) {}

#endif

}  // namespace pairfuse
