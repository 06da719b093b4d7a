#include <mpi.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "pairfuse/error.hpp"
#include "parallel/communicator.hpp"
#include "parallel/transport.hpp"

namespace pairfuse {
namespace {

/// Calls `call(first, count)` on pieces of a message, since MPI's counts are ints. MPI keeps their order.
template <class Call>
void in_pieces(std::size_t bytes, Call call) {
  constexpr std::size_t kLargestMessage = std::size_t{1} << 30;
  for (std::size_t done = 0; done < bytes; done += kLargestMessage)
    call(done, static_cast<int>(std::min(kLargestMessage, bytes - done)));
}

/// MPI would end the process on a communicator that cannot be used, so that is an error first.
MPI_Comm duplicate(MPI_Comm comm) {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  if (started == 0 || ended != 0) throw InputError("MPI is not running; call MPI_Init first");
  if (comm == MPI_COMM_NULL) throw InputError("the communicator is MPI_COMM_NULL");
  int joins_two_groups = 0;
  MPI_Comm_test_inter(comm, &joins_two_groups);
  if (joins_two_groups != 0) throw InputError("the communicator is an intercommunicator");
  MPI_Comm copy = MPI_COMM_NULL;
  if (MPI_Comm_dup(comm, &copy) != MPI_SUCCESS) throw Error("MPI could not copy the communicator");
  return copy;
}

class MpiTransport final : public Transport {
 public:
  explicit MpiTransport(MPI_Comm comm) : comm_(duplicate(comm)) {
    // No later call checks a return code, whatever handler the caller's communicator has.
    MPI_Comm_set_errhandler(comm_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(comm_, &rank_);
    MPI_Comm_size(comm_, &size_);
  }
  ~MpiTransport() override { MPI_Comm_free(&comm_); }
  MpiTransport(const MpiTransport&) = delete;
  MpiTransport& operator=(const MpiTransport&) = delete;

  [[nodiscard]] MPI_Comm handle() const { return comm_; }
  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  [[nodiscard]] bool is_mpi() const override { return true; }

  [[nodiscard]] int ranks_on_machine() override {
    MPI_Comm machine = MPI_COMM_NULL;
    int ranks = 1;
    MPI_Comm_split_type(comm_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &ranks);
    MPI_Comm_free(&machine);
    return ranks;
  }

  void send(int to, const void* data, std::size_t bytes) override {
    in_pieces(bytes, [&](std::size_t first, int count) {
      MPI_Isend(static_cast<const char*>(data) + first, count, MPI_BYTE, to, 0, comm_,
                &requests_.emplace_back());
    });
  }

  void receive(int from, void* data, std::size_t bytes) override {
    in_pieces(bytes, [&](std::size_t first, int count) {
      MPI_Irecv(static_cast<char*>(data) + first, count, MPI_BYTE, from, 0, comm_, &requests_.emplace_back());
    });
  }

  void wait() override {
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    requests_.clear();
  }

  void gather(const void* mine, std::span<const int> bytes, void* all) override {
    if (std::ranges::adjacent_find(bytes, std::not_equal_to()) == bytes.end()) {
      MPI_Allgather(mine, bytes[0], MPI_BYTE, all, bytes[0], MPI_BYTE, comm_);
      return;
    }
    std::vector<int> starts(size_);
    std::exclusive_scan(bytes.begin(), bytes.end(), starts.begin(), 0);
    MPI_Allgatherv(mine, bytes[rank_], MPI_BYTE, all, bytes.data(), starts.data(), MPI_BYTE, comm_);
  }

  void transpose(const Global* out, Global* in) override {
    MPI_Alltoall(out, 1, MPI_INT64_T, in, 1, MPI_INT64_T, comm_);
  }

  void broadcast(void* data, std::size_t bytes, int root) override {
    in_pieces(bytes, [&](std::size_t first, int count) {
      MPI_Bcast(static_cast<char*>(data) + first, count, MPI_BYTE, root, comm_);
    });
  }

 private:
  MPI_Comm comm_;
  std::vector<MPI_Request> requests_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace

template <MpiComm Comm>
Communicator::Communicator(Comm comm) : Communicator(std::make_shared<MpiTransport>(comm)) {}
template Communicator::Communicator(MPI_Comm comm);

template <MpiComm Comm>
Communicator::Handle::operator Comm() const {
  const auto* mpi = dynamic_cast<const MpiTransport*>(transport);
  return mpi == nullptr ? MPI_COMM_NULL : mpi->handle();
}
template Communicator::Handle::operator MPI_Comm() const;

}  // namespace pairfuse
