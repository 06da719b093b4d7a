#pragma once

#include <vector>

#include "parallel/communicator.hpp"
#include "parallel/ownership.hpp"

namespace pairfuse {

/// A reusable plan that keeps copies (ghosts) of other ranks' rows up to date. An array holds the owned
/// rows, then the ghosts. An exchange involves neighbouring ranks only, and one runs at a time.
class Halo {
 public:
  struct Neighbour {
    int rank;
    std::size_t first_sent;
    std::size_t sent;
    std::size_t first_ghost;
    std::size_t ghosts;
  };

  /// Collective. `ghosts` are distinct ids that other ranks own, in rising order.
  Halo(const Communicator& comm, const Ownership& ownership, const std::vector<Global>& ghosts);

  [[nodiscard]] std::size_t ghosts() const { return ghosts_; }
  [[nodiscard]] std::size_t rows_sent() const { return sent_.size(); }
  [[nodiscard]] const std::vector<Neighbour>& neighbours() const { return neighbours_; }

  /// Starts an exchange. Until `end`, the ghost rows must be left alone; owned rows may change.
  template <class T>
  void begin(T* rows, std::size_t width) const {
    begin_bytes(reinterpret_cast<char*>(rows), width * sizeof(T));
  }
  void end() const { transfer_.wait(); }

  template <class T>
  void update(T* rows, std::size_t width = 1) const {
    begin(rows, width);
    end();
  }

 private:
  void begin_bytes(char* rows, std::size_t row_bytes) const;

  Communicator comm_;
  std::size_t owned_;
  std::size_t ghosts_;
  std::vector<Local> sent_;
  std::vector<Neighbour> neighbours_;
  mutable Buffer<char> packed_;
  mutable Transfer transfer_;
};

}  // namespace pairfuse
