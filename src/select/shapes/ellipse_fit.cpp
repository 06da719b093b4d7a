#include "select/shapes/ellipse_fit.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/log_bins.hpp"
#include "base/vectors.hpp"
#include "parallel/stop.hpp"
#include "select/shapes/covariances.hpp"
#include "select/shapes/embedding.hpp"

namespace pairfuse {
namespace {

/// A round of EM lists each point's likely clusters and chooses the model once, and then takes a few steps.
constexpr int kStepsPerRound = 4;
constexpr int kMostRounds = 15;
/// EM ends when a round gains less than this, in all and for each point,
constexpr double kLeastGain = 0.5;
constexpr double kLeastGainPerPoint = 5e-4;
/// or when so many rounds like the last would not reach the fit to beat, for it slows down.
constexpr double kRoundsInHand = 4;
/// A membership below this is dropped for a round.
constexpr double kNegligible = 1e-3;
/// The background's share when it is first tried.
constexpr double kTrialBackground = 0.02;
/// A larger share would let it stand in for a broad cluster.
constexpr double kMostBackground = 1.0 / 3;
/// Among fewer points, the box around them is too poor an estimate of its extent.
constexpr std::size_t kFewestForBackground = 50;

class Em {
 public:
  Em(const Cloud& cloud, const std::vector<Local>& labels, std::size_t count)
      : cloud_(cloud), p_(cloud.points.columns()), backgrounds_(cloud.size()), log_densities_(cloud.size()) {
    fit_.mixture.centres = Matrix(count, p_);
    for (const Local label : labels) {
      starts_.push_back(members_.size());
      if (label != kNoLocal) members_.push_back({label, 1, 0});
    }
    starts_.push_back(members_.size());
  }

  std::optional<EllipseFit> run(double to_beat) && {
    double last = std::numeric_limits<double>::infinity();
    for (int round = 0; round < kMostRounds; ++round) {
      bool has_changed = false;
      for (int step = 0; step < kStepsPerRound; ++step) {
        heed_stop();
        if (!maximise(step == 0)) return std::nullopt;
        if (step == 0 && round > 0) has_changed = choose_background();
        expect(step == 0);
        if (step == 0 || (step == 2 && round == 0)) choose_tails();
      }
      score();
      const double gain = last - bic_;
      last = bic_;
      if (has_changed) continue;
      if (gain < kLeastGain + kLeastGainPerPoint * static_cast<double>(cloud_.size()) ||
          fit_.criterion - kRoundsInHand * gain > to_beat)
        break;
    }
    return std::move(*this).finish();
  }

 private:
  [[nodiscard]] std::span<Membership> members_of(std::size_t point) {
    return std::span(members_).subspan(starts_[point], starts_[point + 1] - starts_[point]);
  }

  void expect(bool relist) {
    if (relist) members_.clear();
    for (std::size_t point = 0; point < cloud_.size(); ++point) {
      if (relist) {
        fit_.mixture.list_nearby(cloud_.points[point], members_);
        starts_[point + 1] = members_.size();
      }
      const auto [log_density, background] =
          fit_.mixture.evaluate(cloud_.points[point], cloud_.inflations[point], members_of(point));
      log_densities_[point] = log_density;
      backgrounds_[point] = background;
      if (!relist) continue;
      members_.erase(
          std::remove_if(members_.begin() + static_cast<std::ptrdiff_t>(starts_[point]), members_.end(),
                         [](const Membership& member) { return member.probability < kNegligible; }),
          members_.end());
      starts_[point + 1] = members_.size();
    }
  }

