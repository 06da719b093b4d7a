#pragma once

#include "frame/new_units.hpp"
#include "io/input.hpp"
#include "io/results/stored_result.hpp"
#include "io/results/typed_table.hpp"

/// What one rank can work out from a stored result. Errors are InputError.
namespace pairfuse {

/// Rows with the columns of a finished fit; the outcome may be left out.
struct NewInput {
  std::string source;  ///< What messages call them.
  std::function<NewRows(const Encoder&)> rows;
  /// Adds a graph that joins new units to fitted ones. Unset: there is none.
  std::function<void(Input&)> add_graph;
};
NewInput new_input_from(const InputFiles& files);

/// A row per new row: its unit, cluster, probability, source and fitted values.
TableView predictions_table(const StoredResult& result, const NewInput& input);

/// One of `clusters`, to cut the fusion tree, and `lambda`, for the penalised fit at a value on the path.
struct CutRequest {
  void check() const;

  std::optional<Global> clusters = {};
  std::optional<Global> min_cluster_size = {};
  std::optional<double> lambda = {};
};

/// A row per unit: its name, its cluster and, at a λ, its coefficients.
TableView cut_table(const StoredResult& result, const CutRequest& request);

}  // namespace pairfuse
