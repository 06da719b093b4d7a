#pragma once

#include "frame/frame.hpp"

/// A column's texts as labels. All calls that take a frame are collective.
namespace pairfuse {

inline constexpr std::size_t kMostLevels = 500;
inline constexpr std::size_t kLongestName = 1000;

struct Labels {
  std::vector<std::string> names;  ///< In the order of their first rows, and alike on all ranks.
  std::vector<Local> of_cell;      ///< For each of this rank's distinct cells; kNoLocal for a missing one.
};

/// Whether a text that marks a missing value is a label like any other.
enum class Missing { is_no_label, is_a_label };

/// Refuses more than `most` labels; `role` says what they are for. Also refuses two words that differ only in
/// letter case or a final full stop.
Labels read_labels(const Frame& frame, std::size_t column, std::size_t most, std::string_view role,
                   Missing missing = Missing::is_no_label);

/// Each row's value, given each label's; NaN where the label is missing.
std::vector<double> values_by_label(const Frame& frame, std::size_t column, const Labels& labels,
                                    const std::vector<double>& values);

/// Each row's position in `known`. Refuses another label, as one that the fit did not have; `what` is its
/// kind.
std::vector<double> positions_in(const std::vector<std::string>& known, const Frame& frame,
                                 std::size_t column, const Labels& labels, std::string_view what);

/// A key that sorts labels into the order of `Column::levels`, and leaves them as they are if there is none.
std::function<std::size_t(const std::string&)> places_in(const std::vector<std::string>& levels);

/// Refuses the first row that has this label.
void refuse_label(const Frame& frame, std::size_t column, const Labels& labels, std::size_t label,
                  std::string_view cause);

/// For a note: each in quotes, with the middle of a long list left out.
std::string quoted_list(const std::vector<std::string>& names);

/// Refuses an empty or overlong cell.
void require_named(const Frame& frame, std::size_t column, std::string_view what);

/// Whether all are words for yes and no. Single letters count only from one pair: T, F and N may well be
/// three levels.
bool are_truths(const Labels& labels);

}  // namespace pairfuse
