#pragma once

#include "io/results/stored_result.hpp"
#include "pairfuse/prediction.hpp"

namespace pairfuse {

struct NewData {
  NewUnits units;
  std::vector<std::string> names;  ///< Per unit.
  /// For each row of the file, its unit and its place among the units' rows.
  std::vector<std::pair<Local, Local>> file_rows;
};

/// Reads, on one rank, rows with the columns of a finished fit; the outcome may be left out. The edge file,
/// if there is one, joins new units to fitted ones. Errors are InputError.
NewData read_new_data(const StoredResult& result, const InputFiles& files);

}  // namespace pairfuse
