// A warp's matrix, as 2 or 3 rows of 3 numbers.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>

namespace torch_ascend_ops {

// Inverts by cofactors. The determinant is rounded as OpenCV's is, so the two agree on
// which matrices are singular. Their inverse is 0.
inline void invert_as_opencv(std::span<double> matrix) {
  std::array<double, 9> square{0, 0, 0, 0, 0, 0, 0, 0, 1};
  std::ranges::copy(matrix, square.begin());
  const auto cofactor = [&](int row, int column) {
    const auto after = [&](int down, int right) {
      return square[(row + down) % 3 * 3 + (column + right) % 3];
    };
    return after(1, 1) * after(2, 2) - after(1, 2) * after(2, 1);
  };
  double determinant = 0;
  for (int column = 0; column < 3; ++column) determinant += square[column] * cofactor(0, column);
  const double scale = determinant == 0 ? 0 : 1 / determinant;
  for (size_t i = 0; i < matrix.size(); ++i) matrix[i] = cofactor(i % 3, i / 3) * scale;
}

// x and y, if the matrix only adds whole pixels, and no more than float32 counts exactly.
inline std::optional<std::array<int, 2>> whole_shift_of(std::span<const double> matrix) {
  constexpr double kLongestShift = 1 << 20;
  if (matrix.empty()) return std::nullopt;
  const double x = matrix[2], y = matrix[5], shift[] = {1, 0, x, 0, 1, y, 0, 0, 1};
  const auto is_whole = [](double by) { return std::abs(by) <= kLongestShift && by == int(by); };
  if (!std::equal(matrix.begin(), matrix.end(), shift) || !is_whole(x) || !is_whole(y)) {
    return std::nullopt;
  }
  return std::array{int(x), int(y)};
}

}  // namespace torch_ascend_ops
