#pragma once

#include <functional>
#include <string>

#include "pairfuse/options.hpp"

namespace pairfuse {

std::string progress_text(double seconds, const Progress& progress);

/// Called on the caller's thread some twenty times a second while a fit runs on others. `progress` is a line
/// for the user, and is empty unless one is due. To stop the fit, throw: that is thrown on once the workers
/// have ended.
using Poll = std::function<void(const std::string& progress)>;

/// Runs `work` on another thread, and polls on this one, since Python and R may be called from no other.
/// Meanwhile the options report progress, and ask whether to stop.
void run_polling(Options& options, const Poll& poll, const std::function<void()>& work);

}  // namespace pairfuse
