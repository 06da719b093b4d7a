#include "parallel/halo.hpp"

#include <cstring>

#include "parallel/route.hpp"

namespace pairfuse {

Halo::Halo(const Communicator& comm, const Ownership& ownership, const std::vector<Global>& ghosts)
    : comm_(comm), owned_(ownership.owned()), ghosts_(ghosts.size()) {
  const Route requests(comm, ownership, ghosts);
  for (const Global id : requests.forward(ghosts)) sent_.push_back(ownership.local(id));
  const std::vector<std::size_t>& out = requests.arrival_starts();
  const std::vector<std::size_t>& in = requests.departure_starts();
  for (int rank = 0; rank < comm.size(); ++rank) {
    const Neighbour neighbour{rank, out[rank], out[rank + 1] - out[rank], in[rank], in[rank + 1] - in[rank]};
    if (neighbour.sent + neighbour.ghosts > 0) neighbours_.push_back(neighbour);
  }
}

void Halo::begin_bytes(char* rows, std::size_t row_bytes) const {
  for (const Neighbour& neighbour : neighbours_) {
    transfer_.receive(comm_, neighbour.rank, rows + (owned_ + neighbour.first_ghost) * row_bytes,
                      neighbour.ghosts * row_bytes);
  }
  packed_.resize(sent_.size() * row_bytes);
  for (std::size_t k = 0; k < sent_.size(); ++k) {
    std::memcpy(packed_.data() + k * row_bytes, rows + sent_[k] * row_bytes, row_bytes);
  }
  for (const Neighbour& neighbour : neighbours_) {
    transfer_.send(comm_, neighbour.rank, packed_.data() + neighbour.first_sent * row_bytes,
                   neighbour.sent * row_bytes);
  }
}

}  // namespace pairfuse
