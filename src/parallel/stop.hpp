#pragma once

#include <functional>
#include <optional>
#include <type_traits>

#include "parallel/communicator.hpp"

/// Stopping a run on request. Long loops call `heed_stop`, which throws Interrupted on all ranks together, so
/// a search needs neither the options nor a way to return early. Outside a StopScope the calls do nothing.
namespace pairfuse {

/// Gives this thread, which is a rank of `comm`, the request to watch for as long as this lives. Collective.
class StopScope {
 public:
  /// `is_requested` may be empty on any rank. A scope hides those around it.
  StopScope(const Communicator& comm, std::function<bool()> is_requested);
  ~StopScope();
  StopScope(const StopScope&) = delete;
  StopScope& operator=(const StopScope&) = delete;
};

/// Collective. Throws Interrupted if any rank has been asked to stop. It costs a reduction.
void heed_stop(const Communicator& comm);

/// For loops that do not communicate. Within `stoppable`, or on a lone rank, it throws Interrupted if this
/// rank has been asked to stop; elsewhere that would leave the others waiting, so it does nothing.
void heed_stop();

/// Collective. Runs a long step that does not communicate, and then heeds a stop on all ranks.
void stoppable(const Communicator& comm, const std::function<void()>& step);

/// The same for a step that gives a value.
template <class Step, class Value = std::invoke_result_t<Step>>
requires(!std::is_void_v<Value>) Value stoppable(const Communicator& comm, Step step) {
  std::optional<Value> value;
  stoppable(comm, [&] { value.emplace(step()); });
  return std::move(value).value();
}

}  // namespace pairfuse
