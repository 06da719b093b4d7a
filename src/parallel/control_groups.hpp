#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace pairfuse {

/// The folders of the Linux control groups that hold this process, and limit its "memory" or "cpu", as Slurm
/// and containers do. Other systems have none.
std::vector<std::filesystem::path> control_groups(std::string_view controller);

}  // namespace pairfuse
