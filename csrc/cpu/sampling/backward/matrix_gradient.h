// From the gradient of the positions to that of the matrix that made them.
#pragma once

#include <vector>

#include "csrc/cpu/sampling/backward/pass.h"
#include "csrc/cpu/sampling/backward/tiles.h"

namespace torch_ascend_ops::cpu::sampling::backward {

// Each tile of each image has a sum of its own, in float64, and these are added in order at the
// end. So it does not matter which thread took which tile.
template <typename Real>
class MatrixGradient {
 public:
  explicit MatrixGradient(const Pass& pass)
      : pass_(pass),
        reader_(pass.locations),
        tiling_({0, pass.batch}, pass.points(), 1),
        sums_(tiling_.count()) {}

  // `gradient` has a row for each axis.
  [[gnu::noinline]] void add_tile(const Tile& tile, const Row<Real>* gradient) {
    const int count = std::min<int64_t>(tile.count, pass_.points());
    const bool is_projective = pass_.locations.matrix.is_projective;
    for (int64_t image = tile.image, first = 0; first < tile.count; ++image, first += count) {
      const Matrix matrix = is_projective ? reader_.matrix(image) : Matrix{};
      Matrix& sums = sums_[image * tiling_.stack_tiles + tile.first / tiling_.tile_points];
      const auto add_row = [&](const PerAxis& start, int done, int length) {
        if (is_projective)
          return add_projective(matrix, start, gradient, first + done, length, sums);
        for (int axis = 0; axis < pass_.axes(); ++axis) {
          add_moments(gradient[axis] + first + done, length, start, sums[axis]);
        }
      };
      for_each_row(pass_.locations.output_sizes, tile.first, count, add_row);
    }
  }

  // A matrix for each image, or their sum if they share one.
  [[gnu::noinline]] void write(const Result& result, bool is_shared) const {
    const int axes = pass_.axes(), rows = axes + pass_.locations.matrix.is_projective;
    const auto ours = [&](int index) {
      return index == axes ? kMaxAxes : reader_.component(index);
    };
    const int64_t terms = is_shared ? tiling_.count() : tiling_.stack_tiles;
    for (int64_t image = 0; image < (is_shared ? 1 : pass_.batch); ++image) {
      double elements[sizeof(Matrix) / sizeof(double)] = {};
      int count = 0;
      for (int row = 0; row < rows; ++row) {
        for (int column = 0; column <= axes; ++column) {
          double total = 0;
          for (const Matrix& sums : std::span(&sums_[image * terms], terms)) {
            total += sums[ours(row)][ours(column)];
          }
          elements[count++] = total;
        }
      }
      write_reals(elements, count, result, image * count);
    }
  }

 private:
  // Adds each value times its point (x, y, z, 1). The points run along x from `start`.
  template <typename Value>
  [[gnu::noinline]] static void add_moments(const Value* values, int length, const PerAxis& start,
                                            Matrix::value_type& sums) {
    double total = 0, moment = 0;
#pragma omp simd reduction(+ : total, moment)
    for (int step = 0; step < length; ++step) {
      total += values[step];
      moment += double{values[step]} * step;
    }
    sums[0] += moment;
    for (int axis = 0; axis < kMaxAxes; ++axis) sums[axis] += total * start[axis];
    sums[kMaxAxes] += total;
  }

  // A position is a numerator over the divisor. Where the divisor is 0 the position is not finite,
  // so its gradient is 0, and that must not turn into NaN.
  void add_projective(const Matrix& matrix, const PerAxis& start, const Row<Real>* gradient,
                      int done, int length, Matrix& sums) const {
    const auto product = [&](int row) {
      const auto [x, y, z, one] = matrix[row];
      const double first = start[0], rest = y * start[1] + z * start[2] + one;
      return [slope = x, first, rest](int step) { return (first + step) * slope + rest; };
    };
    double reciprocals[kTilePoints], of_numerator[kTilePoints], of_divisor[kTilePoints];
    const auto divisor = product(kMaxAxes);
    for (int step = 0; step < length; ++step) {
      reciprocals[step] = 1 / divisor(step);
      of_divisor[step] = 0;
    }
    for (int axis = 0; axis < pass_.axes(); ++axis) {
      const auto numerator = product(axis);
      for (int step = 0; step < length; ++step) {
        const double given = gradient[axis][done + step], scaled = given * reciprocals[step];
        of_numerator[step] = given == 0 ? 0 : scaled;
        of_divisor[step] -= given == 0 ? 0 : scaled * numerator(step) * reciprocals[step];
      }
      add_moments(of_numerator, length, start, sums[axis]);
    }
    add_moments(of_divisor, length, start, sums[kMaxAxes]);
  }

  const Pass& pass_;
  PositionReader<Real> reader_;
  Tiling tiling_;
  std::vector<Matrix> sums_;
};

}  // namespace torch_ascend_ops::cpu::sampling::backward
