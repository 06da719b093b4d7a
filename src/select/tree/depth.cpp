#include "select/tree/depth.hpp"

#include <algorithm>
#include <deque>

namespace pairfuse {
namespace {

/// Python's limit is 1,000 frames, and the caller needs some.
constexpr std::size_t kMostLevels = 800;
/// A run holds up to this share of the units. Any two in a row then hold more, which leaves about 2 × 256
/// levels of runs, above branches of at most m / 256 units.
constexpr double kRunShare = 1.0 / 256;
/// So the bound holds up to here, and nobody draws more leaves.
constexpr Global kMostUnits = 1 << 16;

/// Branches are numbered as SciPy does: first the units, then the rows.
class Tree {
 public:
  explicit Tree(const Matrix& linkage) : linkage_(linkage), units_(linkage.rows() + 1) {}

  [[nodiscard]] std::size_t levels() const {
    std::vector<std::size_t> below(2 * units_ - 1);
    for (std::size_t id = units_; id < below.size(); ++id)
      below[id] = 1 + std::max(below[larger(id)], below[smaller(id)]);
    return below.back();
  }

  [[nodiscard]] Matrix with_runs_tied(const std::vector<double>& kept) const {
    const std::vector<bool> is_put_off = find_runs(kept);
    std::vector<double> rows;
    std::vector<Branch> now(is_put_off.size());
    for (std::size_t unit = 0; unit < units_; ++unit) now[unit] = {static_cast<double>(unit), 1};
    for (std::size_t id = units_; id < now.size(); ++id) {
      if (is_put_off[id]) continue;
      const auto join = [&](const Branch& a, const Branch& b) {
        rows.insert(rows.end(), {std::min(a.id, b.id), std::max(a.id, b.id), height(id), a.size + b.size});
        const std::size_t joined = units_ + rows.size() / 4 - 1;
        return Branch{static_cast<double>(joined), a.size + b.size};
      };
      std::deque<Branch> run{now[smaller(id)]};
      std::size_t trunk = larger(id);
      for (; is_put_off[trunk]; trunk = larger(trunk)) run.push_back(now[smaller(trunk)]);
      for (; run.size() > 1; run.erase(run.begin(), run.begin() + 2)) run.push_back(join(run[0], run[1]));
      now[id] = join(now[trunk], run[0]);
    }
    return {linkage_.rows(), 4, std::move(rows)};
  }

 private:
  struct Branch {
    double id = 0;
    double size = 0;
  };

  /// Marks the merges that wait for the next one on their trunk.
  [[nodiscard]] std::vector<bool> find_runs(const std::vector<double>& kept) const {
    const double most = kRunShare * static_cast<double>(units_);
    std::vector<bool> is_put_off(2 * units_ - 1);
    std::vector<double> in_run(is_put_off.size());
    for (std::size_t id = units_; id < is_put_off.size(); ++id) {
      const std::size_t trunk = larger(id);
      is_put_off[trunk] =
          trunk >= units_ && size(trunk) > most && in_run[trunk] + size(smaller(id)) <= most &&
          std::ranges::lower_bound(kept, height(trunk)) == std::ranges::lower_bound(kept, height(id));
      in_run[id] = size(smaller(id)) + (is_put_off[trunk] ? in_run[trunk] : 0);
    }
    return is_put_off;
  }

  [[nodiscard]] double height(std::size_t id) const { return linkage_[id - units_][2]; }
  [[nodiscard]] double size(std::size_t id) const { return id < units_ ? 1 : linkage_[id - units_][3]; }
  [[nodiscard]] std::size_t child(std::size_t id, bool is_larger) const {
    const auto first = static_cast<std::size_t>(linkage_[id - units_][0]);
    const auto second = static_cast<std::size_t>(linkage_[id - units_][1]);
    return (size(first) >= size(second)) == is_larger ? first : second;
  }
  [[nodiscard]] std::size_t larger(std::size_t id) const { return child(id, true); }
  [[nodiscard]] std::size_t smaller(std::size_t id) const { return child(id, false); }

  const Matrix& linkage_;
  std::size_t units_;
};

}  // namespace

Matrix limit_depth(const Communicator& comm, Matrix linkage, const std::vector<double>& kept) {
  const Global rows = comm.count(linkage.rows());
  if (rows >= kMostUnits) return linkage;
  const Matrix whole(rows, 4, comm.gather_all(linkage.values()));
  const Tree tree(whole);
  if (tree.levels() <= kMostLevels) return linkage;
  // One rank keeps all rows, so that no run is divided among ranks.
  return comm.rank() == 0 ? tree.with_runs_tied(kept) : Matrix(0, 4);
}

}  // namespace pairfuse
