// The inverse of a warp's matrix, by cofactors.
#pragma once

#include <algorithm>
#include <array>
#include <span>

namespace torch_ascend_ops {

// Inverts 2 or 3 rows of 3 numbers. The determinant is rounded as OpenCV's is, so the two agree on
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

}  // namespace torch_ascend_ops
