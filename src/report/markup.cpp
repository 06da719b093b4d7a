#include "report/markup.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace pairfuse::report {

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (std::string_view("&<>\"'").find(letter) != std::string_view::npos) {
      safe += fmt::format("&#{};", byte);
    } else if (byte < ' ') {
      constexpr int kControlPictures = 0x2400;
      safe += fmt::format("&#{};", kControlPictures + byte);
    } else {
      safe += letter;
    }
  }
  return safe;
}

std::string label(std::string_view text, std::size_t most) {
  std::size_t characters = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool starts_character = (static_cast<unsigned char>(text[at]) & 0xC0U) != 0x80U;
    if (starts_character && ++characters > most) return escaped(text.substr(0, at)) + "…";
  }
  return escaped(text);
}

std::string grouped(Global count) {
  std::string digits = std::to_string(std::abs(count));
  for (std::size_t at = digits.size(); at > 3;) digits.insert(at -= 3, 1, ',');
  return count < 0 ? "−" + digits : digits;
}

std::string counted(Global count, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(count), noun, count == 1 ? "" : "s");
}

std::string rounded(double value, double scale) {
  if (!std::isfinite(value)) return "–";
  const double size = std::abs(value);
  if (size < 1e-9 * scale) return "0";
  const double digits = scale > 0 ? std::clamp(2 + std::floor(std::log10(size / scale)), 3.0, 15.0) : 3;
  if (size >= std::pow(10, digits) - 0.5 && size < 1e12) return grouped(std::llround(value));
  return fmt::format("{}{:.{}g}", value < 0 ? "−" : "", size, static_cast<int>(digits));
}

std::string percent(double share) {
  if (share < 1e-6) return "0%";
  if (share > 0.995 && share < 0.9995) return fmt::format("{:.1f}%", 100 * share);
  return share < 0.0995 ? fmt::format("{:.2g}%", 100 * share) : fmt::format("{:.0f}%", 100 * share);
}

std::string probability_in_words(double probability) {
  if (probability > 0.99) return "over 99%";
  return probability < 0.01 ? "under 1%" : fmt::format("{:.0f}%", 100 * probability);
}

std::string listed(const std::vector<std::string>& items, std::string_view last) {
  if (items.size() < 2) return fmt::format("{}", fmt::join(items, ""));
  return fmt::format("{} {} {}", fmt::join(items.begin(), items.end() - 1, ", "), last, items.back());
}

std::string table(const std::vector<Cells>& rows) {
  std::string html =
      fmt::format("<div class=\"table\"><table>\n<tr><th>{}</th></tr>\n", fmt::join(rows[0], "</th><th>"));
  for (std::size_t row = 1; row < rows.size(); ++row)
    html += fmt::format("<tr><td>{}</td></tr>\n", fmt::join(rows[row], "</td><td>"));
  return html + "</table></div>\n";
}

std::string text_table(std::vector<Cells> rows) {
  constexpr std::size_t kLongestCell = 80;
  for (Cells& row : rows) {
    for (std::string& cell : row) cell = label(cell, kLongestCell);
  }
  return rows.empty() ? "" : table(rows);
}

std::string paragraph(std::string_view text) { return fmt::format("<p>{}</p>\n", text); }

std::string folded_away(std::string_view summary, std::string_view body) {
  return fmt::format("<details><summary>{}</summary>\n{}</details>\n", summary, body);
}

std::string figure(std::string_view id, std::string_view title, std::string_view body,
                   std::string_view caption, bool is_wide) {
  return fmt::format("<figure id=\"{}\"{}><h3>{}</h3>\n<div>{}</div>\n<figcaption>{}</figcaption></figure>\n",
                     id, is_wide ? " class=\"wide\"" : "", title, body, caption);
}

std::string section(std::string_view id, std::string_view title, std::string_view body) {
  return body.empty() ? "" : fmt::format("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", id, title, body);
}

std::string_view colour(std::size_t position) {
  // The first ones stay apart under the common kinds of colour blindness.
  constexpr std::array<std::string_view, kColours> kPalette{"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                                                            "#56b4e9", "#d55e00", "#5e3c99", "#b8b400",
                                                            "#8c510a", "#111111", "#ff8fa3", "#7fdcb5"};
  return position < kColours ? kPalette[position] : kGrey;
}

std::string_view region_colour(std::size_t position, Global number) {
  constexpr std::array<std::string_view, 7> kPale{"#a9b8cf", "#e3cfa3", "#aecbb0", "#d9b8cc",
                                                  "#c4c4c4", "#c9b29b", "#a8d4d8"};
  return position < kColours ? colour(position) : kPale[number % kPale.size()];
}

std::string swatch(std::string_view fill, std::string_view text) {
  return fmt::format(R"(<span class="key"><i style="background:{}"></i>{}</span>)", fill, text);
}

}  // namespace pairfuse::report
