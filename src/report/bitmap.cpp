#include "report/bitmap.hpp"

#include <map>

namespace pairfuse::report {
namespace {

void append_little_endian(std::string& bytes, std::size_t value, int size) {
  for (int k = 0; k < size; ++k, value >>= 8U) bytes += static_cast<char>(value & 0xFFU);
}

void append_colour(std::string& bytes, Rgb colour) { bytes.append(colour.rbegin(), colour.rend()); }

std::string base64(const std::string& bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    std::size_t bits = 0;
    for (std::size_t k = at; k < at + 3; ++k)
      bits = (bits << 8U) | (k < bytes.size() ? static_cast<unsigned char>(bytes[k]) : 0U);
    for (std::size_t k = 0; k < 4; ++k)
      text += at + k <= bytes.size() ? kDigits[(bits >> (18 - 6 * k)) & 63U] : '=';
  }
  return text;
}

}  // namespace

std::string bitmap_address(const std::vector<Rgb>& pixels, std::size_t width) {
  constexpr std::size_t kLargestPalette = 256;
  constexpr std::size_t kFileHeader = 14;
  constexpr std::size_t kInfoHeader = 40;
  // With a palette, a pixel takes one byte and not three.
  std::map<Rgb, std::size_t> numbers;
  std::string palette;
  for (std::size_t k = 0; k < pixels.size() && numbers.size() <= kLargestPalette; ++k) {
    if (!numbers.try_emplace(pixels[k], numbers.size()).second) continue;
    append_colour(palette, pixels[k]);
    palette += '\0';
  }
  if (numbers.size() > kLargestPalette) palette.clear();

  const std::size_t height = pixels.size() / width;
  std::string rows;
  for (std::size_t row = height; row-- > 0;) {
    for (std::size_t k = row * width; k < (row + 1) * width; ++k) {
      if (palette.empty()) {
        append_colour(rows, pixels[k]);
      } else {
        rows += static_cast<char>(numbers[pixels[k]]);
      }
    }
    rows.resize((rows.size() + 3) / 4 * 4);
  }
  const std::size_t start = kFileHeader + kInfoHeader + palette.size();
  std::string file = "BM";
  for (const std::size_t field : {start + rows.size(), std::size_t{0}, start, kInfoHeader, width, height})
    append_little_endian(file, field, 4);
  append_little_endian(file, 1, 2);  // Planes.
  append_little_endian(file, palette.empty() ? 24 : 8, 2);
  file.append(16, '\0');  // No compression, and no size or resolution given.
  append_little_endian(file, palette.size() / 4, 8);
  return "data:image/bmp;base64," + base64(file + palette + rows);
}

}  // namespace pairfuse::report
