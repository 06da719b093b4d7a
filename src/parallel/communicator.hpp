#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "base/buffer.hpp"

namespace pairfuse {

/// What one rank has spent on messages so far.
struct Traffic {
  double seconds = 0;   ///< On messages, which includes waiting for other ranks.
  Global bytes = 0;     ///< Sent point to point,
  Global messages = 0;  ///< in this many messages.
};

class Transport;

/// Stands for MPI_Comm, which is a pointer or an integer, so that only files that call MPI need its header.
template <class Comm>
concept MpiComm = std::is_scalar_v<Comm>;

/// The collectives of some ranks, which are MPI's processes or threads (parallel/threads.hpp). Both give the
/// same results, bit for bit. The calls from `ranks_on_machine` on are collective.
class Communicator {
 public:
  /// Converts to MPI_Comm, in a build with MPI. That is MPI_COMM_NULL unless `is_mpi`.
  struct Handle {
    template <MpiComm Comm>
    operator Comm() const;  // NOLINT(google-explicit-constructor)
    const Transport* transport;
  };

  /// Collective. A private copy of an MPI communicator.
  template <MpiComm Comm>
  explicit Communicator(Comm comm);
  explicit Communicator(std::shared_ptr<Transport> transport);
  /// This rank alone. Its calls do not reach MPI, which need not be running.
  static Communicator alone() { return {}; }

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  /// If not, all ranks are in this process.
  [[nodiscard]] bool is_mpi() const;
  [[nodiscard]] Handle handle() const { return {transport_.get()}; }
  /// Shared by all copies of this object.
  [[nodiscard]] Traffic& traffic() const { return *traffic_; }
  /// A copy whose traffic is counted apart, from zero.
  [[nodiscard]] Communicator with_own_traffic() const;

  /// How many of the ranks run on this rank's machine.
  [[nodiscard]] int ranks_on_machine() const;

  void sum(std::span<double> values) const;
  void sum(std::span<Global> values) const;
  void max(std::span<double> values) const;
  /// Sums a struct whose members are all doubles.
  template <class Fields>
  void sum_fields(Fields& fields) const {
    auto values = std::bit_cast<std::array<double, sizeof(Fields) / sizeof(double)>>(fields);
    sum(values);
    fields = std::bit_cast<Fields>(values);
  }
  [[nodiscard]] double sum(double value) const;
  [[nodiscard]] double max(double value) const;
  [[nodiscard]] double min(double value) const { return -max(-value); }
  [[nodiscard]] Global count(std::size_t items) const;
  [[nodiscard]] bool any(bool condition) const { return count(condition ? 1 : 0) > 0; }
  /// The sum modulo 2^64, as checksums want it.
  [[nodiscard]] std::uint64_t wrapping_sum(std::uint64_t value) const;
  [[nodiscard]] bool all(bool condition) const { return !any(!condition); }

  /// Every rank's items, in rank order, on every rank. For small data only.
  template <class T>
  [[nodiscard]] std::vector<T> gather_all(const std::vector<T>& items) const {
    const std::vector<int> bytes = gather_sizes(items.size() * sizeof(T));
    std::size_t total = 0;
    for (const int size : bytes) total += static_cast<std::size_t>(size);
    std::vector<T> gathered(total / sizeof(T));
    gather_bytes(items.data(), bytes, gathered.data());
    return gathered;
  }
  [[nodiscard]] std::vector<std::string> gather_all(const std::vector<std::string>& texts) const;

  /// Entry r of the result is what rank r has in its entry for this rank.
  [[nodiscard]] std::vector<Global> transpose(const std::vector<Global>& per_rank) const;

  [[nodiscard]] std::string broadcast(std::string text, int root) const;
  /// The root's items on every rank, however many they are.
  template <class T>
  [[nodiscard]] std::vector<T> broadcast(std::vector<T> items, int root) const {
    items.resize(count(rank_ == root ? items.size() : 0));
    broadcast_bytes(items.data(), items.size() * sizeof(T), root);
    return items;
  }

  /// Runs a step that does not communicate. If it throws on any rank, all ranks throw the lowest such
  /// rank's error, so that none is left waiting.
  void together(const std::function<void()>& step) const;

 private:
  friend class Transfer;

  Communicator() = default;
  template <class T, class Combine>
  void reduce(std::span<T> values, Combine combine) const;
  [[nodiscard]] std::vector<int> gather_sizes(std::size_t bytes) const;
  void gather_bytes(const void* mine, const std::vector<int>& bytes, void* all) const;
  void broadcast_bytes(void* data, std::size_t bytes, int root) const;

  std::shared_ptr<Transport> transport_;  // Null if alone.
  std::shared_ptr<Traffic> traffic_ = std::make_shared<Traffic>();
  int rank_ = 0;
  int size_ = 1;
};

/// Collective. Calls `step(first, count)` on batches of this rank's items, as often on every rank, so that a
/// step may communicate.
template <class Step>
void in_batches(const Communicator& comm, std::size_t items, std::size_t batch, Step step) {
  const auto most = static_cast<std::size_t>(comm.max(static_cast<double>(items)));
  for (std::size_t first = 0; first < most; first += batch)
    step(std::min(first, items), std::min(first + batch, items) - std::min(first, items));
}

/// Point-to-point messages in flight to other ranks, of any size. The buffers and the communicator must
/// outlive `wait`.
class Transfer {
 public:
  void send(const Communicator& comm, int rank, const void* data, std::size_t bytes);
  void receive(const Communicator& comm, int rank, void* data, std::size_t bytes);
  void wait();

 private:
  void begin(const Communicator& comm);

  Transport* transport_ = nullptr;  // Null if nothing is in flight.
  Traffic* traffic_ = nullptr;
};

/// Keeps MPI initialised for the life of a program. Only a build with MPI has it.
class MpiSession {
 public:
  MpiSession(int& argc, char**& argv);
  ~MpiSession();
  MpiSession(const MpiSession&) = delete;
  MpiSession& operator=(const MpiSession&) = delete;

  [[nodiscard]] static Communicator world();
  /// Ends all ranks after a failure that the others cannot know about.
  static void abort(int status);
};

}  // namespace pairfuse
