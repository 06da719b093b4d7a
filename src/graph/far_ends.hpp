#pragma once

#include <numeric>
#include <vector>

#include "base/numbering.hpp"
#include "pairfuse/problem.hpp"
#include "parallel/route.hpp"

namespace pairfuse {

/// Reaches the units at the `to` ends of canonical edges, which other ranks may own. An extended array has
/// a row per owned unit and then one per such far unit. All calls but `slot` are collective.
class FarEnds {
 public:
  FarEnds(const Communicator& comm, const Ownership& units, const std::vector<Edge>& edges)
      : units_(units), far_units_(find_far_units(edges)), route_(comm, units, far_units_) {
    for (const Global unit : route_.forward(far_units_)) wanted_.push_back(units.local(unit));
  }

  [[nodiscard]] std::size_t slots() const { return units_.owned() + far_units_.size(); }
  [[nodiscard]] std::size_t slot(Global unit) const {
    return takes_all_ || units_.owns(unit) ? unit - units_.first() : units_.owned() + far_.find(unit);
  }

  template <class T>
  [[nodiscard]] std::vector<T> extend(std::vector<T> rows, std::size_t width = 1) const {
    const std::vector<T> fetched = route_.backward(take_rows(rows, wanted_, width), width);
    rows.insert(rows.end(), fetched.begin(), fetched.end());
    return rows;
  }

  /// Adds the far entries of an extended array to their owners' entries, and drops them.
  template <class T>
  void fold(std::vector<T>& values) const {
    const std::vector<T> arrived =
        route_.forward(std::vector<T>(values.data() + units_.owned(), values.data() + slots()));
    values.resize(units_.owned());
    for (std::size_t k = 0; k < wanted_.size(); ++k) values[wanted_[k]] += arrived[k];
  }

 private:
  /// A `to` end is never on a lower rank. If many edges lead to the higher ones, taking all their units costs
  /// less than looking each end up.
  std::vector<Global> find_far_units(const std::vector<Edge>& edges) {
    constexpr std::size_t kStep = 61;
    const Global first = units_.global(units_.owned());
    Global leaving = 0;
    for (std::size_t e = 0; e < edges.size(); e += kStep) leaving += edges[e].to >= first ? Global{kStep} : 0;
    takes_all_ = units_.total() - first <= 2 * leaving;
    if (takes_all_) {
      std::vector<Global> all(units_.total() - first);
      std::iota(all.begin(), all.end(), first);
      return all;
    }
    for (const Edge& edge : edges) {
      if (edge.to >= first) far_(edge.to);
    }
    return far_.keys();
  }

  Ownership units_;
  bool takes_all_ = false;
  Numbering far_;  // Otherwise.
  std::vector<Global> far_units_;
  Route route_;
  std::vector<Local> wanted_;
};

}  // namespace pairfuse
