#include "solver/exact_chains.hpp"

#include "graph/forest.hpp"
#include "model/forms.hpp"
#include "parallel/route.hpp"
#include "solver/quadratic/chain.hpp"

namespace pairfuse {
namespace {

/// The first rank holds the chains, at about 100 bytes a value. Beyond this many, several ranks sweep
/// instead.
constexpr Global kMostGatheredValues = 1 << 24;

bool is_separable_on_a_forest(const Fusion& fusion) {
  const Shape& shape = fusion.model.shape();
  const Global nodes = fusion.graph.nodes().total();
  return fusion.model.is_quadratic() && !fusion.is_singular && !fusion.penalty.type->concave &&
         shape.q == 0 &&
         (shape.p == 1 || (fusion.penalty.type->separable && shape.curvature == Curvature::isotropic)) &&
         fusion.graph.total_edges() < nodes &&
         (fusion.comm().size() == 1 || nodes * static_cast<Global>(shape.p) <= kMostGatheredValues);
}

/// A chain is solved in sequence, and so on the first rank. All ranks then certify their own nodes.
class ExactChains : public Solver {
 public:
  ExactChains(const Fusion& fusion, Monitor& monitor, decltype(Method::make) general)
      : fusion_(fusion),
        graph_(fusion.graph),
        monitor_(monitor),
        make_general_(general),
        nodes_(graph_.comm(), std::vector<int>(graph_.owned(), 0)),
        edges_(graph_.comm(), std::vector<int>(graph_.own_edges(), 0)) {}

  /// Collective. False if the graph is not a set of chains.
  bool gather() {
    const std::vector<Local> from = gather_ends(graph_.from());
    const std::vector<Local> to = gather_ends(graph_.to());
    std::optional<Forest> forest = find_forest(nodes_.arrivals(), from, to);
    if (!graph_.comm().all(forest && forest->is_chains)) return false;
    branches_ = std::move(forest.value().branches);
    is_reversed_.resize(branches_.size());
    for (std::size_t k = 0; k < branches_.size(); ++k)
      is_reversed_[k] = branches_[k].edge != kNoLocal && from[branches_[k].edge] != branches_[k].node;

    const std::vector<double> weights =
        gather_edges<double>([&](std::size_t edge) { return fusion_.weights[edge]; });
    const Shape& shape = fusion_.model.shape();
    std::vector<double> records(graph_.owned() * (shape.p + 1));
    with_form(shape, [&](const auto& form) {
      for (std::size_t node = 0; node < graph_.owned(); ++node) {
        copy_row(&records[node * (form.p + 1)], fusion_.expansion.linear(node), form.p);
        records[node * (form.p + 1) + form.p] = form.mean(fusion_.expansion.curvature(node));
      }
    });
    records = nodes_.forward(std::move(records), shape.p + 1);
    for (std::size_t coefficient = 0; coefficient < shape.p; ++coefficient) {
      Buffer<Chain::Link> links(branches_.size());
      for (std::size_t k = 0; k < links.size(); ++k) {
        const auto [node, edge] = branches_[k];
        const double* record = &records[node * (shape.p + 1)];
        links[k] = {record[shape.p], record[coefficient], edge == kNoLocal ? 0 : weights[edge]};
      }
      chains_.emplace_back(std::move(links));
    }
    return true;
  }

  Solution solve(double lambda) override {
    Candidate candidate = certified(lambda);
    if (!(candidate.gap <= monitor_.options().tol)) {
      if (!general_) general_ = make_general_(fusion_, monitor_);
      return general_->solve(lambda);
    }
    const std::int64_t iterations = monitor_.starting_iterations() + 1;
    if (monitor_.options().trace) {
      monitor_.record(iterations, {{"objective", candidate.objective + fusion_.loss_constant},
                                   {"primal_residual", 0},
                                   {"dual_residual", 0}});
    }
    monitor_.limit_reached(iterations, candidate.gap);
    return {std::move(candidate), iterations, Status::converged};
  }

