#include "model/binomial_total.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "base/buffer.hpp"
#include "base/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/binomial_total.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pairfuse::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<double, BinomialTotal::kLanes>;
using Lanes = hn::Vec<Tag>;

HWY_INLINE Lanes all(double value) { return hn::Set(Tag(), value); }
HWY_INLINE Lanes load(const double& first) { return hn::LoadU(Tag(), &first); }
HWY_INLINE void store(Lanes values, double& first) { hn::StoreU(values, Tag(), &first); }
HWY_INLINE Lanes total_of(Lanes values) { return hn::SumOfLanes(Tag(), values); }

struct Complex {
  Lanes real, imaginary;
};

HWY_INLINE Complex times(const Complex& a, const Complex& b) {
  return {hn::NegMulAdd(a.imaginary, b.imaginary, a.real * b.real),
          hn::MulAdd(a.real, b.imaginary, a.imaginary * b.real)};
}

}  // namespace

double level_lanes(BinomialTotal& sum, double level) {
  Lanes mean = all(0);
  Lanes variance = all(0);
  for (std::size_t row = 0; row < sum.padded; row += hn::Lanes(Tag())) {
    const Lanes logit = load(sum.logits[row]) + all(level);
    // Out of range, Highway's Exp returns plausible but wrong numbers.
    const Lanes tail = hn::Exp(Tag(), hn::Max(hn::Neg(hn::Abs(logit)), all(-700)));
    const Lanes likelier = all(1) / (all(1) + tail);
    const Lanes rarer = tail * likelier;
    const Lanes p = hn::IfThenElse(hn::Gt(logit, all(0)), likelier, rarer);
    store(tail, sum.tails[row]);
    store(p, sum.p[row]);
    store(hn::IfThenElse(hn::Gt(logit, all(0)), rarer, likelier), sum.q[row]);
    mean = hn::MulAdd(load(sum.trials[row]), p, mean);
    variance = hn::MulAdd(load(sum.trials[row]), rarer * likelier, variance);
  }
  sum.variance = hn::GetLane(total_of(variance));
  return hn::GetLane(total_of(mean));
}

/// Multiplies the numbers of `from` by Π (q + p e^{iθ})^trials, and scales them to weights. Returns M P(S =
/// s).
double product_lanes(BinomialTotal& sum, const BinomialTotal::Nodes& from) {
  BinomialTotal::Nodes& nodes = sum.nodes;
  Lanes reals = all(0);
  for (std::size_t j = 0; j < from.count; j += hn::Lanes(Tag())) {
    const Lanes versine = load(from.versines[j]);
    const Lanes sine = load(from.sines[j]);
    // Two products take turns, so that neither waits.
    Complex product{load(from.real[j]), load(from.imaginary[j])};
    Complex other{all(1), all(0)};
    for (std::size_t row = 0; row < sum.count; ++row) {
      Complex factor{hn::NegMulAdd(all(sum.p[row]), versine, all(1)), all(sum.p[row]) * sine};
      auto rest = static_cast<std::int64_t>(sum.trials[row]);
      for (; rest > 1; rest /= 2, factor = times(factor, factor)) {
        if (rest % 2 == 1) product = times(product, factor);
      }
      const Complex next = rest == 1 ? times(product, factor) : product;
      product = other, other = next;
    }
    product = times(product, other);
    reals += product.real;
    store(versine, nodes.versines[j]), store(sine, nodes.sines[j]);
    store(product.real, nodes.real[j]), store(product.imaginary, nodes.imaginary[j]);
  }
  nodes.count = from.count;
  const Lanes whole = hn::MulAdd(all(2), total_of(reals), all(1));
  const Lanes scale = all(2) / whole;
  for (std::size_t j = 0; j < nodes.count; j += hn::Lanes(Tag())) {
    store(load(nodes.real[j]) * scale, nodes.real[j]);
    store(load(nodes.imaginary[j]) * scale, nodes.imaginary[j]);
  }
  return hn::GetLane(whole);
}