  /// False if a cluster has no points.
  bool maximise(bool choose_form) {
    Ellipses& mixture = fit_.mixture;
    Scatters scatters{std::vector<double>(mixture.size()), Matrix(mixture.size(), p_ * p_), cloud_.floors};
    // Sums are of the distances from the old centres, which keeps their digits.
    Matrix moves(mixture.size(), p_ + 1);
    // Otherwise only the diagonals of the products are read.
    const bool is_full = choose_form || fit_.form.structure == CovarianceForm::Structure::full;
    double background = 0;
    with_size(p_, [&](auto p) {
      std::array<double, Embedding::kMostDimensions> away{};
      for (std::size_t point = 0; point < cloud_.size(); ++point) {
        background += backgrounds_[point];
        for (const auto& [cluster, probability, squares] : members_of(point)) {
          const double share = probability * (1 - backgrounds_[point]);
          const double robustness =
              mixture.freedom == Ellipses::kNormal
                  ? 1
                  : (mixture.freedom + static_cast<double>(p)) / (mixture.freedom + squares);
          const double weight = share * robustness / cloud_.inflations[point];
          scatters.counts[cluster] += share;
          moves[cluster][p] += weight;
          for (std::size_t k = 0; k < p; ++k) {
            away[k] = cloud_.points[point][k] - mixture.centres[cluster][k];
            moves[cluster][k] += weight * away[k];
            double* products = scatters.products[cluster] + k * p;
            if (is_full) add_scaled(products, weight * away[k], away.data(), k);
            products[k] += weight * away[k] * away[k];
          }
        }
      }
    });
    double total = 0;
    for (std::size_t cluster = 0; cluster < mixture.size(); ++cluster) {
      if (!(scatters.counts[cluster] > kNegligible)) return false;
      total += scatters.counts[cluster];
      for (std::size_t k = 0; k < p_; ++k) {
        const double move = moves[cluster][k] / moves[cluster][p_];
        mixture.centres[cluster][k] += move;
        add_scaled(scatters.products[cluster] + k * p_, -move, moves[cluster], k + 1);
      }
    }
    Covariances covariances = choose_form ? best_covariances(scatters, cloud_.parameter_cost)
                                          : estimate_covariances(scatters, fit_.form);
    fit_.form = covariances.form;
    mixture.whiteners = std::move(covariances.whiteners);
    background = std::min(background, total * kMostBackground / (1 - kMostBackground));
    total += background;
    mixture.shares = scatters.counts;
    for (double& share : mixture.shares) share /= total;
    mixture.background_density = background / total / volume_;
    mixture.prepare();
    return true;
  }

  /// The degrees of freedom, with a common factor on the scales, that suit the points' distances best.
  void choose_tails() {
    using Bins = LogBins<3, 32>;
    std::array<std::pair<double, double>, Bins::kCount> bins{};
    for (std::size_t point = 0; point < cloud_.size(); ++point) {
      for (const Membership& member : members_of(point)) {
        auto& [count, sum] = bins[Bins::of(member.squared_distance)];
        count += member.probability * (1 - backgrounds_[point]);
        sum += member.probability * (1 - backgrounds_[point]) * member.squared_distance;
      }
    }
    const auto p = static_cast<double>(p_);
    const auto deviance = [&](double freedom, double factor) {
      const double height = log_student_constant(freedom, p) - p / 2 * std::log(factor);
      double total = freedom == Ellipses::kNormal ? 0 : cloud_.parameter_cost;
      for (const auto& [count, sum] : bins)
        total -= count > 0 ? 2 * count * (height + log_student_kernel(freedom, p, sum / count / factor)) : 0;
      return total;
    };
    // The factor keeps a point at the typical distance as far out.
    const auto breadth = [](double freedom) { return freedom == Ellipses::kNormal ? 1 : 1 + 1.5 / freedom; };
    Ellipses& mixture = fit_.mixture;
    const double was = mixture.freedom;
    double least = std::numeric_limits<double>::infinity();
    for (const double freedom : {Ellipses::kNormal, 30.0, 12.0, 6.0, 4.0, 2.5, 1.5}) {
      const double tried = deviance(freedom, breadth(was) / breadth(freedom));
      if (tried < least) least = tried, mixture.freedom = freedom;
    }
    for (Membership& member : members_) member.squared_distance *= breadth(mixture.freedom) / breadth(was);
  }

