#include "select/inference/sandwich.hpp"

#include <algorithm>

#include "select/inference/member_equations.hpp"
#include "select/inference/products.hpp"

namespace pairfuse {
namespace {

/// The series for (I − H A⁻¹)^−½ ends when a term is this small, in squares, beside the first,
constexpr double kSeriesTolerance = 1e-8;
/// or after this many, which bounds the correction where a leverage is next to 1.
constexpr int kMostSeriesTerms = 50;
/// A share stays this far below 1, so that `VarianceShares::noise` keeps its digits.
constexpr double kGreatestShare = 0.9999;

/// Adds one unit after another to a Sandwich.
class SandwichSums {
 public:
  SandwichSums(const Refit& refit, const Information& information, Sandwich& sandwich)
      : refit_(refit),
        information_(information),
        sandwich_(sandwich),
        p_(refit.shape().p),
        q_(refit.shape().q),
        variances_(information.variances()),
        reduced_(q_),
        own_shares_(p_),
        shared_shares_(q_) {}

  void add_unit(std::size_t first_member, std::size_t count) {
    parts_ = {refit_.clusters().part_of.data() + first_member, count};
    while (equations_.size() < count) equations_.emplace_back(refit_.model);
    scores_.resize(count * (p_ + q_));
    for (std::size_t k = 0; k < count; ++k) {
      const std::size_t member = first_member + k;
      const double weight = refit_.members.weight(member);
      const double* shared = refit_.estimate.shared.data();
      equations_[k].expand(refit_.members.node(member), weight, refit_.beta(member), shared);
      equations_[k].find_score(refit_.beta(member), shared, scores(k));
      for (std::size_t term = 0; term < p_ + q_; ++term) scores(k)[term] *= weight;
    }
    const double size = find_moves();
    sum_ = moves_;
    add_products(sandwich_.plain);
    if (sandwich_.joint.rows() > 0) add_joint_products();
    correct_moves(size);
    add_products(sandwich_.corrected);
    add_shares();
  }

 private:
  double* scores(std::size_t member) { return &scores_[member * (p_ + q_)]; }

  /// Sets `moves_` to each member's H⁻¹u, and then ψ. Returns U'A⁻¹U.
  double find_moves() {
    moves_.resize(parts_.size() * p_ + q_);
    std::ranges::fill(reduced_, 0);
    double size = 0;
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      information_.solve_own(parts_[k], scores(k), &moves_[k * p_], reduced_.data());
      size += dot(scores(k), &moves_[k * p_], p_);
    }
    double* psi = moves_.data() + parts_.size() * p_;
    information_.solve_shared(reduced_.data(), psi);
    return size + dot(reduced_.data(), psi, q_);
  }

  /// Sets `sum_` to the moves of the corrected scores, by the binomial series, from those of the plain ones.
  void correct_moves(double first_size) {
    sum_ = moves_;
    double coefficient = 1;
    for (int power = 1; power < kMostSeriesTerms; ++power) {
      const double* psi = moves_.data() + parts_.size() * p_;
      for (std::size_t k = 0; k < parts_.size(); ++k) {
        information_.follow(parts_[k], psi, &moves_[k * p_]);
        equations_[k].multiply(&moves_[k * p_], psi, scores(k));
      }
      const double size = find_moves();
      coefficient *= 1 - 0.5 / power;
      add_scaled(sum_.data(), coefficient, moves_.data(), sum_.size());
      if (!(coefficient * coefficient * size > kSeriesTolerance * first_size)) return;
    }
  }

  /// Takes the own moves in `sum_` to the data's units, and adds their products.
  void add_products(MoveProducts& products) {
    const std::span<const double> psi = std::span(sum_).last(q_);
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      double* own = &sum_[k * p_];
      const std::size_t first = parts_[k] * p_;
      refit_.design.to_data_units(own, nullptr);
      for (std::size_t term = 0; term < p_; ++term) products.own[first + term] += own[term] * own[term];
      if (q_ > 0) add_outer(products.cross[first], q_, 1, {own, p_}, psi);
    }
    add_outer(products.shared[0], q_, 1, psi, psi);
  }

