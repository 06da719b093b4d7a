#pragma once

#include <algorithm>
#include <cmath>
#include <pairfuse/pairfuse.hpp>

/// Squared error up to `corner` times the noise's scale, and absolute error beyond, so that outliers pull
/// less.
class Huber : public pairfuse::Loss {
 public:
  explicit Huber(double scale, double corner = 1.345) : scale_(scale), corner_(corner) {}

  double value(double y, double eta) const noexcept override {
    const double size = std::abs(eta - y) / scale_;
    return size <= corner_ ? size * size / 2 : corner_ * (size - corner_ / 2);
  }
  double slope(double y, double eta) const noexcept override {
    return std::clamp((eta - y) / scale_, -corner_, corner_) / scale_;
  }
  double curvature(double y, double eta) const noexcept override {
    return std::abs(eta - y) / scale_ <= corner_ ? 1 / (scale_ * scale_) : 0;
  }
  // That vanishes in the tails, so the solver steps by a parabola that lies above the loss.
  double step_curvature(double y, double eta) const noexcept override {
    return corner_ / std::max(std::abs(eta - y) / scale_, corner_) / (scale_ * scale_);
  }
  double steepness() const noexcept override { return 0; }

 private:
  double scale_;
  double corner_;
};