  /// Tries a background once if there are points far out, and drops one that does not earn its parameter.
  /// True if it did either.
  bool choose_background() {
    Ellipses& mixture = fit_.mixture;
    const double was = mixture.background_density * volume_;
    if (was == 0 && (has_tried_background_ || cloud_.size() < kFewestForBackground)) return false;
    // These keep the terms finite.
    constexpr double kLeastShare = 1e-30;
    constexpr double kLargestExponent = 600;
    double gain = 0;
    for (std::size_t point = 0; point < cloud_.size(); ++point) {
      gain += was > 0 ? std::log((1 - was) / std::max(1 - backgrounds_[point], kLeastShare))
                      : std::log(1 - kTrialBackground +
                                 kTrialBackground / volume_ *
                                     std::exp(std::min(-log_densities_[point], kLargestExponent)));
    }
    if (was > 0 ? 2 * gain > cloud_.parameter_cost : gain <= 0 && mixture.freedom == Ellipses::kNormal)
      return false;
    has_tried_background_ = true;
    const double share = was > 0 ? 0 : kTrialBackground;
    for (double& own : mixture.shares) own *= (1 - share) / (1 - was);
    mixture.background_density = share / volume_;
    mixture.prepare();
    return true;
  }

  void score() {
    const Ellipses& mixture = fit_.mixture;
    double entropy = 0;
    fit_.deviance = -2 * cloud_.log_jacobian;
    for (std::size_t point = 0; point < cloud_.size(); ++point) {
      fit_.deviance -= 2 * log_densities_[point];
      for (const Membership& member : members_of(point)) {
        if (member.probability > 0 && member.probability < 1)
          entropy -= (1 - backgrounds_[point]) * member.probability * std::log(member.probability);
      }
    }
    fit_.parameters = cloud_.map_parameters + static_cast<double>(mixture.size() * (p_ + 1) - 1) +
                      fit_.form.parameters(mixture.size(), p_) +
                      (mixture.freedom == Ellipses::kNormal ? 0 : 1) +
                      (mixture.background_density > 0 ? 1 : 0);
    bic_ = fit_.deviance + cloud_.cost_of(fit_.parameters);
    fit_.criterion = bic_ + cloud_.overlap_cost * entropy;
  }

  std::optional<EllipseFit> finish() && {
    std::vector<double> sizes(fit_.mixture.size());
    std::map<std::pair<Local, Local>, double> shared;
    for (std::size_t point = 0; point < cloud_.size(); ++point) {
      const Local label = std::ranges::max(members_of(point), {}, &Membership::probability).cluster;
      fit_.labels.push_back(label);
      sizes[label] += 1 - backgrounds_[point];
      for (const Membership& member : members_of(point)) {
        if (member.cluster != label) shared[{label, member.cluster}] += member.probability;
      }
    }
    if (std::ranges::min(sizes) < (sizes.size() > 1 ? static_cast<double>(cloud_.least_size()) - 0.5 : 0) ||
        !std::isfinite(fit_.criterion))
      return std::nullopt;
    fit_.mixture.least_density = 1 / (volume_ * static_cast<double>(cloud_.size()));
    fit_.overlaps.assign(sizes.size(), {0, kNoLocal});
    for (const auto& [pair, sum] : shared)
      fit_.overlaps[pair.first] = std::max(fit_.overlaps[pair.first], {sum / sizes[pair.first], pair.second});
    return std::move(fit_);
  }

  const Cloud& cloud_;
  std::size_t p_;
  double volume_ = cloud_.box_volume();
  EllipseFit fit_;
  double bic_ = 0;
  bool has_tried_background_ = false;
  std::vector<Membership> members_;
  std::vector<std::size_t> starts_;  // Of each point's members.
  std::vector<double> backgrounds_;
  std::vector<double> log_densities_;
};

}  // namespace

double Cloud::box_volume() const {
  double volume = 1;
  for (std::size_t k = 0; k < points.columns(); ++k) {
    const auto [low, high] = std::ranges::minmax(observed_column(points, k));
    volume *= std::max(high - low, std::sqrt(12 * floors[k]));
  }
  return volume;
}

std::optional<EllipseFit> fit_ellipses(const Cloud& cloud, const std::vector<Local>& labels,
                                       std::size_t count, double to_beat) {
  return Em(cloud, labels, count).run(to_beat);
}

}  // namespace pairfuse
