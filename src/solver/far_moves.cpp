#include "solver/far_moves.hpp"

#include <cmath>

#include "base/vectors.hpp"

namespace pairfuse {
namespace {

/// What an edge is to the search. Each kind implies those before it.
enum Link : std::uint8_t {
  kIdle,
  kTouches,  ///< An end has moved far.
  kAlike,    ///< Both have, and the same way.
  kRigid,    ///< They are fused, too.
};

/// A place on a set's way is given by its length in steps from the start, where 0 stands for the safe point.
template <class Real>
class FarMoves {
 public:
  FarMoves(const Model& model, const Level<Real>& level, const Point& step, const Point& safe)
      : model_(model),
        graph_(level.graph),
        level_(level),
        stride_(level.stride),
        shared_(safe.shared),
        step_(graph_.padded_nodes(), stride_, graph_.with_ghosts(step.beta.values(), stride_)),
        safe_(graph_.padded_nodes(), stride_, graph_.with_ghosts(safe.beta.values(), stride_)),
        is_far_(find_far_nodes()),
        links_(find_links()),
        sets_(components(graph_, [&](std::size_t edge) { return links_[edge] >= kAlike; })) {
    for (Local node = 0; node < graph_.owned(); ++node) {
      if (is_far_[node] != 0) nodes_.push_back(node);
    }
    make_clusters_rigid();
    find_ties();
  }

  /// The best length for each part of a set.
  std::vector<double> search(double least_gain) {
    constexpr double kLongest = 256;
    std::vector<double> lengths(sets_.parts);
    std::vector<double> best = objectives(0);
    for (double length = 1; length <= kLongest && graph_.comm().any(!nodes_.empty()); length *= 2) {
      const std::vector<double> values = objectives(length);
      for (const Local node : nodes_) {
        const Local part = part_of(node);
        if (!(best[part] - values[part] > (length == 1 ? -least_gain : least_gain))) continue;
        best[part] = values[part];
        lengths[part] = length;
      }
      const auto is_done = [&](Local node) { return lengths[part_of(node)] < length; };
      std::erase_if(nodes_, is_done);
      std::erase_if(ties_, [&](const Tie& tie) { return is_done(tie.node); });
    }
    return lengths;
  }

  [[nodiscard]] Local part_of(Local node) const { return sets_.part_of[node]; }

  void place(Local node, double length, double* beta) const {
    if (length == 0) return copy_row(beta, safe_[node], stride_);
    copy_row(beta, &level_.beta[node * stride_], stride_);
    add_scaled(beta, length - 1, step_[node], stride_);
  }

 private:
  /// A term of the penalty that changes as `node` moves.
  struct Tie {
    Local node;
    Local other;
    bool other_moves;
    double capacity;
  };

  /// Those whose step is many times the mean, or was cut short.
  [[nodiscard]] std::vector<std::uint8_t> find_far_nodes() const {
    constexpr double kManyTimes = 8;
    std::vector<double> lengths(graph_.owned());
    for (Local node = 0; node < lengths.size(); ++node)
      lengths[node] = std::sqrt(dot(step_[node], step_[node], stride_));
    const double mean = graph_.comm().sum(std::reduce(lengths.begin(), lengths.end())) /
                        static_cast<double>(graph_.nodes().total());
    std::vector<std::uint8_t> is_far(graph_.owned());
    std::vector<double> reached(stride_);
    for (Local node = 0; node < lengths.size(); ++node) {
      place(node, 1, reached.data());
      const bool is_cut_short = squared_distance(reached.data(), safe_[node], stride_) >
                                0.01 * lengths[node] * lengths[node] + 1e-12;
      is_far[node] = lengths[node] > kManyTimes * mean || is_cut_short ? 1 : 0;
    }
    return graph_.with_ghosts(std::move(is_far));
  }

