// From the gradient of the positions to that of the matrix that made them.
#pragma once

#include <vector>

#include "csrc/cpu/sampling/backward/pass.h"

namespace torch_ascend_ops::cpu::sampling::backward {

// Each tile has a sum of its own, in float64, and these are added in order at the end. So it does
// not matter which thread took which tile.
template <typename Real>
class MatrixGradient {
 public:
  MatrixGradient(const Pass& pass, const Result& result)
      : pass_(pass),
        result_(result),
        reader_(pass.locations),
        tiles_(divide_up(pass.points(), kTilePoints)),
        sums_(result.data ? pass.batch * tiles_ : 0) {}

  // `gradient` has a row for each axis.
  [[gnu::noinline]] void add_tile(int64_t image, Range points, const Row<Real>* gradient) {
    const Matrix matrix = reader_.matrix(image);
    Matrix& sums = sums_[image * tiles_ + points.first / kTilePoints];
    const auto add_row = [&](const PerAxis& start, int done, int length) {
      if (pass_.locations.matrix.is_projective) {
        return add_projective(matrix, start, gradient, done, length, sums);
      }
      for (int axis = 0; axis < pass_.axes(); ++axis) {
        add_moments(gradient[axis] + done, length, start, sums[axis]);
      }
    };
    for_each_row(pass_.locations.output_sizes, points.first, points.count, add_row);
  }

  [[gnu::noinline, gnu::cold]] void write() const {
    const int axes = pass_.axes(), rows = axes + pass_.locations.matrix.is_projective;
    const auto ours = [&](int index) {
      return index == axes ? kMaxAxes : reader_.component(index);
    };
    for (int64_t image = 0, element = 0; image < pass_.batch; ++image) {
      Matrix total{};
      for (const Matrix& sums : std::span(sums_).subspan(image * tiles_, tiles_)) {
        for (int row = 0; row <= kMaxAxes; ++row) {
          for (int column = 0; column <= kMaxAxes; ++column)
            total[row][column] += sums[row][column];
        }
      }
      for (int row = 0; row < rows; ++row) {
        for (int column = 0; column <= axes; ++column) {
          write_reals(&total[ours(row)][ours(column)], 1, result_, element++);
        }
      }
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
  Result result_;
  PositionReader<Real> reader_;
  int64_t tiles_;  // of one image
  std::vector<Matrix> sums_;
};

}  // namespace torch_ascend_ops::cpu::sampling::backward
