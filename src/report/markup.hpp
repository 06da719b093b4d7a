#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.hpp"

/// Pieces of HTML. Every argument is markup already, except those of `escaped` and `label`.
namespace pairfuse::report {

std::string escaped(std::string_view text);
/// A user's text, escaped and cut to this many characters.
std::string label(std::string_view text, std::size_t most = 40);

// These give plain text, which is markup too.
/// With commas between the thousands.
std::string grouped(Global count);
std::string counted(Global count, std::string_view noun);
/// To three digits, or to more if it takes them to show a whole number, or differences as small as `scale`.
std::string rounded(double value, double scale = 0);
std::string percent(double share);
/// Never as certainty.
std::string probability_in_words(double probability);
/// "a, b and c".
std::string listed(const std::vector<std::string>& items, std::string_view last = "and");

using Cells = std::vector<std::string>;
/// The first row is the heading.
std::string table(const std::vector<Cells>& rows);
/// The same for plain text, and nothing for no rows.
std::string text_table(std::vector<Cells> rows);
std::string paragraph(std::string_view text);
std::string folded_away(std::string_view summary, std::string_view body);
std::string figure(std::string_view id, std::string_view title, std::string_view body,
                   std::string_view caption, bool is_wide = false);
/// Nothing, if the body is empty.
std::string section(std::string_view id, std::string_view title, std::string_view body);

inline constexpr std::size_t kColours = 12;
inline constexpr std::string_view kGrey = "#b4b9c0";
inline constexpr std::string_view kInk = "#1f2933";
inline constexpr std::string_view kAlert = "#c62828";

/// Grey from `kColours` on.
std::string_view colour(std::size_t position);
/// The same, with pale colours in place of grey, for pictures in which neighbouring clusters must differ.
std::string_view region_colour(std::size_t position, Global number);
/// An entry of a legend.
std::string swatch(std::string_view fill, std::string_view text);

}  // namespace pairfuse::report
