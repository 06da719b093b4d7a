#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <vector>

/// Arithmetic on short rows of numbers.
namespace pairfuse {

template <class A, class B>
double dot(const A* a, const B* b, std::size_t size) {
  double sum = 0;
  for (std::size_t k = 0; k < size; ++k) sum += static_cast<double>(a[k]) * b[k];
  return sum;
}

inline double squared_distance(const double* a, const double* b, std::size_t size) {
  double sum = 0;
  for (std::size_t k = 0; k < size; ++k) sum += (a[k] - b[k]) * (a[k] - b[k]);
  return sum;
}

/// to += factor · from
template <class To, class From>
void add_scaled(To* to, double factor, const From* from, std::size_t size) {
  for (std::size_t k = 0; k < size; ++k) to[k] += static_cast<To>(factor * from[k]);
}

/// A plain loop: for a few numbers, a call to memmove costs more than the copy.
template <class To, class From>
void copy_row(To* to, const From* from, std::size_t size) {
  for (std::size_t k = 0; k < size; ++k) to[k] = static_cast<To>(from[k]);
}

/// Room for a row: in registers if `with_size` made its size a constant.
inline std::vector<double> scratch_row(std::size_t size) { return std::vector<double>(size); }
template <std::size_t kSize>
std::array<double, kSize> scratch_row(std::integral_constant<std::size_t, kSize> /*size*/) {
  return {};
}

inline std::size_t squared(std::size_t size) { return size * size; }
template <std::size_t kSize>
std::integral_constant<std::size_t, kSize * kSize> squared(
    std::integral_constant<std::size_t, kSize> /*size*/) {
  return {};
}

/// Calls `body(size)` with small sizes as compile-time constants, so that loops over a row unroll.
template <class Body>
decltype(auto) with_size(std::size_t size, Body&& body) {
  switch (size) {
    case 1:
      return body(std::integral_constant<std::size_t, 1>());
    case 2:
      return body(std::integral_constant<std::size_t, 2>());
    case 3:
      return body(std::integral_constant<std::size_t, 3>());
    case 4:
      return body(std::integral_constant<std::size_t, 4>());
    default:
      return body(size);
  }
}

/// The same for the common strides of padded rows, so that such loops become vector code.
template <class Body>
void with_stride(std::size_t stride, Body&& body) {
  if (stride == 8) return body(std::integral_constant<std::size_t, 8>());
  if (stride == 16) return body(std::integral_constant<std::size_t, 16>());
  with_size(stride, body);
}

}  // namespace pairfuse
