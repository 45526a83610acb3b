// From the gradient of the positions to that of the matrix that made them.
#pragma once

#include "csrc/cpu/sampling/backward/moments.h"
#include "csrc/cpu/sampling/backward/pass.h"

namespace torch_ascend_ops::cpu::sampling::backward {

// The sums have a row for each axis, and then one for the divisor.
template <typename Real>
class MatrixGradient {
 public:
  MatrixGradient(const Pass& pass, const Result& result, bool is_shared)
      : pass_(pass),
        reader_(pass.locations),
        is_projective_(pass.locations.matrix.is_projective),
        sums_(pass.batch, pass.locations.output_sizes, pass.axes() + is_projective_, result,
              is_shared) {
    const int axes = pass.axes();
    for (int row = 0; row < axes + is_projective_; ++row) {
      for (int column = 0; column <= axes; ++column) {
        sums_.add_element({row == axes ? axes : reader_.component(row),
                           column == axes ? kMaxAxes : reader_.component(column)});
      }
    }
  }

  // `gradient` has a row for each axis.
  void add(const Tile& tile, const Row<Real>* gradient) {
    is_projective_ ? add_projective(tile, gradient) : sums_.add(tile, gradient);
  }

  void finish() const { sums_.finish(); }

 private:
  // A position is a numerator over the divisor. Where the divisor is 0 the position is not finite,
  // so its gradient is 0, and that must not turn into NaN.
  [[gnu::noinline]] void add_projective(const Tile& tile, const Row<Real>* gradient) {
    const int axes = pass_.axes(), count = std::min<int64_t>(tile.count, pass_.points());
    Row<double> terms[kMaxAxes + 1], reciprocals;
    for (int64_t image = tile.image, first = 0; first < tile.count; ++image, first += count) {
      const Matrix matrix = reader_.matrix(image);
      const auto add_row = [&](const PerAxis& start, int done, int length) {
        const auto product = [&](int row) {
          const auto [x, y, z, one] = matrix[row];
          const double first = start[0], rest = y * start[1] + z * start[2] + one;
          return [slope = x, first, rest](int step) { return (first + step) * slope + rest; };
        };
        double* __restrict of_divisor = terms[axes] + first + done;
        const auto divisor = product(kMaxAxes);
        for (int step = 0; step < length; ++step) {
          reciprocals[step] = 1 / divisor(step);
          of_divisor[step] = 0;
        }
        for (int axis = 0; axis < axes; ++axis) {
          const auto numerator = product(axis);
          double* __restrict of_numerator = terms[axis] + first + done;
          for (int step = 0; step < length; ++step) {
            const double given = gradient[axis][first + done + step];
            const double scaled = given * reciprocals[step];
            of_numerator[step] = given == 0 ? 0 : scaled;
            of_divisor[step] -= given == 0 ? 0 : scaled * numerator(step) * reciprocals[step];
          }
        }
      };
      for_each_row(pass_.locations.output_sizes, tile.first, count, add_row);
    }
    sums_.add(tile, terms);
  }

  const Pass& pass_;
  PositionReader<Real> reader_;
  bool is_projective_;
  MomentSums sums_;
};

}  // namespace torch_ascend_ops::cpu::sampling::backward
