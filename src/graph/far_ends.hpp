#pragma once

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
      : units_(units), far_(number_far_units(comm, units, edges)), route_(comm, units, far_.keys()) {
    for (const Global unit : route_.forward(far_.keys())) wanted_.push_back(units.local(unit));
  }

  [[nodiscard]] std::size_t slots() const { return units_.owned() + far_.keys().size(); }
  [[nodiscard]] std::size_t slot(Global unit) const {
    return units_.owns(unit) ? units_.local(unit) : units_.owned() + far_.find(unit);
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
  static Numbering number_far_units(const Communicator& comm, const Ownership& units,
                                    const std::vector<Edge>& edges) {
    Numbering far;
    if (comm.rank() + 1 == comm.size()) return far;  // A `to` end is never on a lower rank.
    for (const Edge& edge : edges) {
      if (!units.owns(edge.to)) far(edge.to);
    }
    return far;
  }

  Ownership units_;
  Numbering far_;
  Route route_;
  std::vector<Local> wanted_;
};

}  // namespace pairfuse
