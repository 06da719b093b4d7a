#pragma once

#include "io/hdf5/hdf5_reader.hpp"
#include "io/stored_encoder.hpp"
#include "pairfuse/prediction.hpp"

namespace pairfuse {

/// The result.h5 of a finished fit, read whole by one rank. Errors are InputError.
class StoredResult {
 public:
  explicit StoredResult(const std::string& folder);
  /// From the file's bytes; messages call it `name`.
  StoredResult(const std::string& name, std::string_view image);

  [[nodiscard]] bool flag(const std::string& group, const std::string& name) const {
    return file_.number(group, name) != 0;
  }
  [[nodiscard]] std::vector<std::string> texts(const std::string& name) const {
    return file_.texts(name, 0, rows(name));
  }
  [[nodiscard]] std::string text(const std::string& name) const;
  /// What `require_same_job` compares. Empty for a result of version 0.1.0, and for one that was saved later.
  [[nodiscard]] std::string job() const { return file_.has("job") ? text("job") : ""; }
  /// `group` is "selected" or "fits/k".
  [[nodiscard]] Clustering clustering(const std::string& group) const;
  [[nodiscard]] std::vector<double> lambdas() const;
  [[nodiscard]] Matrix tree() const;
  /// Empty if the result has none of that name.
  [[nodiscard]] Matrix matrix_if_any(const std::string& name) const {
    return file_.has(name) ? matrix(name) : Matrix();
  }
  [[nodiscard]] Encoder encoder() const { return read_encoder(file_); }
  [[nodiscard]] FittedClusters fitted_clusters() const;

 private:
  void check_version(const std::string& name) const;
  [[nodiscard]] std::size_t rows(const std::string& name) const;
  [[nodiscard]] Matrix matrix(const std::string& name) const;
  [[nodiscard]] std::vector<double> numbers(const std::string& name) const {
    return file_.numbers(name, 0, rows(name));
  }
  [[nodiscard]] FittedModel selection_model() const;

  Hdf5Reader file_;
};

}  // namespace pairfuse
