#pragma once

#include <string>
#include <vector>

namespace pairfuse {

/// Which columns of a table are what. The names are those of the options (docs/options.md).
struct ColumnRoles {
  std::vector<std::string> unit;
  std::string time;
  std::vector<std::string> columns;
  std::string category;
  std::string count;
  std::string response;
  std::string event;   ///< A label of the response, or of the status if there is one; no column.
  std::string status;  ///< For survival times: 1 for an event, 0 if censored.
  std::vector<std::string> varying;
  std::vector<std::string> shared;
  std::vector<std::string> membership;
  std::string offset;
  std::string exposure;
  std::string trials;
  std::string weights;
  std::vector<std::string> coordinates;
  std::string groups;
  std::string truth;
  std::string total;  ///< What `Options::min_total` adds up.
  /// The column that a graph's file takes its ids from. The table need not have it.
  std::string graph_key;
};

}  // namespace pairfuse