  /// A solve needs nothing from the one before.
  void transfer(StateArchive& /*archive*/, double /*lambda*/) override {}
  [[nodiscard]] std::size_t bytes_per_node() const override {
    return fusion_.model.shape().stride() * sizeof(double);
  }

 private:
  template <class T, class Value>
  [[nodiscard]] std::vector<T> gather_edges(Value value) const {
    std::vector<T> values(graph_.own_edges());
    for (std::size_t k = 0; k < values.size(); ++k) values[k] = static_cast<T>(value(graph_.own_edge(k)));
    return edges_.forward(std::move(values));
  }

  [[nodiscard]] std::vector<Local> gather_ends(const Local* ends) const {
    std::vector<Local> ids(graph_.padded_nodes());
    std::iota(ids.begin(), ids.end(), static_cast<Local>(graph_.nodes().first()));
    graph_.halo().update(ids.data());
    return gather_edges<Local>([&](std::size_t edge) { return ids[ends[edge]]; });
  }

  Candidate certified(double lambda) {
    const Shape& shape = fusion_.model.shape();
    const std::size_t stride = shape.stride();
    std::vector<double> beta;
    beta.reserve(std::max(nodes_.arrivals(), graph_.padded_nodes()) * stride);
    beta.resize(nodes_.arrivals() * stride);
    duals_.reserve(std::max(edges_.arrivals(), graph_.padded_edges()) * stride);
    duals_.resize(edges_.arrivals() * stride);
    std::size_t segments = 0;
    for (std::size_t coefficient = 0; coefficient < shape.p; ++coefficient) {
      segments += chains_[coefficient].solve(lambda, [&](std::size_t k, double value, double dual) {
        const auto [node, edge] = branches_[k];
        beta[node * stride + coefficient] = value;
        if (edge != kNoLocal) duals_[edge * stride + coefficient] = is_reversed_[k] != 0 ? -dual : dual;
      });
    }

    beta = nodes_.backward(std::move(beta), stride);
    beta.resize(graph_.padded_nodes() * stride);
    graph_.halo().update(beta.data(), stride);
    duals_ = edges_.backward(std::move(duals_), stride);
    // From own edges to all. The certificate fills in those that lead to lower ranks.
    duals_.resize(graph_.padded_edges() * stride);
    for (std::size_t k = graph_.own_edges(); k-- > graph_.interior();)
      copy_row(&duals_[graph_.own_edge(k) * stride], &duals_[k * stride], stride);
    Partition clusters = with_size(shape.p, [&](auto p) {
      return components(graph_, [&](std::size_t edge) {
        bool is_fused = fusion_.weights[edge] > 0;
        for (std::size_t k = 0; k < p; ++k)
          is_fused &= beta[graph_.from()[edge] * stride + k] == beta[graph_.to()[edge] * stride + k];
        return is_fused;
      });
    });
    Point point;
    point.beta = Matrix(graph_.padded_nodes(), stride, std::move(beta));
    return certify(fusion_, fusion_.expansion, lambda,
                   {std::move(clusters), std::move(point), graph_.comm().count(segments)}, duals_.data());
  }

  const Fusion& fusion_;
  const LocalGraph& graph_;
  Monitor& monitor_;
  decltype(Method::make) make_general_;
  std::unique_ptr<Solver> general_;
  Route nodes_;  // To the first rank,
  Route edges_;  // as are each rank's own edges.
  Buffer<Forest::Branch> branches_;
  std::vector<std::uint8_t> is_reversed_;  // A branch's edge leads from the parent.
  std::vector<Chain> chains_;
  std::vector<double> duals_;
};

}  // namespace

std::unique_ptr<Solver> with_exact_chains(const Fusion& fusion, Monitor& monitor,
                                          decltype(Method::make) general) {
  if (monitor.options().rho || !is_separable_on_a_forest(fusion)) return general(fusion, monitor);
  auto chains = std::make_unique<ExactChains>(fusion, monitor, general);
  return chains->gather() ? std::move(chains) : general(fusion, monitor);
}

}  // namespace pairfuse