  /// Only those of the own moves, and only below the diagonal.
  void add_joint_products() {
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      for (std::size_t l = 0; l < parts_.size(); ++l) {
        for (std::size_t term = 0; parts_[l] <= parts_[k] && term < p_; ++term) {
          add_scaled(sandwich_.joint[parts_[k] * p_ + term] + parts_[l] * p_, sum_[k * p_ + term],
                     &sum_[l * p_], k == l ? term + 1 : p_);
        }
      }
    }
  }

  void add_shares() {
    std::ranges::fill(shared_shares_, 0);
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      const std::size_t first = parts_[k] * p_;
      if (refit_.shape().curvature == Curvature::dense) {
        find_dense_shares(k);
      } else {
        // Without covariates, the information of a cluster's units is proportional.
        for (std::size_t term = 0; term < p_; ++term)
          own_shares_[term] = equations_[k].diagonal(term) * information_.inverse_diagonal(parts_[k], term);
      }
      for (std::size_t term = 0; term < p_; ++term) sandwich_.shares[first + term].add(own_shares_[term]);
    }
    for (std::size_t j = 0; j < q_; ++j) sandwich_.shares[refit_.first_shared() + j].add(shared_shares_[j]);
  }

  /// The model gives a member's score the variance Σ l l', so that of its move is the sum over the roots l.
  void find_dense_shares(std::size_t member) {
    const std::size_t first = parts_[member] * p_;
    equations_[member].find_roots(roots_);
    std::ranges::fill(own_shares_, 0);
    double* own = moves_.data();
    double* psi = own + p_;
    for (std::size_t root = 0; root < roots_.size(); root += p_ + q_) {
      std::ranges::fill(reduced_, 0);
      information_.solve_own(parts_[member], &roots_[root], own, reduced_.data());
      information_.solve_shared(reduced_.data(), psi);
      information_.follow(parts_[member], psi, own);
      refit_.design.to_data_units(own, psi);
      refit_.design.shared_to_data_units(psi);
      for (std::size_t term = 0; term < p_; ++term)
        own_shares_[term] += own[term] * own[term] / variances_[first + term];
      for (std::size_t j = 0; j < q_; ++j)
        shared_shares_[j] += psi[j] * psi[j] / variances_[refit_.first_shared() + j];
    }
  }

  const Refit& refit_;
  const Information& information_;
  Sandwich& sandwich_;
  std::size_t p_;
  std::size_t q_;
  std::vector<double> variances_;
  // The rest is about the present unit.
  std::span<const Local> parts_;
  std::vector<MemberEquations> equations_;
  std::vector<double> scores_, moves_, sum_, reduced_, roots_, own_shares_, shared_shares_;
};

void sum_over_ranks(const Refit& refit, MoveProducts& products) {
  const auto [p, q, form] = refit.shape();
  refit.clusters().groups.sum(products.own, p);
  if (q == 0) return;
  refit.clusters().groups.sum(products.cross.values(), p * q);
  refit.comm.sum(products.shared.values());
}

void complete_joint(const Refit& refit, Sandwich& sandwich) {
  Matrix& joint = sandwich.joint;
  const std::size_t first = refit.first_shared();
  refit.comm.sum(joint.values());
  for (std::size_t row = 0; row < joint.rows(); ++row) {
    for (std::size_t column = 0; column <= row; ++column) {
      if (row >= first) {
        joint[row][column] = (column < first ? sandwich.plain.cross[column]
                                             : sandwich.plain.shared[column - first])[row - first];
      }
      joint[column][row] = joint[row][column];
    }
  }
}

}  // namespace

double MoveProducts::variance(const Combination& combination) const {
  const std::vector<double>& w = combination.shared;
  double sum = quadratic_form(shared, w);
  for (const auto& [estimate, sign] : {std::pair(combination.plus, 1), std::pair(combination.minus, -1)}) {
    if (estimate != Combination::kNone)
      sum += own[estimate] + 2 * sign * dot(cross[estimate], w.data(), w.size());
  }
  return std::max(sum, 0.0);
}

double joint_variance(const Matrix& joint, const Combination& combination) {
  std::vector<double> weights(joint.rows() - combination.shared.size());
  if (combination.plus != Combination::kNone) weights[combination.plus] = 1;
  if (combination.minus != Combination::kNone) weights[combination.minus] = -1;
  weights.insert(weights.end(), combination.shared.begin(), combination.shared.end());
  return std::max(quadratic_form(joint, weights), 0.0);
}

void VarianceShares::add(double share) {
  const double f = share * share / (1 - std::min(share, kGreatestShare));
  *this = *this + VarianceShares{share, share * share, f, f * f};
}

VarianceShares VarianceShares::operator+(const VarianceShares& other) const {
  return {total + other.total, squares + other.squares, levered + other.levered,
          levered_squares + other.levered_squares};
}

Sandwich find_sandwich(const Refit& refit, const Information& information, bool with_joint) {
  const auto [p, q, form] = refit.shape();
  const std::size_t own = refit.first_shared();
  const MoveProducts zeros{std::vector<double>(own), Matrix(own, q), Matrix(q, q)};
  Sandwich sandwich{zeros, zeros, std::vector<VarianceShares>(own + q),
                    with_joint ? Matrix(own + q, own + q) : Matrix()};
  const std::vector<double> sizes = group_sizes(refit.clusters());
  SandwichSums sums(refit, information, sandwich);
  for (std::size_t first = 0, end = 0; first < refit.member_count(); first = end) {
    while (end < refit.member_count() && refit.members.node(end) == refit.members.node(first)) ++end;
    // The score of a unit that is alone is 0, and there may be millions of them.
    const bool is_alone = q == 0 && end == first + 1 && sizes[refit.clusters().part_of[first]] == 1;
    if (!is_alone) sums.add_unit(first, end - first);
  }
  sum_over_ranks(refit, sandwich.plain);
  sum_over_ranks(refit, sandwich.corrected);
  refit.clusters().groups.sum(sandwich.shares, p);
  for (std::size_t j = 0; j < q; ++j) refit.comm.sum_fields(sandwich.shares[own + j]);
  if (with_joint) complete_joint(refit, sandwich);
  return sandwich;
}

}  // namespace pairfuse
