#include "parallel/threads.hpp"

#include <fmt/format.h>

#include <bit>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/stopwatch.hpp"
#include "pairfuse/error.hpp"
#include "parallel/pipe.hpp"
#include "parallel/transport.hpp"

namespace pairfuse {
namespace {

/// About what it costs to block and to wake an idle core. Most waits in a sweep are shorter. Yielding in
/// between would be no gain: on a busy machine, each yield gives another process a whole time slice.
constexpr double kSpinSeconds = 50e-6;

/// Counts the events that one thread may be waiting for.
class alignas(kFalseSharingBytes) EventCount {
 public:
  [[nodiscard]] std::uint64_t count() const { return count_; }

  void notify() {
    ++count_;
    if (!is_blocked_) return;
    const std::lock_guard lock(mutex_);
    changed_.notify_one();
  }

  /// Returns once the count has passed `seen`. It spins for at most this long, and then blocks.
  void wait(std::uint64_t seen, double spin_seconds) {
    for (const Stopwatch clock; clock.seconds() < spin_seconds;) {
      if (count_ != seen) return;
    }
    std::unique_lock lock(mutex_);
    is_blocked_ = true;
    changed_.wait(lock, [&] { return count_ != seen; });
    is_blocked_ = false;
  }

 private:
  std::atomic<std::uint64_t> count_ = 0;
  std::atomic<bool> is_blocked_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
};

/// What the threads share.
struct Team {
  explicit Team(int ranks)
      : size(ranks),
        pipes(static_cast<std::size_t>(ranks) * ranks),
        events(ranks),
        has_ended(ranks),
        spin_seconds(ranks <= usable_cores() ? kSpinSeconds : 0) {}

  Pipe& pipe(int from, int to) { return pipes[static_cast<std::size_t>(from) * size + to]; }

  /// Room for a usual halo, so that its sender need not wait, within a budget for all pairs of ranks.
  [[nodiscard]] std::size_t pipe_bytes() const {
    constexpr std::size_t kBudget = 64 << 20;
    return std::bit_floor(std::clamp<std::size_t>(kBudget / pipes.size(), 4 << 10, 256 << 10));
  }

  void end(int rank) {
    has_ended[rank] = true;
    for (EventCount& waiter : events) waiter.notify();
  }

  int size;
  std::vector<Pipe> pipes;
  std::vector<EventCount> events;
  std::vector<std::atomic<bool>> has_ended;
  double spin_seconds;  // None if a waiting thread would keep a core from one that has work.
};

/// Follows from another rank's failure, which is the one to report.
struct PeerEnded : std::runtime_error {
  PeerEnded() : std::runtime_error("a rank ended while another waited for it") {}
};

class ThreadTransport final : public Transport {
 public:
  ThreadTransport(Team& team, int rank) : team_(team), rank_(rank), is_behind_(team.size) {}

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return team_.size; }
  [[nodiscard]] int ranks_on_machine() override { return team_.size; }
  [[nodiscard]] bool is_mpi() const override { return false; }

  void send(int to, const void* data, std::size_t bytes) override {
    if (bytes == 0) return;
    team_.pipe(rank_, to).open(team_.pipe_bytes());
    Message<const char> message{to, {static_cast<const char*>(data), bytes}};
    if (std::ranges::find(sends_, to, &Message<const char>::peer) == sends_.end()) advance(message);
    if (!message.rest.empty()) sends_.push_back(message);
  }

  void receive(int from, void* data, std::size_t bytes) override {
    if (bytes > 0) receives_.push_back({from, {static_cast<char*>(data), bytes}});
  }

  void wait() override {
    for (;;) {
      const std::uint64_t seen = team_.events[rank_].count();
      advance_all(sends_);
      advance_all(receives_);
      if (sends_.empty() && receives_.empty()) return;
      team_.events[rank_].wait(seen, team_.spin_seconds);
    }
  }

  void gather(const void* mine, std::span<const int> bytes, void* all) override {
    char* next = static_cast<char*>(all);
    for (int peer = 0; peer < size(); next += bytes[peer++]) {
      send(peer, mine, bytes[rank_]);
      receive(peer, next, bytes[peer]);
    }
    wait();
  }

  void transpose(const Global* out, Global* in) override {
    for (int peer = 0; peer < size(); ++peer) {
      send(peer, &out[peer], sizeof(Global));
      receive(peer, &in[peer], sizeof(Global));
    }
    wait();
  }

  void broadcast(void* data, std::size_t bytes, int root) override {
    if (rank_ != root) receive(root, data, bytes);
    for (int peer = 0; rank_ == root && peer < size(); ++peer) {
      if (peer != root) send(peer, data, bytes);
    }
    wait();
  }

 private:
  /// The bytes are const in a message that is sent.
  template <class Byte>
  struct Message {
    int peer;
    std::span<Byte> rest;
  };

  std::size_t copy(Message<const char> out) { return team_.pipe(rank_, out.peer).write(out.rest); }
  std::size_t copy(Message<char> in) { return team_.pipe(in.peer, rank_).read(in.rest); }

  /// Copies as much of a message as its pipe allows.
  template <class Byte>
  void advance(Message<Byte>& message) {
    // Read first, since a rank may finish its part of the message and then end.
    const bool has_ended = team_.has_ended[message.peer];
    while (!message.rest.empty()) {
      const std::size_t copied = copy(message);
      if (copied == 0) break;
      message.rest = message.rest.subspan(copied);
      team_.events[message.peer].notify();
    }
    if (!has_ended || message.rest.empty()) return;
    // Their buffers are about to be freed.
    sends_.clear();
    receives_.clear();
    throw PeerEnded();
  }

  /// A message waits for the earlier ones with the same peer.
  template <class Byte>
  void advance_all(std::vector<Message<Byte>>& messages) {
    for (const Message<Byte>& message : messages) is_behind_[message.peer] = false;
    for (Message<Byte>& message : messages) {
      if (is_behind_[message.peer]) continue;
      advance(message);
      is_behind_[message.peer] = !message.rest.empty();
    }
    std::erase_if(messages, [](const Message<Byte>& message) { return message.rest.empty(); });
  }

  Team& team_;
  int rank_;
  std::vector<Message<const char>> sends_;
  std::vector<Message<char>> receives_;
  std::vector<bool> is_behind_;
};

}  // namespace

void run_on_threads(int ranks, const std::function<void(const Communicator&)>& body) {
  if (ranks == 1) return body(Communicator::alone());
  Team team(ranks);
  // The ranks' own failures, and then those that follow from another's.
  std::vector<std::exception_ptr> failures(2 * ranks);
  const auto run = [&](int rank) {
    try {
      body(Communicator(std::make_shared<ThreadTransport>(team, rank)));
    } catch (const PeerEnded&) {
      failures[ranks + rank] = std::current_exception();
    } catch (...) {
      failures[rank] = std::current_exception();
    }
    team.end(rank);
  };

  std::vector<std::thread> threads;
  std::exception_ptr failed_start;
  try {
    for (int rank = 1; rank < ranks; ++rank) threads.emplace_back(run, rank);
  } catch (const std::exception&) {
    failed_start = std::current_exception();
    for (int rank = 0; rank < ranks; ++rank) team.end(rank);
  }
  if (!failed_start) run(0);
  for (std::thread& thread : threads) thread.join();
  if (failed_start) throw Error(fmt::format("the system would not start {} threads", ranks));
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace pairfuse
