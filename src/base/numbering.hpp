#pragma once

#include <algorithm>
#include <vector>

#include "base/buffer.hpp"

namespace pairfuse {

/// Numbers distinct integers from 0 in the order in which they are first seen.
class Numbering {
 public:
  Local operator()(Global key) {
    Local& number = table_[place(key)];
    if (number != kNoLocal) return number;
    number = static_cast<Local>(keys_.size());
    keys_.push_back(key);
    if (2 * keys_.size() > table_.size()) grow();
    return static_cast<Local>(keys_.size() - 1);
  }

  /// The key's number, or kNoLocal if it was never seen.
  [[nodiscard]] Local find(Global key) const { return table_[place(key)]; }
  [[nodiscard]] const std::vector<Global>& keys() const { return keys_; }

 private:
  [[nodiscard]] std::size_t place(Global key) const {
    constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    std::size_t at = (static_cast<std::uint64_t>(key) * kGoldenRatio) >> (64 - bits_);
    while (table_[at] != kNoLocal && keys_[table_[at]] != key) at = (at + 1) & (table_.size() - 1);
    return at;
  }

  void grow() {
    bits_ += 2;
    table_.assign(std::size_t{1} << bits_, kNoLocal);
    for (Local number = 0; number < keys_.size(); ++number) table_[place(keys_[number])] = number;
  }

  int bits_ = 6;
  std::vector<Local> table_ = std::vector<Local>(std::size_t{1} << bits_, kNoLocal);
  std::vector<Global> keys_;
};

}  // namespace pairfuse
