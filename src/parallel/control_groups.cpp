#include "parallel/control_groups.hpp"

#include <fmt/format.h>

#include <fstream>
#include <string>

namespace pairfuse {

std::vector<std::filesystem::path> control_groups(std::string_view controller) {
  std::vector<std::filesystem::path> folders;
  std::ifstream groups("/proc/self/cgroup");
  // A line is id:controllers:path, with no controllers named in version 2.
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    const bool is_listed =
        fmt::format(",{},", controllers).find(fmt::format(",{},", controller)) != std::string::npos;
    if (!controllers.empty() && !is_listed) continue;
    folders.emplace_back("/sys/fs/cgroup/" + controllers);
    for (const std::filesystem::path& part : std::filesystem::path(path).relative_path())
      folders.push_back(folders.back() / part);
  }
  return folders;
}

}  // namespace pairfuse
