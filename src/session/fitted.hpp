#pragma once

#include <memory>

#include "session/data.hpp"
#include "session/progress.hpp"
#include "session/queries.hpp"
#include "session/request.hpp"

/// A fit as Python and R see it. Errors are pairfuse::Error, of which InputError blames the caller, or
/// another std::exception. Errors write options as the program does, and `respell` translates them.
namespace pairfuse {

/// A finished fit. It makes each part when that is first asked for, so it is not for two threads at once.
class Fitted {
 public:
  /// Fits `data`, or the file `request.files.data` if that is null; `edges` may be null. The ranks are
  /// threads, unless there is a communicator. With one, each rank passes its own rows and gets its own units
  /// and clusters, every call is collective, and what needs result.h5 needs `save` and `load` first.
  static Fitted fit(Request request, const Data* data, const EdgeList* edges, const Poll& poll,
                    std::optional<Communicator> comm = std::nullopt);
  /// The folder of any version's results, which is read whole.
  static Fitted load(const std::string& folder);
  /// Writes the folder that the program would.
  void save(const std::string& folder, bool force) const;
  /// The whole result as bytes, for pickle and saveRDS.
  [[nodiscard]] std::string pack() const;
  static Fitted unpack(std::string_view bytes);

  /// `name` is a CSV file's without .csv (docs/files.md). A table without a file has columns, but no rows.
  /// Units are texts or, if the data did not name them, integers from 0. Clusters count from 0.
  [[nodiscard]] TypedTable table(std::string_view name) const;
  [[nodiscard]] std::vector<Global> labels() const;
  /// A row per unit: its cluster's coefficients, with a number even for one that is undetermined.
  [[nodiscard]] Matrix estimates() const;
  /// Of all estimates: cluster by cluster, and then the shared ones. Empty if there are too many.
  [[nodiscard]] Matrix covariance() const;
  /// The text of summary.json.
  [[nodiscard]] std::string summary() const;
  [[nodiscard]] bool has_converged() const;
  /// The model, and the roles and terms of the columns.
  [[nodiscard]] Encoder encoder() const;
  /// What the program prints at its end, in the request's wording. A loaded result has only the summary's
  /// words.
  [[nodiscard]] std::string text() const;
  /// The report in the request's wording, or a loaded result's report.html. Empty after --select none.
  [[nodiscard]] std::string report() const;

  // These need result.h5, which costs about as much as `save` the first time.
  /// A matrix by its name there, such as "selected/memberships", "tree" or "places". Empty if there is none.
  [[nodiscard]] Matrix matrix(const std::string& name) const;
  /// The table of `pairfuse predict`, with a row per row. `edges` may be null, and its nodes must have names.
  [[nodiscard]] TypedTable predict(const Data& data, const EdgeList* edges, bool drop_unknown_edges) const;
  /// The table of `pairfuse export`.
  [[nodiscard]] TypedTable cut(const CutRequest& request) const;

 private:
  struct State;
  explicit Fitted(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace pairfuse
