#pragma once

#include "base/buffer.hpp"
#include "pairfuse/option_table.hpp"

namespace pairfuse {

/// How a text refers to options, tables and clusters. The default is the way of the program and its files.
struct Wording {
  /// The message, with its options spelt in this way.
  [[nodiscard]] std::string respelt(std::string_view message) const {
    return spelling ? respell(message, spelling) : std::string(message);
  }
  [[nodiscard]] std::string table(std::string_view name) const {
    return table_owner.empty() ? std::string(name) + ".csv" : table_owner + std::string(name);
  }
  [[nodiscard]] std::string cluster(Global number) const { return std::to_string(number + first_number); }

  /// It may run on any thread.
  Spelling spelling = nullptr;
  /// What comes before the name of a table that is not a file, such as "fit$".
  std::string table_owner = {};
  /// Of the clusters, and of units that are rows.
  Global first_number = 0;
};

}  // namespace pairfuse
