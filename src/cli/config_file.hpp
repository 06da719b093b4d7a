#pragma once

#include <functional>
#include <string>
#include <vector>

#include "io/csv/text_file.hpp"

namespace pairfuse {

struct Setting {
  std::string name;
  std::vector<std::string> values;
};

/// Calls `apply` with each setting of a TOML or INI file. An InputError, also from `apply`, names the line.
void read_config_file(const std::string& path, const Encoding& encoding,
                      const std::function<void(const Setting&)>& apply);

}  // namespace pairfuse
