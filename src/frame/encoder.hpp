#pragma once

#include "frame/column_plan.hpp"
#include "frame/terms.hpp"
#include "pairfuse/options.hpp"
#include "pairfuse/problem.hpp"

namespace pairfuse {

/// How columns become a model's rows. It is fitted to the data of a fit, stored with the result, and applied
/// to those data and to new ones alike.
struct Encoder {
  /// Collective. Learns all but what concerns whole units, from rows that lack no value.
  void fit(const Frame& frame, const ColumnPlan& plan, const Options& options,
           std::vector<std::string>& notes);

  /// Collective. The rows in the frame's order, without `starts`, times or an intercept. An outcome that is
  /// not given is NaN. Long counts have their category's position and their count in y.
  [[nodiscard]] Rows rows(const Frame& frame, const ColumnPlan& plan) const;

  /// column=level for each level that has no dummy.
  [[nodiscard]] std::vector<std::string> base_levels() const;

  ModelInfo model{};
  ColumnRoles roles = {};
  /// The columns of y: the values, the categories or the response.
  std::vector<std::string> outcomes = {};
  Terms varying = {};
  Terms shared = {};
  Terms membership = {};
  /// The response is the share of the trials that succeeded, not their number.
  bool has_shares = false;
  /// `roles.coordinates` are longitude and then latitude.
  bool on_sphere = false;
};

}  // namespace pairfuse
