#pragma once

#include <mpi.h>

#include <array>
#include <bit>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/buffer.hpp"

namespace pairfuse {

/// A private copy of an MPI communicator. Every call but `rank`, `size` and `handle` is collective.
class Communicator {
 public:
  explicit Communicator(MPI_Comm comm);
  /// This rank alone.
  static Communicator alone();

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] MPI_Comm handle() const { return *comm_; }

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

  /// Runs a step that does not communicate. If it throws on any rank, all ranks throw the lowest such
  /// rank's error, so that none is left waiting.
  void together(const std::function<void()>& step) const;

 private:
  Communicator() = default;
  [[nodiscard]] std::vector<int> gather_sizes(std::size_t bytes) const;
  void gather_bytes(const void* mine, const std::vector<int>& bytes, void* all) const;

  std::shared_ptr<MPI_Comm> comm_;
  int rank_ = 0;
  int size_ = 1;
};

/// Point-to-point messages in flight, of any size. The buffers must outlive `wait`.
class Transfer {
 public:
  void send(const Communicator& comm, int rank, const void* data, std::size_t bytes);
  void receive(const Communicator& comm, int rank, void* data, std::size_t bytes);
  void wait();

 private:
  std::vector<MPI_Request> requests_;
};

/// Keeps MPI initialised for the life of a program.
class MpiSession {
 public:
  MpiSession(int& argc, char**& argv);
  ~MpiSession();
  MpiSession(const MpiSession&) = delete;
  MpiSession& operator=(const MpiSession&) = delete;

  [[nodiscard]] static Communicator world() { return Communicator(MPI_COMM_WORLD); }
  /// Ends all ranks after a failure that the others cannot know about.
  static void abort(int status);
};

}  // namespace pairfuse
