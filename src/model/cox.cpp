#include <algorithm>
#include <cmath>

#include "model/block_family.hpp"
#include "model/exponential.hpp"
#include "model/regression.hpp"

namespace pairfuse {
namespace {

/// Cox's partial likelihood, with a baseline per unit and Efron's ties. Where d rows of total weight W die
/// together, the kth of them, from 0, costs (W / d) log S, less its weight times its η. S = A + f D with
/// f = 1 − k / d, where D is the sum of weight · e^η over those rows, and A that over the others at risk.
///
/// In the order of falling times, with the censored first, each S is a mix of two running sums.
class Cox : public BlockFamily {
 public:
  Cox() : BlockFamily({.has_dual = true, .has_pearson_residuals = false}) {}

  [[nodiscard]] std::unique_ptr<Family> for_rows(const Rows& rows) const override {
    auto own = std::make_unique<Cox>();
    for (std::size_t unit = 0; unit < rows.units(); ++unit) own->add_unit(rows, unit);
    return own;
  }

  void evaluate(const FamilyRows& unit, const UnitValues& out) const override {
    select(unit);
    if (order_.size() < unit.count) clear(unit, out);
    if (order_.empty()) return;
    const std::size_t count = order_.size();
    find_risks(unit);
    sum_at_risk([&](std::size_t at) { return weighted_[at]; },
                [&](std::size_t at, double sum) { sums_[at] = sum; });
    if (out.loss != nullptr) find_losses(unit, out.loss);
    if (out.residual == nullptr) return;
    // From here on, `sums_` has each death's step of the cumulative hazard over its S.
    for (std::size_t at = 0; at < count; ++at) {
      const double inverse = 1 / sums_[at];
      sums_[at] = (hazards_[at] = steps_[at] * inverse) * inverse;
    }
    sum_while_at_risk<false>(hazards_.data(), [&](std::size_t at, double hazard) {
      expected_[at] = weighted_[at] * hazard;
      out.residual[order_[at]] = (steps_[at] > 0 ? 1 : 0) - risks_[at] * hazard;
    });
    if (out.variance != nullptr) {
      sum_while_at_risk<true>(sums_.data(), [&](std::size_t at, double sum) {
        const double own = expected_[at] - weighted_[at] * (weighted_[at] * sum);
        out.variance[order_[at]] = std::max(own / unit.weights[order_[at]], 0.0);
      });
    }
    for (std::size_t first = 0; first < out.directions.size(); first += unit.count) {
      const double* direction = &out.directions[first];
      double* product = out.products + first;
      sum_at_risk([&](std::size_t at) { return weighted_[at] * direction[order_[at]]; },
                  [&](std::size_t at, double sum) { hazards_[at] = sums_[at] * sum; });
      sum_while_at_risk<false>(hazards_.data(), [&](std::size_t at, double sum) {
        product[order_[at]] = expected_[at] * direction[order_[at]] - weighted_[at] * sum;
      });
    }
  }

 private:
  /// The rows that die together with one, itself included, and its f. A censored row is alone.
  struct Tie {
    Local first;
    Local end;
    double share;
  };

  void add_unit(const Rows& rows, std::size_t unit) {
    const std::size_t first = rows.first(unit);
    const auto key = [&](Local row) {
      return std::pair(-rows.y[first + row][0], value_or(rows.status, first + row, 1));
    };
    std::vector<Local> order;
    for (Local row = 0; first + row < rows.first(unit + 1); ++row) {
      if (has_weight(rows, first + row)) order.push_back(row);
    }
    std::ranges::stable_sort(order, {}, key);
    // A row that is censored before every event is never at risk.
    while (!order.empty() && key(order.back()).second == 0) order.pop_back();
    std::vector<Tie> ties;
    bool has_ties = false;
    for (Local at = 0, end = 0; at < order.size(); at = end) {
      const bool dies = key(order[at]).second != 0;
      double weight = 0;
      for (end = at; end < order.size() && (end == at || (dies && key(order[end]) == key(order[at]))); ++end)
        weight += value_or(rows.weights, first + order[end], 1);
      const double deaths = end - at;
      has_ties |= deaths > 1;
      for (Local k = at; k < end; ++k) ties.push_back({at, end, (end - k) / deaths});
      all_steps_.insert(all_steps_.end(), end - at, dies ? weight / deaths : 0);
    }
    orders_.insert(orders_.end(), order.begin(), order.end());
    if (has_ties) all_ties_.insert(all_ties_.end(), ties.begin(), ties.end());
    starts_.push_back({orders_.size(), all_ties_.size()});
    if (sums_.size() > order.size()) return;
    for (auto* values : {&logs_, &risks_, &weighted_, &carries_, &sums_, &hazards_, &expected_, &running_})
      values->resize(order.size() + 1);
  }

  void select(const FamilyRows& unit) const {
    const auto [first, first_tie] = starts_[unit.first_unit];
    const auto [end, end_tie] = starts_[unit.end_unit];
    order_ = {orders_.data() + first, end - first};
    steps_ = all_steps_.data() + first;
    ties_ = end_tie > first_tie ? &all_ties_[first_tie] : nullptr;
  }

