// The gradient of a matrix that is applied to points: each of its rows is the sum over the points
// of that component's gradient times (x, y, z, 1).
#pragma once

#include <vector>

#include "csrc/cpu/sampling/backward/images.h"
#include "csrc/cpu/sampling/backward/tiles.h"
#include "csrc/cpu/sampling/positions.h"

namespace torch_ascend_ops::cpu::sampling::backward {

// For the values of `count` points of one image, from point `first` on. x, y and z count pixels.
template <typename Real>
[[gnu::always_inline]] inline Matrix::value_type moments_of(const Real* values,
                                                            const PerAxis& sizes, int64_t first,
                                                            int count) {
  using V = Vector<Real>;
  constexpr int kLanes = kWidth<Real>;
  double by_x = 0, by_y = 0, by_z = 0, total = 0;
  V lanes_by_x{}, lanes_by_y{}, lanes_by_z{}, lanes_total{};
  for_each_row(sizes, first, count, [&](const PerAxis& start, int done, int length) {
    if (length < kLanes) {
      double row = 0;
      for (int step = 0; step < length; ++step) {
        row += values[done + step];
        by_x += values[done + step] * static_cast<double>(in_register(start[0] + step));
      }
      by_y += row * start[1], by_z += row * start[2], total += row;
      return;
    }
    const V lanes = from_lanes<V>([](int lane) { return Real(lane); });
    V row{}, row_by_step{}, steps = lanes;
    const auto add = [&](V some) {
      row += some, row_by_step = multiply_add(some, steps, row_by_step);
    };
    for (int step = 0; step + kLanes < length; step += kLanes, steps += Real{kLanes}) {
      add(load_reals(values + done + step));
    }
    // The last vector may overlap the one before.
    const Real first_new = steps[0];
    steps = lanes + Real(length - kLanes);
    add(steps >= first_new ? load_reals(values + done + length - kLanes) : V{});
    lanes_by_x += row_by_step + row * Real(start[0]);
    lanes_by_y += row * Real(start[1]), lanes_by_z += row * Real(start[2]), lanes_total += row;
  });
  for (int lane = 0; sizes[0] >= kLanes && lane < kLanes; ++lane) {
    by_x += lanes_by_x[lane], by_y += lanes_by_y[lane], by_z += lanes_by_z[lane];
    total += lanes_total[lane];
  }
  return {by_x, by_y, by_z, total};
}

// Each tile of each image has sums of its own, and these are added in order and in float64. So it
// does not matter which thread took which tile.
class MomentSums {
 public:
  // How an element of the result follows from a row of sums:
  // scale * sums[row][column] + shift * sums[row][3].
  struct Element {
    int row, column;
    double scale = 1, shift = 0;
  };
  static constexpr int kMostElements = sizeof(Matrix) / sizeof(double);

  // The result has `elements` for each image or, if they share it, their sum.
  MomentSums(int64_t batch, const PerAxis& sizes, int rows, const Result& result, bool is_shared)
      : sizes_(sizes),
        rows_(rows),
        result_(result),
        tiling_({0, batch}, sizes[0] * sizes[1] * sizes[2], 1),
        terms_(is_shared ? tiling_.count() : tiling_.stack_tiles),
        kept_(terms_ > 1 ? tiling_.count() : 0) {}

  void add_element(const Element& element) { elements_[element_count_++] = element; }

  // Threads may add different tiles at once.
  template <typename Real>
  [[gnu::noinline]] void add(const Tile& tile, const Row<Real>* values) {
    const int count = std::min<int64_t>(tile.count, tiling_.points);
    const int64_t index = tile.first / tiling_.tile_points;
    double finished[kTilePoints * kMostElements];
    double* end = finished;
    for (int64_t image = tile.image, done = 0; done < tile.count; ++image, done += count) {
      Matrix own;
      Matrix& sums = terms_ > 1 ? kept_[image * tiling_.stack_tiles + index] : own;
#pragma GCC unroll 1
      for (int row = 0; row < rows_; ++row) {
        sums[row] = moments_of(values[row] + done, sizes_, tile.first, count);
      }
      if (terms_ == 1) end = put(sums, end);
    }
    if (end != finished)
      write_reals(finished, end - finished, result_, tile.image * element_count_);
  }

  // After the last tile.
  [[gnu::noinline]] void finish() const {
    for (int64_t first = 0; first < std::ssize(kept_); first += terms_) {
      Matrix total{};
      for (const Matrix& sums : std::span(&kept_[first], terms_)) {
        for (int row = 0; row <= kMaxAxes; ++row) {
          for (int column = 0; column <= kMaxAxes; ++column)
            total[row][column] += sums[row][column];
        }
      }
      double finished[kMostElements] = {};
      put(total, finished);
      write_reals(finished, element_count_, result_, first / terms_ * element_count_);
    }
  }

 private:
  double* put(const Matrix& sums, double* destination) const {
    for (const auto& [row, column, scale, shift] : std::span(elements_, element_count_)) {
      // Without a shift, an infinite total must not turn into NaN.
      *destination++ = scale * sums[row][column] + (shift == 0 ? 0 : shift * sums[row][kMaxAxes]);
    }
    return destination;
  }

  PerAxis sizes_;
  int rows_;
  Result result_;
  Tiling tiling_;
  int64_t terms_;  // tiles that make one matrix of the result
  std::vector<Matrix> kept_;
  Element elements_[kMostElements];
  int element_count_ = 0;
};

}  // namespace torch_ascend_ops::cpu::sampling::backward