/// With h = ∂ log(q + p e^{iθ}) / ∂η − p, a row's shift is the mean of h over the nodes. For n trials, the
/// covariance is that of n h over the nodes, and on the diagonal n times the mean of (p + h)(q − h) besides.
void moment_lanes(BinomialTotal& sum) {
  const BinomialTotal::Nodes& nodes = sum.nodes;
  for (std::size_t row = 0; row < sum.padded; row += hn::Lanes(Tag())) {
    const Lanes lean = load(sum.p[row]) - load(sum.q[row]);
    const Lanes variance = load(sum.p[row]) * load(sum.q[row]);
    Lanes shift = all(0);
    Lanes square = all(0);
    for (std::size_t j = 0; j < nodes.count; ++j) {
      const Lanes scale = variance / hn::NegMulAdd(all(2 * nodes.versines[j]), variance, all(1));
      const Complex h{scale * (lean * all(nodes.versines[j])), scale * all(nodes.sines[j])};
      const Complex weighted = times(h, {all(nodes.real[j]), all(nodes.imaginary[j])});
      shift += weighted.real;
      square += times(weighted, h).real;
      store(scale, sum.scales[j * sum.padded + row]);
    }
    store(shift, sum.shifts[row]);
    const Lanes diagonal = variance - lean * shift - square;
    store(diagonal, sum.diagonal[row]);
    store(hn::Max(hn::MulAdd(load(sum.trials[row]), square - shift * shift, diagonal), all(0)),
          sum.own_variances[row]);
  }
}

/// Multiplies `work` by the covariance and the factor.
void covariance_lanes(BinomialTotal& sum, double factor) {
  const BinomialTotal::Nodes& nodes = sum.nodes;
  const std::size_t padded = sum.padded;
  double* plain = sum.work.data() + padded;
  double* leaning = plain + padded;
  Lanes mean = all(0);
  for (std::size_t row = 0; row < padded; row += hn::Lanes(Tag())) {
    const Lanes move = load(sum.trials[row]) * load(sum.work[row]);
    store(move, plain[row]);
    store(move * (load(sum.p[row]) - load(sum.q[row])), leaning[row]);
    mean = hn::MulAdd(move, load(sum.shifts[row]), mean);
  }
  mean = total_of(mean);
  // Per node, what the real and the imaginary part of h are multiplied by.
  std::array<double, BinomialTotal::kMostNodes> of_real;
  std::array<double, BinomialTotal::kMostNodes> of_imaginary;
  for (std::size_t j = 0; j < nodes.count; ++j) {
    Complex along{all(0), all(0)};
    for (std::size_t row = 0; row < padded; row += hn::Lanes(Tag())) {
      along.real = hn::MulAdd(load(sum.scales[j * padded + row]), load(leaning[row]), along.real);
      along.imaginary = hn::MulAdd(load(sum.scales[j * padded + row]), load(plain[row]), along.imaginary);
    }
    const double real = nodes.versines[j] * hn::GetLane(total_of(along.real));
    const double imaginary = nodes.sines[j] * hn::GetLane(total_of(along.imaginary));
    of_real[j] = nodes.versines[j] * (nodes.real[j] * real - nodes.imaginary[j] * imaginary);
    of_imaginary[j] = nodes.sines[j] * (nodes.real[j] * imaginary + nodes.imaginary[j] * real);
  }
  for (std::size_t row = 0; row < padded; row += hn::Lanes(Tag())) {
    const Lanes lean = load(sum.p[row]) - load(sum.q[row]);
    Lanes product = load(sum.diagonal[row]) * load(sum.work[row]) - mean * load(sum.shifts[row]);
    for (std::size_t j = 0; j < nodes.count; ++j)
      product = hn::MulAdd(load(sum.scales[j * padded + row]), lean * all(of_real[j]) - all(of_imaginary[j]),
                           product);
    store(product * (all(factor) * load(sum.trials[row])), sum.work[row]);
  }
}

}  // namespace pairfuse::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pairfuse {
namespace {

/// The first nodes of M = 2 · pairs + 1, each with e^{−iθs}, as far as they matter at this variance. An odd M
/// keeps θ from π, where a row's factor can be zero.
BinomialTotal::Nodes make_nodes(double pairs, double successes, double variance) {
  // |E e^{iθS}| ≤ exp(−variance · (1 − cos θ)), which leaves at most 28 nodes.
  constexpr double kNegligible = 35;
  const double roots = 2 * pairs + 1;
  const std::complex<double> half_step = std::polar(1.0, std::numbers::pi / roots);
  const std::complex<double> turn =
      std::polar(1.0, -2 * std::numbers::pi * std::fmod(successes, roots) / roots);
  std::complex<double> half = half_step;
  std::complex<double> phase = turn;
  BinomialTotal::Nodes nodes;
  for (std::size_t& j = nodes.count; j < BinomialTotal::kMostNodes && static_cast<double>(j) < pairs; ++j) {
    const double versine = 2 * half.imag() * half.imag();
    if (variance * versine > kNegligible) break;
    nodes.versines[j] = versine, nodes.sines[j] = 2 * half.imag() * half.real();
    nodes.real[j] = phase.real(), nodes.imaginary[j] = phase.imag();
    half *= half_step, phase *= turn;
  }
  return nodes;
}

}  // namespace