  [[nodiscard]] Tie tie_of(Local at) const { return ties_ != nullptr ? ties_[at] : Tie{at, at + 1, 1}; }

  /// A risk is e^(η − shift). The shift rises to any η that is far above it, and the row's carry, otherwise
  /// 1, then brings the sums over the rows before it into step.
  void find_risks(const FamilyRows& unit) const {
    // The squares of greater risks could overflow.
    constexpr double kGreatestLogRisk = 200;
    const std::size_t count = order_.size();
    double shift = unit.eta[order_[0]];
    double top = 0;
    for (std::size_t at = 0; at < count; ++at) {
      top = std::max(top, risks_[at] = logs_[at] = unit.eta[order_[at]] - shift);
      carries_[at] = 1;
    }
    for (Local at = 0; top > kGreatestLogRisk && at < count; at = tie_of(at).end) {
      double greatest = shift;
      for (Local k = at; k < tie_of(at).end; ++k) greatest = std::max(greatest, unit.eta[order_[k]]);
      if (greatest - shift > kGreatestLogRisk)
        carries_[at] = std::exp(std::exchange(shift, greatest) - greatest);
      for (Local k = at; k < tie_of(at).end; ++k) risks_[k] = logs_[k] = unit.eta[order_[k]] - shift;
    }
    exponentiate(risks_.data(), count);
    for (std::size_t at = 0; at < count; ++at) weighted_[at] = unit.weights[order_[at]] * risks_[at];
  }

  /// Gives `take` each row's sum of `value` over those at risk, in which its tied rows count f times.
  template <class Value, class Take>
  void sum_at_risk(Value value, Take take) const {
    double sum = 0;
    for (std::size_t at = 0; at < order_.size(); ++at) {
      sum = sum * carries_[at] + value(at);
      if (ties_ == nullptr) take(at, sum);
      running_[at + 1] = sum;
    }
    running_[0] = 0;
    for (std::size_t at = 0; ties_ != nullptr && at < order_.size(); ++at) {
      const auto [first, end, share] = ties_[at];
      take(at, (1 - share) * carries_[first] * running_[first] + share * running_[end]);
    }
  }

  /// Its transpose: gives `take` each row's sum of the values of those whose S it is in. With `kSquares`, it
  /// counts in each as the square of what it does there.
  template <bool kSquares, class Take>
  void sum_while_at_risk(const double* values, Take take) const {
    const auto power = [](double factor) { return kSquares ? factor * factor : factor; };
    if (ties_ != nullptr) {
      std::fill_n(running_.data(), order_.size() + 1, 0);
      for (std::size_t at = 0; at < order_.size(); ++at) {
        const auto [first, end, share] = ties_[at];
        running_[first] += (1 - power(share)) * power(carries_[first]) * values[at];
        running_[end] += power(share) * values[at];
      }
      values = &running_[1];
    }
    double sum = 0;
    for (std::size_t at = order_.size(); at-- > 0; sum *= power(carries_[at])) take(at, sum += values[at]);
  }

  void find_losses(const FamilyRows& unit, double* loss) const {
    std::copy_n(sums_.data(), order_.size(), hazards_.data());
    take_logarithms(hazards_.data(), order_.size());
    for (std::size_t at = 0; at < order_.size(); ++at) {
      const Local row = order_[at];
      // Tied rows may differ in weight, but each log S has their mean.
      loss[row] = steps_[at] / unit.weights[row] * hazards_[at] - (steps_[at] > 0 ? 1 : 0) * logs_[at] -
                  unit.saturated[row];
    }
  }

  /// The loss is least where those that die together have one risk, far above all later ones.
  double unit_constants(const FamilyRows& unit, double* saturated) const override {
    select(unit);
    for (Local at = 0; at < order_.size(); ++at) {
      if (steps_[at] == 0) continue;
      const double left = steps_[at] * (tie_of(at).end - at);
      saturated[order_[at]] = left == 1 ? 0 : steps_[at] / unit.weights[order_[at]] * std::log(left);
    }
    return 0;
  }

  // Per unit: its rows that are ever at risk, in order; their W / d, or 0 if censored; and their ties, if it
  // has any.
  std::vector<Local> orders_;
  std::vector<double> all_steps_;
  std::vector<Tie> all_ties_;
  std::vector<std::pair<std::size_t, std::size_t>> starts_{{0, 0}};
  // Of the unit at hand, in its order.
  mutable std::span<const Local> order_;
  mutable const double* steps_ = nullptr;
  mutable const Tie* ties_ = nullptr;
  mutable std::vector<double> logs_, risks_, weighted_, carries_, sums_, hazards_, expected_, running_;
};

std::string_view objection(double y, double /*trials*/) { return y < 0 ? "a time cannot be negative" : ""; }

}  // namespace

ModelType cox_model() {
  return regression_type(
      {.name = "cox", .outcome = Outcome::response, .objection = objection, .has_status = true},
      std::make_shared<Cox>(), [](double eta) { return std::exp(eta); });
}

}  // namespace pairfuse
