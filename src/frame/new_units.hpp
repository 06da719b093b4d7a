#pragma once

#include "frame/encoder.hpp"
#include "pairfuse/prediction.hpp"

/// The rows to predict. One rank has them all. Errors are InputError.
namespace pairfuse {

/// Rows in their own order, without an intercept, and with NaN for an outcome that is not given.
struct NewRows {
  Rows rows;
  Matrix coordinates;
  Matrix membership;
  std::vector<std::string> names;  ///< Per unit.
  std::vector<Global> unit_of_row;
  bool has_names = false;
  /// The position among those given, and the unit, of each row that lacks a covariate and is not in `rows`.
  std::vector<std::pair<Local, Local>> incomplete = {};
};

/// The encoder's outcomes must be in the fit's order, with the reference category last.
NewRows encode_new_rows(Frame frame, const Encoder& encoder);

struct NewData {
  NewUnits units;
  std::vector<std::string> names;  ///< Per unit.
  /// For each row as it was given, its unit and its place among the units' rows, which is kNoLocal if it
  /// lacks a covariate.
  std::vector<std::pair<Local, Local>> given_rows;
};

/// Groups the rows by unit, gives them the fit's intercept, and finds their units among `fitted_names` if
/// they have names. `source` is what messages call the rows.
NewData make_new_units(NewRows given, const std::string& source, const ModelInfo& model,
                       const Clustering& fit, const std::vector<std::string>& fitted_names);

}  // namespace pairfuse
