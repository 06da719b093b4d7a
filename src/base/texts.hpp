#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.hpp"

namespace pairfuse {

/// Many short texts, stored end to end.
class Texts {
 public:
  Texts() = default;
  explicit Texts(const std::vector<std::string>& texts) {
    for (const std::string& text : texts) push_back(text);
  }
  /// Text k is the letters from `starts[k]` up to `starts[k + 1]`.
  Texts(Buffer<char> letters, std::vector<std::size_t> starts)
      : letters_(std::move(letters)), starts_(std::move(starts)) {}

  void push_back(std::string_view text) {
    const std::size_t start = starts_.back();
    if (start + text.size() > letters_.size()) letters_.resize(2 * start + text.size());
    text.copy(letters_.data() + start, text.size());
    starts_.push_back(start + text.size());
  }
  /// Makes room for `factor` times as much as there is.
  void reserve_times(double factor) {
    letters_.resize(static_cast<std::size_t>(std::max(factor, 1.0) * static_cast<double>(starts_.back())));
    starts_.reserve(static_cast<std::size_t>(factor * static_cast<double>(starts_.size())));
  }

  [[nodiscard]] std::size_t size() const { return starts_.size() - 1; }
  std::string_view operator[](std::size_t k) const {
    return {letters_.data() + starts_[k], starts_[k + 1] - starts_[k]};
  }
  [[nodiscard]] const char* letters() const { return letters_.data(); }
  [[nodiscard]] const std::vector<std::size_t>& starts() const { return starts_; }

  /// The texts at these positions.
  template <class Order>
  [[nodiscard]] Texts take(const Order& order) const {
    Texts taken;
    taken.starts_.reserve(order.size() + 1);
    for (const auto k : order) taken.push_back((*this)[k]);
    return taken;
  }
  [[nodiscard]] std::vector<std::string> strings() const {
    std::vector<std::string> texts(size());
    for (std::size_t k = 0; k < size(); ++k) texts[k] = (*this)[k];
    return texts;
  }

 private:
  Buffer<char> letters_;  // May go on past the last text.
  std::vector<std::size_t> starts_{0};
};

}  // namespace pairfuse