HWY_EXPORT(level_lanes);
HWY_EXPORT(product_lanes);
HWY_EXPORT(moment_lanes);
HWY_EXPORT(covariance_lanes);

void BinomialTotal::resize(std::size_t rows) {
  count = rows;
  padded = round_up(rows, kLanes);
  if (trials.size() < padded) {
    for (auto* values : {&trials, &logits, &p, &q, &tails, &shifts, &own_variances, &diagonal})
      values->resize(padded);
    scales.resize(kMostNodes * padded);
    work.resize(3 * padded);
  }
  for (auto* values : {&trials, &logits, &work}) std::fill_n(values->data() + padded - kLanes, kLanes, 0);
}

double BinomialTotal::set_level(double level) { return HWY_DYNAMIC_DISPATCH(level_lanes)(*this, level); }

double BinomialTotal::find_probability() {
  constexpr std::size_t kMostKnownPairs = 2 * kLanes;
  constexpr std::size_t kMostKnownRoots = 2 * kMostKnownPairs + 1;
  // By Bernstein's inequality, S is this far from s with a probability of less than about 1e-15.
  const double far = 10 * std::sqrt(variance) + 12;
  const auto pairs =
      static_cast<std::size_t>(std::min(far + 1, std::max(successes, all_trials - successes)) + 1) / 2;
  const auto probability = [&](const Nodes& from) {
    return HWY_DYNAMIC_DISPATCH(product_lanes)(*this, from) / static_cast<double>(2 * pairs + 1);
  };
  if (pairs > kMostKnownPairs)
    return probability(make_nodes(static_cast<double>(pairs), successes, variance));
  const std::size_t place = pairs * kMostKnownRoots + static_cast<std::size_t>(successes) % (2 * pairs + 1);
  if (known_nodes.size() <= place) known_nodes.resize(place + 1);
  if (known_nodes[place].count == 0)
    known_nodes[place] = make_nodes(static_cast<double>(pairs), successes, 0);
  return probability(known_nodes[place]);
}

void BinomialTotal::find_moments() { HWY_DYNAMIC_DISPATCH(moment_lanes)(*this); }

void BinomialTotal::multiply(const double* direction, double factor, double* out) {
  std::copy_n(direction, count, work.data());
  HWY_DYNAMIC_DISPATCH(covariance_lanes)(*this, factor);
  std::copy_n(work.data(), count, out);
}

}  // namespace pairfuse
#endif
