#include "report/plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/collect.hpp"

namespace pairfuse::report {
namespace {

constexpr double kLine = 16;
constexpr std::string_view kMark = R"( class="mark")";

/// About how many pixels the markup takes. Characters of the East Asian scripts are wide.
double width_of(std::string_view text) {
  double width = 0;
  bool in_entity = false;
  for (const unsigned char byte : text) {
    if (!in_entity && (byte & 0xC0U) != 0x80U) width += byte >= 0xE3 ? 12 : 7;
    in_entity = byte == '&' || (in_entity && byte != ';');
  }
  return width;
}

double widest_tick(const Axis& axis) {
  double widest = 0;
  for (const auto& [value, text] : axis.ticks) widest = std::max(widest, width_of(text));
  return widest;
}

std::string words_at(double x, double y, std::string_view anchor, std::string_view words,
                     std::string_view more = {}) {
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\"{}>{}</text>\n", x, y + 4, anchor,
                     more, words);
}

void widen(Axis& axis, double factor) {
  // `linear` adds a tenth.
  const double half = factor * (axis.high - axis.low) / 2 / 1.1;
  const double middle = (axis.low + axis.high) / 2;
  axis = Axis::linear(axis.title, {middle - half, middle + half});
}

}  // namespace

Plot::Plot(Axis x, Axis y, Size size)
    : x_(std::move(x)),
      y_(std::move(y)),
      size_(size),
      left_(std::max(widest_tick(y_), 24.0) + 10 + (y_.title.empty() ? 0 : kLine + 4)),
      right_(size.width - 18),
      top_(8),
      bottom_(size.height - kLine - 8 - (x_.title.empty() ? 0 : kLine)) {}

void Plot::keep_proportions(double x_length) {
  const double ratio =
      x_length * ((x_.high - x_.low) / (right_ - left_)) / ((y_.high - y_.low) / (bottom_ - top_));
  widen(ratio > 1 ? y_ : x_, std::max(ratio, 1 / ratio));
}

double Plot::spacing(const std::vector<Spot>& spots) const {
  constexpr std::size_t kMostMeasured = 200;
  std::vector<Spot> pixels;
  pixels.reserve(spots.size());
  for (const Spot& spot : spots) pixels.push_back({across(spot.x), down(spot.y)});
  std::vector<double> squares;
  for (const std::size_t k : spaced(pixels.size(), kMostMeasured)) {
    double& nearest = squares.emplace_back(size_.width * size_.width);
    for (const Spot& other : pixels) {
      const double square = std::pow(other.x - pixels[k].x, 2) + std::pow(other.y - pixels[k].y, 2);
      if (square > 0) nearest = std::min(nearest, square);
    }
  }
  std::ranges::sort(squares);
  return std::sqrt(squares[squares.size() / 2]);
}

bool Plot::fits_slot(std::string_view words) const {
  return width_of(words) * 11 / 12 <= (right_ - left_) / (x_.high - x_.low);
}

std::string Plot::outline(const std::vector<Spot>& spots) const {
  std::string path;
  for (const Spot& spot : spots)
    path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? 'M' : 'L', across(spot.x), down(spot.y));
  return spots.size() == 1 ? path + "h4" : path;
}

void Plot::line(const std::vector<Spot>& spots, std::string_view stroke, double width, double opacity) {
  marks_ += fmt::format("<path d=\"{}\" stroke=\"{}\" stroke-width=\"{}\" opacity=\"{}\"/>\n", outline(spots),
                        stroke, width, opacity);
}

void Plot::lines(const std::vector<std::vector<Spot>>& pieces, std::string_view stroke, double width) {
  std::string path;
  for (const std::vector<Spot>& piece : pieces) path += outline(piece);
  if (!path.empty())
    marks_ += fmt::format("<path class=\"fitted\" d=\"{}\" stroke=\"{}\" stroke-width=\"{}\"/>\n", path,
                          stroke, width);
}

void Plot::dashes(const std::vector<Spot>& spots, std::string_view stroke) {
  marks_ += fmt::format("<path d=\"{}\" stroke=\"{}\" stroke-dasharray=\"4 3\"/>\n", outline(spots), stroke);
}

