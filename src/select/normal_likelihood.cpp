#include <algorithm>
#include <cmath>

#include "base/buckets.hpp"
#include "model/forms.hpp"
#include "select/mixture.hpp"

namespace pairfuse {
namespace {

/// A unit's mean is normal about its centre, with the common covariance over the weight of its rows.
class NormalLikelihood : public Likelihood {
 public:
  NormalLikelihood(Communicator comm, const Model& model, const OwnFits& own)
      : comm_(std::move(comm)),
        p_(model.shape().p),
        means_(own.point.beta),
        variance_(own.variance),
        units_(static_cast<double>(comm_.count(model.units()))) {
    Quadratic expansion;
    model.expand(own.point, expansion);
    weights_ = mean_curvatures(expansion);
  }

  void evaluate(const std::vector<Local>& units, Mixture& mixture) const override {
    const bool whitens = !mixture.whitener.empty();
    double log_scale = static_cast<double>(p_) * std::log(mixture.dispersion) / 2;
    Matrix centres = mixture.centres;
    for (std::size_t k = 0; whitens && k < p_; ++k) log_scale -= std::log(mixture.whitener[k * p_ + k]);
    for (std::size_t cluster = 0; whitens && cluster < mixture.size(); ++cluster)
      multiply(mixture.whitener.data(), p_, p_, mixture.centres[cluster], centres[cluster]);
    mixture.costs = Matrix(units.size(), mixture.size());
    std::vector<double> whitened(p_);
    with_size(p_, [&](auto p) {
      for (std::size_t k = 0; k < units.size(); ++k) {
        const double* mean = means_[units[k]];
        if (whitens)
          multiply(mixture.whitener.data(), p, p, std::exchange(mean, whitened.data()), whitened.data());
        const double factor = weights_[units[k]] / (2 * mixture.dispersion);
        for (std::size_t cluster = 0; cluster < mixture.size(); ++cluster)
          mixture.costs[k][cluster] = factor * squared_distance(mean, centres[cluster], p) + log_scale;
      }
    });
  }

  void update(const std::vector<Local>& units, Mixture& mixture) const override {
    // Sums are of the distances from the old centres, which keeps their digits.
    const bool full = mixture.is_loose;
    Matrix moves(mixture.size(), p_ + 1);
    std::vector<double> scatter(full ? p_ * p_ : 1);
    std::vector<double> away(p_);
    const auto add_scatter = [&](double weight) {
      if (!full) scatter[0] += weight * dot(away.data(), away.data(), p_);
      for (std::size_t a = 0; full && a < p_; ++a)
        add_scaled(&scatter[a * p_], weight * away[a], away.data(), a + 1);
    };
    for (std::size_t k = 0; k < units.size(); ++k) {
      for (std::size_t cluster = 0; cluster < mixture.size(); ++cluster) {
        if (mixture.memberships[k][cluster] < 1e-3) continue;
        const double weight = mixture.memberships[k][cluster] * weights_[units[k]];
        for (std::size_t a = 0; a < p_; ++a) away[a] = means_[units[k]][a] - mixture.centres[cluster][a];
        add_scaled(moves[cluster], weight, away.data(), p_);
        moves[cluster][p_] += weight;
        add_scatter(weight);
      }
    }
    comm_.sum(moves.values());
    comm_.sum(scatter);
    for (std::size_t cluster = 0; cluster < mixture.size(); ++cluster) {
      const double weight = moves[cluster][p_];
      if (weight == 0) continue;
      for (std::size_t a = 0; a < p_; ++a)
        mixture.centres[cluster][a] += away[a] = moves[cluster][a] / weight;
      add_scatter(-weight);
    }
    set_scatter(std::move(scatter), static_cast<double>(comm_.count(units.size())), mixture);
  }

  [[nodiscard]] double scatter_parameters(const Mixture& mixture) const override {
    const auto p = static_cast<double>(p_);
    return mixture.is_loose ? p * (p + 1) / 2 - 1 : 0;
  }
  [[nodiscard]] bool can_be_loose() const override {
    constexpr std::size_t kMostCovaried = 100;
    return p_ > 1 && p_ <= kMostCovaried && units_ >= 5 * static_cast<double>(p_ + 2);
  }

 private:
  void set_scatter(std::vector<double> scatter, double count, Mixture& mixture) const {
    // Without a floor, clusters of duplicates would have an infinite likelihood.
    const double size = dot(mixture.centres[0], mixture.centres[0], mixture.centres.values().size());
    const double least = std::max({variance_, 1e-22 * size / static_cast<double>(mixture.size()), 1e-200});
    if (!mixture.is_loose) {
      mixture.dispersion = std::max(scatter[0] / (count * static_cast<double>(p_)), least);
      mixture.whitener.clear();
      return;
    }
    // A direction in which the values hardly vary, or take a few levels only, must not count for everything.
    std::vector<double> between(p_);
    for (std::size_t a = 0; a < p_; ++a) {
      double mean = 0;
      for (std::size_t cluster = 0; cluster < mixture.size(); ++cluster)
        mean += mixture.shares[cluster] * mixture.centres[cluster][a];
      for (std::size_t cluster = 0; cluster < mixture.size(); ++cluster)
        between[a] += mixture.shares[cluster] * std::pow(mixture.centres[cluster][a] - mean, 2);
    }
    for (double& entry : scatter) entry /= count;
    for (std::size_t a = 0; a < p_; ++a) {
      double& diagonal = scatter[a * p_ + a];
      diagonal = std::max(diagonal + 1e-3 * (diagonal + between[a]), least);
    }
    mixture.dispersion = 1;
    mixture.whitener = inverse_cholesky(scatter, p_);
  }

  Communicator comm_;
  std::size_t p_;
  const Matrix& means_;
  double variance_;
  double units_;
  std::vector<double> weights_;
};

}  // namespace

std::unique_ptr<Likelihood> normal_likelihood(const Communicator& comm, const Model& model,
                                              const OwnFits& own) {
  return std::make_unique<NormalLikelihood>(comm, model, own);
}

}  // namespace pairfuse
