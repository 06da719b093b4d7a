#include "parallel/communicator.hpp"

#include <algorithm>
#include <climits>
#include <numeric>

#include "base/stopwatch.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

// MPI counts are ints, so longer messages go in pieces; MPI keeps their order.
constexpr std::size_t kLargestMessage = std::size_t{1} << 30;

template <class Call>
void timed(Traffic& traffic, Call call) {
  const Stopwatch clock;
  call();
  traffic.seconds += clock.seconds();
}

/// Calls `call(first, count)` on pieces of these many items.
template <class Call>
void in_pieces(Traffic& traffic, std::size_t items, std::size_t item_bytes, Call call) {
  const std::size_t most = kLargestMessage / item_bytes;
  for (std::size_t done = 0; done < items; done += most)
    timed(traffic, [&] { call(done, static_cast<int>(std::min(most, items - done))); });
}

template <class T>
void reduce(const Communicator& comm, std::span<T> values, MPI_Datatype type, MPI_Op operation) {
  if (comm.size() == 1) return;
  in_pieces(comm.traffic(), values.size(), sizeof(T), [&](std::size_t first, int count) {
    MPI_Allreduce(MPI_IN_PLACE, &values[first], count, type, operation, comm.handle());
  });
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

}  // namespace

Communicator::Communicator(MPI_Comm comm)
    : comm_(new MPI_Comm(duplicate(comm)), [](MPI_Comm* copy) {
        MPI_Comm_free(copy);
        delete copy;
      }) {
  // No later call checks a return code, whatever handler the caller's communicator has.
  MPI_Comm_set_errhandler(*comm_, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_rank(*comm_, &rank_);
  MPI_Comm_size(*comm_, &size_);
}

Communicator Communicator::alone() {
  Communicator comm;
  comm.comm_ = std::make_shared<MPI_Comm>(MPI_COMM_SELF);
  return comm;
}

void Communicator::sum(std::span<double> values) const { reduce(*this, values, MPI_DOUBLE, MPI_SUM); }
void Communicator::sum(std::span<Global> values) const { reduce(*this, values, MPI_INT64_T, MPI_SUM); }
void Communicator::max(std::span<double> values) const { reduce(*this, values, MPI_DOUBLE, MPI_MAX); }

double Communicator::sum(double value) const {
  sum(std::span(&value, 1));
  return value;
}

double Communicator::max(double value) const {
  max(std::span(&value, 1));
  return value;
}

Global Communicator::count(std::size_t items) const {
  auto total = static_cast<Global>(items);
  sum(std::span(&total, 1));
  return total;
}

std::uint64_t Communicator::wrapping_sum(std::uint64_t value) const {
  reduce(*this, std::span(&value, 1), MPI_UINT64_T, MPI_SUM);
  return value;
}

std::vector<int> Communicator::gather_sizes(std::size_t bytes) const {
  const auto mine = static_cast<Global>(bytes);
  std::vector<Global> sizes(size_, mine);
  if (size_ > 1)
    timed(*traffic_, [&] { MPI_Allgather(&mine, 1, MPI_INT64_T, sizes.data(), 1, MPI_INT64_T, *comm_); });
  if (std::reduce(sizes.begin(), sizes.end()) > INT_MAX)
    throw Error("a table that all ranks share exceeds 2 GiB");
  return {sizes.begin(), sizes.end()};
}

void Communicator::gather_bytes(const void* mine, const std::vector<int>& bytes, void* all) const {
  if (size_ == 1) {
    std::copy_n(static_cast<const char*>(mine), bytes[0], static_cast<char*>(all));
    return;
  }
  std::vector<int> starts(size_);
  std::exclusive_scan(bytes.begin(), bytes.end(), starts.begin(), 0);
  timed(*traffic_, [&] {
    MPI_Allgatherv(mine, bytes[rank_], MPI_BYTE, all, bytes.data(), starts.data(), MPI_BYTE, *comm_);
  });
}

std::vector<std::string> Communicator::gather_all(const std::vector<std::string>& texts) const {
  std::vector<std::size_t> lengths;
  std::vector<char> letters;
  for (const std::string& text : texts) {
    lengths.push_back(text.size());
    letters.insert(letters.end(), text.begin(), text.end());
  }
  letters = gather_all(letters);
  std::vector<std::string> gathered;
  const char* next = letters.data();
  for (const std::size_t length : gather_all(lengths)) {
    gathered.emplace_back(next, next + length);
    next += length;
  }
  return gathered;
}

std::vector<Global> Communicator::transpose(const std::vector<Global>& per_rank) const {
  if (size_ == 1) return per_rank;
  std::vector<Global> received(size_);
  timed(*traffic_,
        [&] { MPI_Alltoall(per_rank.data(), 1, MPI_INT64_T, received.data(), 1, MPI_INT64_T, *comm_); });
  return received;
}

std::string Communicator::broadcast(std::string text, int root) const {
  text.resize(count(rank_ == root ? text.size() : 0));
  broadcast_bytes(text.data(), text.size(), root);
  return text;
}

void Communicator::broadcast_bytes(void* data, std::size_t bytes, int root) const {
  if (size_ == 1) return;
  in_pieces(*traffic_, bytes, 1, [&](std::size_t first, int count) {
    MPI_Bcast(static_cast<char*>(data) + first, count, MPI_BYTE, root, *comm_);
  });
}

void Communicator::together(const std::function<void()>& step) const {
  constexpr char kInput = 'i';
  constexpr char kOther = 'o';
  std::string failure;
  std::vector<Global> units;
  try {
    step();
  } catch (const UnitError& error) {
    failure = kInput + error.cause();
    units = error.units();
  } catch (const InputError& error) {
    failure = kInput + std::string(error.what());
  } catch (const std::bad_alloc&) {
    failure = kOther + std::string("out of memory");
  } catch (const std::exception& error) {
    failure = kOther + std::string(error.what());
  }
  const auto first = static_cast<int>(min(failure.empty() ? size_ : rank_));
  if (first == size_) return;
  failure = broadcast(failure, first);
  units = gather_all(rank_ == first ? units : std::vector<Global>());
  if (!units.empty()) throw UnitError(units, failure.substr(1));
  if (failure.front() == kInput) throw InputError(failure.substr(1));
  throw Error(failure.substr(1));
}

void Transfer::send(const Communicator& comm, int rank, const void* data, std::size_t bytes) {
  traffic_ = &comm.traffic();
  in_pieces(*traffic_, bytes, 1, [&](std::size_t first, int count) {
    MPI_Isend(static_cast<const char*>(data) + first, count, MPI_BYTE, rank, 0, comm.handle(),
              &requests_.emplace_back());
    traffic_->bytes += count;
    ++traffic_->messages;
  });
}

void Transfer::receive(const Communicator& comm, int rank, void* data, std::size_t bytes) {
  traffic_ = &comm.traffic();
  in_pieces(*traffic_, bytes, 1, [&](std::size_t first, int count) {
    MPI_Irecv(static_cast<char*>(data) + first, count, MPI_BYTE, rank, 0, comm.handle(),
              &requests_.emplace_back());
  });
}

void Transfer::wait() {
  if (requests_.empty()) return;
  timed(*traffic_,
        [&] { MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE); });
  requests_.clear();
}

}  // namespace pairfuse
