#pragma once

#include <memory>
#include <string_view>

#include "solver/monitor.hpp"
#include "solver/quadratic/certificate.hpp"
#include "solver/state_archive.hpp"

namespace pairfuse {

struct Solution {
  Candidate candidate;
  std::int64_t iterations = 0;
  Status status = Status::converged;
};

/// A method at work on one problem. Each solve starts from where the last one ended.
class Solver {
 public:
  virtual ~Solver() = default;

  /// Collective.
  virtual Solution solve(double lambda) = 0;
  /// Collective. Saves a solve that has paused in `Monitor::limit_reached`, or loads one for `solve` to go on
  /// with.
  virtual void transfer(StateArchive& archive, double lambda) = 0;
  /// What a sweep sends for each boundary node.
  [[nodiscard]] virtual std::size_t bytes_per_node() const = 0;
};

struct Method {
  std::string_view name;
  /// Collective. Both arguments must outlive the solver.
  std::unique_ptr<Solver> (*make)(const Fusion& fusion, Monitor& monitor);
};

/// Throws InputError for an unknown name.
const Method& find_method(std::string_view name);

std::unique_ptr<Solver> make_multilevel(const Fusion& fusion, Monitor& monitor);
std::unique_ptr<Solver> make_block_splitting(const Fusion& fusion, Monitor& monitor);
std::unique_ptr<Solver> make_admm(const Fusion& fusion, Monitor& monitor);

}  // namespace pairfuse