  [[nodiscard]] std::vector<Link> find_links() const {
    std::vector<Link> links(graph_.edges());
    for (std::size_t edge = 0; edge < links.size(); ++edge) {
      const Local from = graph_.from()[edge];
      const Local to = graph_.to()[edge];
      if (is_far_[from] + is_far_[to] == 0 || level_.states[edge] == kDropped) continue;
      links[edge] = kTouches;
      if (is_far_[from] != is_far_[to]) continue;
      if (level_.states[edge] >= kFused) {
        links[edge] = kRigid;
      } else if (4 * squared_distance(step_[from], step_[to], stride_) <
                 dot(step_[from], step_[to], stride_)) {
        links[edge] = kAlike;
      }
    }
    return links;
  }

  /// Fused nodes get their mean step, since going on with their own would magnify the swings among them.
  void make_clusters_rigid() {
    const Partition clusters = components(graph_, [&](std::size_t edge) { return links_[edge] == kRigid; });
    const std::size_t width = stride_ + 1;
    std::vector<double> sums(clusters.parts * width);
    for (const Local node : nodes_) {
      double* sum = &sums[clusters.part_of[node] * width];
      add_scaled(sum, 1, step_[node], stride_);
      sum[stride_] += 1;
    }
    clusters.groups.sum(sums, width);
    for (const Local node : nodes_) {
      const double* sum = &sums[clusters.part_of[node] * width];
      for (std::size_t k = 0; k < stride_; ++k) step_[node][k] = sum[k] / sum[stride_];
    }
    graph_.halo().update(step_[0], stride_);
  }

  void find_ties() {
    const std::vector<Global> names = group_names(graph_, sets_);
    for (std::size_t edge = 0; edge < links_.size(); ++edge) {
      if (links_[edge] == kIdle || links_[edge] == kRigid) continue;
      const Local from = graph_.from()[edge];
      const Local to = graph_.to()[edge];
      const double capacity = level_.capacity[edge];
      if (names[from] == names[to]) {
        ties_.push_back({from, to, true, graph_.share(edge) * capacity});
        continue;
      }
      if (is_far_[from] != 0) ties_.push_back({from, to, false, capacity});
      if (is_far_[to] != 0 && to < graph_.owned()) ties_.push_back({to, from, false, capacity});
    }
  }

  /// Each set's losses and penalties, if it alone went this far.
  [[nodiscard]] std::vector<double> objectives(double length) const {
    std::vector<double> values(sets_.parts);
    std::vector<double> here(stride_);
    std::vector<double> there(stride_);
    for (const Local node : nodes_) {
      place(node, length, here.data());
      values[part_of(node)] += model_.unit_objective(node, here.data(), shared_.data());
    }
    const bool separable = level_.scales.separable;
    for (const Tie& tie : ties_) {
      place(tie.node, length, here.data());
      place(tie.other, tie.other_moves ? length : 0, there.data());
      double sum = 0;
      for (std::size_t k = 0; k < stride_; ++k)
        sum += separable ? std::abs(here[k] - there[k]) : std::pow(here[k] - there[k], 2);
      values[part_of(tie.node)] += tie.capacity * (separable ? sum : std::sqrt(sum));
    }
    sets_.groups.sum(values);
    return values;
  }

  const Model& model_;
  const LocalGraph& graph_;
  const Level<Real>& level_;
  std::size_t stride_;
  const std::vector<double>& shared_;
  Matrix step_;
  Matrix safe_;
  std::vector<std::uint8_t> is_far_;
  std::vector<Link> links_;
  Partition sets_;
  // Of the sets that are still searching.
  std::vector<Local> nodes_;
  std::vector<Tie> ties_;
};

}  // namespace

template <class Real>
void search_far_moves(const Model& model, Level<Real>& level, const Point& step, Point& safe,
                      double least_gain) {
  level.graph.halo().update(level.beta.data(), level.stride);
  FarMoves<Real> moves(model, level, step, safe);
  const std::vector<double> lengths = moves.search(least_gain);
  for (Local node = 0; node < level.graph.owned(); ++node) {
    const double length = lengths[moves.part_of(node)];
    if (length == 0) continue;
    moves.place(node, length, safe.beta[node]);
    copy_row(&level.beta[node * level.stride], safe.beta[node], level.stride);
  }
}

template void search_far_moves(const Model&, Level<float>&, const Point&, Point&, double);
template void search_far_moves(const Model&, Level<double>&, const Point&, Point&, double);

}  // namespace pairfuse
