#pragma once

#include "io/results/stored_result.hpp"

/// The rows to predict, from either kind of file. One rank reads them all. Errors are InputError.
namespace pairfuse {

/// Rows in file order, with NaN for an outcome that is not given.
struct NewRows {
  Rows rows;
  Matrix coordinates;
  std::vector<std::string> names;
  std::vector<Global> unit_of_row;
  bool has_names = false;
};

NewRows read_new_table(const StoredResult& result, const InputFiles& files);
NewRows read_new_hdf5(const StoredResult& result, const std::string& path);

}  // namespace pairfuse
