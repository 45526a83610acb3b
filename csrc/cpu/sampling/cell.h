// What locate hands on to gather and scatter.
#pragma once

#include <limits>

#include "csrc/cpu/sampling/tile.h"

namespace torch_ascend_ops::cpu::sampling {

// How many of a cell's pixels are used, over all its lanes.
enum class Coverage { kAll, kSome, kNone };

// The pixels that a vector of points reads. A point's cell is a `Window` on each axis, so all of it
// may always be loaded.
template <typename Real, int kTaps>
struct Cell {
  Vector<Real> weights[kMaxAxes][kTaps];  // not set for one tap
  Vector<Real> fill_weight;               // for more taps, not set with Coverage::kAll
  int64_t offsets[kWidth<Real>];          // of the first pixel
  Coverage coverage;
};

// The weight of a pixel that a point does not use. Since 0 * inf is NaN, such a pixel of a float
// image must be masked. NaN marks it, because a product of the axes' weights keeps that mark.
template <typename T>
inline constexpr RealFor<T> kUnusedWeight =
    std::is_integral_v<T> ? 0 : std::numeric_limits<RealFor<T>>::quiet_NaN();

// For a tile of whole images that have few points each: from the first image to each point's own.
class ImageOffsets {
 public:
  ImageOffsets(int64_t image_points, int64_t image_stride) {
    for (int64_t point = 0, offset = 0; point < kTilePoints; offset += image_stride) {
      const int64_t end = std::min<int64_t>(point + image_points, kTilePoints);
      while (point < end) offsets_[point++] = offset;
    }
  }

  // Moves cells that were located in the first image into their own.
  template <typename Real, int kTaps>
  void add_to(Cell<Real, kTaps>* __restrict cells, int points) const {
    int point = 0;
    for (; point + kWidth<Real> <= points; point += kWidth<Real>, ++cells) {
      for (int lane = 0; lane < kWidth<Real>; ++lane)
        cells->offsets[lane] += offsets_[point + lane];
    }
    for (int lane = 0; point < points && lane < kWidth<Real>; ++lane) {
      cells->offsets[lane] += offsets_[std::min(point + lane, points - 1)];
    }
  }

  int64_t operator[](int point) const { return offsets_[point]; }

 private:
  alignas(kVectorBytes) int64_t offsets_[kTilePoints];
};

// The points of a tile whose cell lacks some of their taps: see `Window::split`.
struct SplitPoints {
  uint8_t points[kTilePoints];
  int count;
};

// Joins the cells of an image with a long axis, whose positions are float64, into cells for
// float32.
template <int kTaps>
void narrow_cells(const Cell<double, kTaps>* wide, int axes, int points,
                  Cell<float, kTaps>* cells) {
  using Half = Vector<float, kVectorBytes / 2>;
  const int last = (points - 1) / kWidth<double>;
  for (int index = 0; index <= (last | 1); ++index) {
    const Cell<double, kTaps>& source = wide[std::min(index, last)];
    Cell<float, kTaps>& cell = cells[index / 2];
    const int lane = index % 2 * kWidth<double>;
    const auto narrow = [&](Vector<double> from, Vector<float>& to) {
      store(reinterpret_cast<float*>(&to) + lane, __builtin_convertvector(from, Half));
    };
    for (int axis = 0; kTaps > 1 && axis < axes; ++axis) {
      for (int tap = 0; tap < kTaps; ++tap)
        narrow(source.weights[axis][tap], cell.weights[axis][tap]);
    }
    narrow(source.coverage == Coverage::kAll ? Vector<double>{} : source.fill_weight,
           cell.fill_weight);
    std::memcpy(cell.offsets + lane, source.offsets, sizeof(source.offsets));
    cell.coverage =
        lane == 0 || cell.coverage == source.coverage ? source.coverage : Coverage::kSome;
  }
}

}  // namespace torch_ascend_ops::cpu::sampling
