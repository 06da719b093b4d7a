#pragma once

#include <functional>

#include "base/texts.hpp"

namespace pairfuse {

/// Numbers distinct texts from 0 in the order in which they are first seen.
class TextNumbering {
 public:
  /// The number of each text.
  std::vector<Local> add(const Texts& texts) {
    return for_each_text(texts, [&](std::string_view text, std::uint32_t hash) {
      Slot& slot = slots_[place(text, hash)];
      if (slot.number != kNoLocal) return slot.number;
      slot = {static_cast<Local>(texts_.size()), hash};
      texts_.push_back(text);
      if (4 * texts_.size() > 3 * slots_.size()) grow();
      return static_cast<Local>(texts_.size() - 1);
    });
  }

  /// The number of each text, or kNoLocal if it was never added.
  [[nodiscard]] std::vector<Local> find(const Texts& texts) const {
    return for_each_text(
        texts, [&](std::string_view text, std::uint32_t hash) { return slots_[place(text, hash)].number; });
  }

  [[nodiscard]] std::size_t size() const { return texts_.size(); }
  [[nodiscard]] Texts texts() && { return std::move(texts_); }

 private:
  struct Slot {
    Local number = kNoLocal;
    std::uint32_t hash = 0;
  };

  template <class NumberOf>
  std::vector<Local> for_each_text(const Texts& texts, NumberOf number_of) const {
    constexpr std::size_t kAhead = 16;
    // Each entry is a hash until its turn comes. The low half of a hash picks the rank, so it is left out.
    std::vector<Local> numbers(texts.size());
    for (std::size_t k = 0; k < texts.size(); ++k) numbers[k] = std::hash<std::string_view>()(texts[k]) >> 32;
    for (std::size_t k = 0; k < texts.size(); ++k) {
      // Asking for a slot ahead of its use hides the wait for memory.
      if (k + kAhead < texts.size()) __builtin_prefetch(&slots_[numbers[k + kAhead] & (slots_.size() - 1)]);
      numbers[k] = number_of(texts[k], numbers[k]);
    }
    return numbers;
  }

  [[nodiscard]] std::size_t place(std::string_view text, std::uint32_t hash) const {
    for (std::size_t at = hash;; ++at) {
      at &= slots_.size() - 1;
      const Slot& slot = slots_[at];
      if (slot.number == kNoLocal || (slot.hash == hash && texts_[slot.number] == text)) return at;
    }
  }

  void grow() {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.number != kNoLocal) slots_[place(texts_[slot.number], slot.hash)] = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(64);
  Texts texts_;
};

}  // namespace pairfuse
