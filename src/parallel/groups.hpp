#pragma once

#include <vector>

#include "base/numbering.hpp"
#include "base/random.hpp"
#include "parallel/route.hpp"

namespace pairfuse {

/// Groups whose members may lie on several ranks. Each rank holds one part of a group at most, and the
/// parts are combined on a rank that the group's id picks. All calls are collective.
class Groups {
 public:
  /// `ids` has the group of each part; `shared` lists the parts whose group may have others elsewhere.
  Groups(const Communicator& comm, const std::vector<Global>& ids, std::vector<Local> shared)
      : shared_(std::move(shared)), route_(comm, meeting_places(comm, take_rows(ids, shared_))) {
    Numbering numbering;
    for (const Global id : route_.forward(take_rows(ids, shared_)))
      group_of_arrival_.push_back(numbering(id));
    groups_ = numbering.keys().size();
  }

  /// Replaces each part's row by the combination of its group's rows, bit for bit the same on all ranks.
  template <class T, class Combine>
  void combine(std::vector<T>& rows, std::size_t width, Combine combine_two) const {
    const std::vector<T> arrived = route_.forward(take_rows(rows, shared_, width), width);
    std::vector<T> totals;
    totals.reserve(groups_ * width);
    for (std::size_t arrival = 0; arrival < group_of_arrival_.size(); ++arrival) {
      for (std::size_t k = 0; k < width; ++k) {
        const std::size_t at = group_of_arrival_[arrival] * width + k;
        const T& value = arrived[arrival * width + k];
        if (at == totals.size()) {
          totals.push_back(value);
        } else {
          totals[at] = combine_two(totals[at], value);
        }
      }
    }
    const std::vector<T> returned = route_.backward(take_rows(totals, group_of_arrival_, width), width);
    for (std::size_t part = 0; part < shared_.size(); ++part) {
      std::copy_n(returned.data() + part * width, width, rows.data() + shared_[part] * width);
    }
  }

  template <class T>
  void sum(std::vector<T>& rows, std::size_t width = 1) const {
    combine(rows, width, std::plus<>());
  }
  template <class T>
  void min(std::vector<T>& rows, std::size_t width = 1) const {
    combine(rows, width, [](T a, T b) { return std::min(a, b); });
  }

 private:
  static std::vector<int> meeting_places(const Communicator& comm, const std::vector<Global>& ids) {
    std::vector<int> ranks(ids.size());
    std::ranges::transform(ids, ranks.begin(),
                           [&](Global id) { return static_cast<int>(scramble(id) % comm.size()); });
    return ranks;
  }

  std::vector<Local> shared_;
  Route route_;
  std::vector<Local> group_of_arrival_;
  std::size_t groups_ = 0;
};

}  // namespace pairfuse
