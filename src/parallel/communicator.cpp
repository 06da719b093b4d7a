#include "parallel/communicator.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <numeric>

#include "base/stopwatch.hpp"
#include "pairfuse/error.hpp"
#include "parallel/transport.hpp"

namespace pairfuse {
namespace {

template <class Call>
void timed(Traffic& traffic, Call call) {
  const Stopwatch clock;
  call();
  traffic.seconds += clock.seconds();
}

/// An all-reduce by recursive doubling, which halves long vectors on the way (Rabenseifner's method). MPI's
/// own may add in any order, so that sums would depend on the transport and on its settings.
template <class T, class Combine>
class Reduction {
 public:
  Reduction(Transport& transport, Combine combine)
      : transport_(transport),
        combine_(combine),
        rank_(transport.rank()),
        paired_(static_cast<int>(std::bit_floor(static_cast<unsigned>(transport.size())))) {}

  void run(std::span<T> values) {
    // The ranks beyond a power of two leave the work to one within it.
    const int partner = rank_ ^ paired_;
    if (rank_ >= paired_) {
      exchange(partner, values, {});
      exchange(partner, {}, values);
      return;
    }
    if (partner < transport_.size()) combine_with(partner, {}, values);
    run_from(1, values);
    if (partner < transport_.size()) exchange(partner, values, {});
  }

 private:
  void run_from(int distance, std::span<T> values) {
    // Below this, a second message costs more than the bytes that halving saves.
    constexpr std::size_t kLongBytes = 16 << 10;
    if (distance == paired_) return;
    const int partner = rank_ ^ distance;
    if (values.size_bytes() < kLongBytes || 2 * distance == paired_) {
      combine_with(partner, values, values);
      run_from(2 * distance, values);
      return;
    }
    std::span<T> kept = values.first(values.size() / 2);
    std::span<T> given = values.subspan(kept.size());
    if (partner < rank_) std::swap(kept, given);
    combine_with(partner, given, kept);
    run_from(2 * distance, kept);
    exchange(partner, kept, given);
  }

  void combine_with(int partner, std::span<const T> given, std::span<T> kept) {
    received_.resize(kept.size());
    exchange(partner, given, received_);
    for (std::size_t k = 0; k < kept.size(); ++k)
      kept[k] = rank_ < partner ? combine_(kept[k], received_[k]) : combine_(received_[k], kept[k]);
  }

  void exchange(int partner, std::span<const T> out, std::span<T> in) {
    transport_.receive(partner, in.data(), in.size_bytes());
    transport_.send(partner, out.data(), out.size_bytes());
    transport_.wait();
  }

  Transport& transport_;
  Combine combine_;
  int rank_;
  int paired_;
  std::vector<T> received_;
};

}  // namespace

Communicator::Communicator(std::shared_ptr<Transport> transport)
    : transport_(std::move(transport)), rank_(transport_->rank()), size_(transport_->size()) {}

bool Communicator::is_mpi() const { return transport_ && transport_->is_mpi(); }

Communicator Communicator::with_own_traffic() const {
  Communicator copy = *this;
  copy.traffic_ = std::make_shared<Traffic>();
  return copy;
}

int Communicator::ranks_on_machine() const { return size_ == 1 ? 1 : transport_->ranks_on_machine(); }

template <class T, class Combine>
void Communicator::reduce(std::span<T> values, Combine combine) const {
  if (size_ > 1) timed(*traffic_, [&] { Reduction<T, Combine>(*transport_, combine).run(values); });
}

void Communicator::sum(std::span<double> values) const { reduce(values, std::plus()); }
void Communicator::sum(std::span<Global> values) const { reduce(values, std::plus()); }

void Communicator::max(std::span<double> values) const {
  // A NaN survives, as it does on one rank.
  reduce(values, [](double a, double b) { return a < b || std::isnan(b) ? b : a; });
}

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
  reduce(std::span(&value, 1), std::plus());
  return value;
}

std::vector<int> Communicator::gather_sizes(std::size_t bytes) const {
  const auto mine = static_cast<Global>(bytes);
  std::vector<Global> sizes(size_);
  gather_bytes(&mine, std::vector<int>(size_, sizeof(Global)), sizes.data());
  if (std::reduce(sizes.begin(), sizes.end()) > INT_MAX)
    throw Error("a table that all ranks share exceeds 2 GiB");
  return {sizes.begin(), sizes.end()};
}

void Communicator::gather_bytes(const void* mine, const std::vector<int>& bytes, void* all) const {
  if (size_ == 1) {
    std::copy_n(static_cast<const char*>(mine), bytes[0], static_cast<char*>(all));
    return;
  }
  timed(*traffic_, [&] { transport_->gather(mine, bytes, all); });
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
  timed(*traffic_, [&] { transport_->transpose(per_rank.data(), received.data()); });
  return received;
}

std::string Communicator::broadcast(std::string text, int root) const {
  text.resize(count(rank_ == root ? text.size() : 0));
  broadcast_bytes(text.data(), text.size(), root);
  return text;
}

void Communicator::broadcast_bytes(void* data, std::size_t bytes, int root) const {
  if (size_ > 1) timed(*traffic_, [&] { transport_->broadcast(data, bytes, root); });
}

void Communicator::together(const std::function<void()>& step) const {
  constexpr char kInput = 'i';
  constexpr char kStopped = 's';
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
  } catch (const Interrupted& error) {
    failure = kStopped + std::string(error.what());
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
  if (failure.front() == kStopped) throw Interrupted(failure.substr(1));
  throw Error(failure.substr(1));
}

void Transfer::begin(const Communicator& comm) {
  transport_ = comm.transport_.get();
  traffic_ = comm.traffic_.get();
}

void Transfer::send(const Communicator& comm, int rank, const void* data, std::size_t bytes) {
  if (bytes == 0) return;
  begin(comm);
  timed(*traffic_, [&] { transport_->send(rank, data, bytes); });
  traffic_->bytes += static_cast<Global>(bytes);
  ++traffic_->messages;
}

void Transfer::receive(const Communicator& comm, int rank, void* data, std::size_t bytes) {
  if (bytes == 0) return;
  begin(comm);
  transport_->receive(rank, data, bytes);
}

void Transfer::wait() {
  if (transport_ != nullptr) timed(*traffic_, [&] { std::exchange(transport_, nullptr)->wait(); });
}

}  // namespace pairfuse