void Plot::dots(const std::vector<Spot>& spots, std::string_view fill, double diameter, double opacity) {
  if (spots.empty()) return;
  // A round end on a stroke of no length is a dot, in a quarter of a circle's bytes.
  std::string path;
  for (const Spot& spot : spots) path += fmt::format("M{:.1f} {:.1f}h0", across(spot.x), down(spot.y));
  marks_ += fmt::format("<path class=\"dots\" d=\"{}\" stroke=\"{}\" stroke-width=\"{}\" opacity=\"{}\"/>\n",
                        path, fill, diameter, opacity);
}

void Plot::box(Spot corner, Spot opposite, std::string_view fill, std::string_view tooltip) {
  const auto [left, right] = std::minmax({across(corner.x), across(opposite.x)});
  const auto [top, bottom] = std::minmax({down(corner.y), down(opposite.y)});
  marks_ += fmt::format(
      "<rect x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"{:.1f}\" fill=\"{}\">{}</rect>\n", left, top,
      right - left, bottom - top, fill, tooltip.empty() ? "" : fmt::format("<title>{}</title>", tooltip));
}

void Plot::text(Spot at, std::string_view words, double below, std::string_view fill) {
  marks_ += words_at(across(at.x), down(at.y) + below, "middle", words,
                     fmt::format(R"( class="small" style="fill:{}")", fill));
}

void Plot::mark_x(double x, std::string_view words) {
  dashes({{x, y_.low}, {x, y_.high}}, kInk);
  const bool has_room = x_.share(x) < 0.6;
  marks_ += words_at(across(x) + (has_room ? 5 : -5), top_ + 8, has_room ? "start" : "end", words, kMark);
}

void Plot::mark_y(double y, std::string_view words) {
  dashes({{x_.low, y}, {x_.high, y}}, kInk);
  marks_ += words_at(left_ + 5, down(y) + (y_.share(y) < 0.9 ? -9 : 10), "start", words, kMark);
}

std::string Plot::frame() const {
  std::string grid;
  std::string words;
  double taken = 0;
  for (const auto& [value, text] : x_.ticks) {
    if (x_.has_grid) grid += fmt::format("M{:.1f} {:.1f}V{:.1f}", across(value), top_, bottom_);
    const double half = width_of(text) / 2;
    if (across(value) - half < taken || across(value) + half > size_.width) continue;
    taken = across(value) + half + 4;
    words += words_at(across(value), bottom_ + 11, "middle", text);
  }
  for (const auto& [value, text] : y_.ticks) {
    if (y_.has_grid) grid += fmt::format("M{:.1f} {:.1f}H{:.1f}", left_, down(value), right_);
    words += words_at(left_ - 6, down(value), "end", text);
  }
  for (const auto& [from, to] : x_.cuts)
    words += words_at(across(std::pow(10, from)), bottom_, "middle", "//", kMark);
  for (const auto& [from, to] : y_.cuts)
    words += words_at(left_, down(std::pow(10, from)), "middle", "≈", kMark);
  words += words_at((left_ + right_) / 2, size_.height - 10, "middle", x_.title);
  words += words_at(-(top_ + bottom_) / 2, 8, "middle", y_.title, " transform=\"rotate(-90)\"");
  return fmt::format(
      "<path d=\"{}\" stroke=\"#e6e9ed\"/><path d=\"M{:.1f} {:.1f}V{:.1f}H{:.1f}\" stroke=\"#9aa5b1\"/>\n{}",
      grid, left_, top_, bottom_, right_, words);
}

std::string Plot::svg(std::string_view description) const {
  return fmt::format(
      "<svg role=\"img\" aria-label=\"{0}\" width=\"{1:.0f}\" height=\"{2:.0f}\" viewBox=\"0 0 {1:.0f} "
      "{2:.0f}\">\n"
      "{3}{4}</svg>",
      description, size_.width, size_.height, frame(), marks_);
}

}  // namespace pairfuse::report
