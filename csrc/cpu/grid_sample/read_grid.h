// Step 1: from a grid of any dtype and strides to one array of coordinates for each axis.
#pragma once

#include <ATen/core/Tensor.h>

#include <algorithm>
#include <utility>

#include "csrc/cpu/grid_sample/block.h"
#include "csrc/cpu/grid_sample/lanes.h"

namespace torch_ascend_ops::cpu::sampling {

template <typename Real>
class GridReader {
 public:
  explicit GridReader(const at::Tensor& grid)
      : data_(grid.const_data_ptr()),
        dtype_(grid.scalar_type()),
        element_bytes_(grid.element_size()),
        axes_(grid.size(-1)),
        batch_stride_(grid.stride(0)),
        axis_stride_(grid.stride(-1)) {
    for (int64_t dim = 1; dim < grid.dim() - 1; ++dim) {
      const int64_t size = grid.size(dim), stride = grid.stride(dim);
      if (size == 1) continue;
      if (row_.size > 1 && row_.stride != size * stride) {
        slice_stride_ = std::exchange(slice_, std::exchange(row_, {})).stride;
      }
      row_ = {row_.size * size, stride};
    }
  }

  void read(int64_t image, int64_t first, int points, Coordinates<Real>& coordinates) const {
    int64_t row = first < row_.size ? 0 : first / row_.size;
    int64_t column = first - row * row_.size;
    for (int done = 0; done < points; column = 0, ++row) {
      const int count = std::min<int64_t>(points - done, row_.size - column);
      const int64_t offset = image * batch_stride_ + row_offset(row) + column * row_.stride;
      read_any_run(offset, count, coordinates.along[0] + done);
      done += count;
      coordinates.source = static_cast<const char*>(data_) + offset * element_bytes_;
    }
    coordinates.bytes_per_point = axes_ * element_bytes_;
    for (int point = points; point % kWidth<Real> != 0; ++point) {
      for (auto& axis : coordinates.along) axis[point] = 0;
    }
  }

 private:
  struct Dim {
    int64_t size = 1;
    int64_t stride = 0;
  };

  // A dense grid is one row, and is spared the divisions: older processors are slow at them.
  int64_t row_offset(int64_t row) const {
    if (row == 0) return 0;
    return row / slice_.size * slice_stride_ + row % slice_.size * slice_.stride;
  }

  void read_any_run(int64_t offset, int count, Real* destination) const {
    if constexpr (std::is_same_v<Real, float>) {
      if (dtype_ == at::kHalf) return read_run<c10::Half>(offset, count, destination);
      if (dtype_ == at::kBFloat16) return read_run<c10::BFloat16>(offset, count, destination);
    }
    read_run<Real>(offset, count, destination);
  }

  template <typename T>
  void read_run(int64_t offset, int count, Real* destination) const {
    const T* source = static_cast<const T*>(data_) + offset;
    if (axis_stride_ != 1 || row_.stride != axes_) {
      for (int axis = 0; axis < axes_; ++axis) {
        copy(source + axis * axis_stride_, row_.stride, count, destination + axis * kBlockPoints);
      }
    } else if constexpr (std::is_same_v<T, Real>) {
      split(source, count, destination);
    } else {
      Real widened[kMaxAxes * kBlockPoints];
      copy(source, 1, count * axes_, widened);
      split(widened, count, destination);
    }
  }

  template <typename T>
  static void copy(const T* source, int64_t stride, int count, Real* destination) {
    int index = 0;
    for (; stride == 1 && index + kWidth<T> <= count; index += kWidth<T>) {
      store(destination + index, load_reals(source + index));
    }
    for (; index < count; ++index) destination[index] = to_real(source[index * stride]);
  }

  void split(const Real* source, int count, Real* destination) const {
    axes_ == 2 ? split<2>(source, count, destination) : split<3>(source, count, destination);
  }

  // The compiler turns the plain loop into shuffles, or NEON's ld2 and ld3.
  template <int kAxes>
  [[gnu::noinline]] static void split(const Real* __restrict source, int count,
                                      Real* __restrict destination) {
    int point = 0;
#if defined(__AVX2__)
    if constexpr (std::is_same_v<Real, float>) {
      for (; point + kWidth<Real> <= count; point += kWidth<Real>) {
        const auto axes = load_deinterleaved<kAxes>(source + point * kAxes);
#pragma GCC unroll 3
        for (int axis = 0; axis < kAxes; ++axis) {
          store(destination + axis * kBlockPoints + point, axes[axis]);
        }
      }
    }
#endif
    for (; point < count; ++point) {
      for (int axis = 0; axis < kAxes; ++axis) {
        destination[axis * kBlockPoints + point] = source[point * kAxes + axis];
      }
    }
  }

  const void* data_;
  at::ScalarType dtype_;
  int element_bytes_;
  int axes_;
  int64_t batch_stride_;
  int64_t axis_stride_;
  Dim row_;    // the innermost points that are evenly spaced
  Dim slice_;  // of rows
  int64_t slice_stride_ = 0;
};

}  // namespace torch_ascend_ops::cpu::sampling
