// Where to read: from a grid, positions or a transform to a tile of positions in pixels.
#pragma once

#include <c10/core/ScalarType.h>

#include <utility>

#include "csrc/cpu/sampling/tile.h"

namespace torch_ascend_ops::cpu::sampling {

// `Locations` of csrc/ops/sampling/sampling.h without its tensors, and in the order of the axes.
struct PlainLocations {
  Source source;
  bool first_dim_first;
  bool align_corners;
  int axes;
  int64_t batch;
  PerAxis input_sizes;
  PerAxis output_sizes;  // 1 along an axis that the image lacks

  // One for each axis: that component of the grid, the positions or the flow.
  struct Component {
    const void* data;  // null if there are none
    int64_t batch_stride;
    PerAxis strides;
  } components[kMaxAxes];
  c10::ScalarType points_dtype;
  int64_t points_element_bytes;

  struct {
    const void* data;  // null for the identity
    c10::ScalarType dtype;
    bool is_projective;
    int64_t batch_stride, row_stride, column_stride;
  } matrix;
};

// Row a gives axis a from (x, y, z, 1), and the last row gives the divisor.
using Matrix = std::array<std::array<double, kMaxAxes + 1>, kMaxAxes + 1>;

// Whether torch's kernel rounds once in (x + 1) * scale - 0.5. Its compiler fuses them where it
// may, and on x86 only the 2-D kernel is compiled for such instruction sets.
constexpr bool torch_fuses_units([[maybe_unused]] int axes) {
#if defined(__x86_64__)
  return kFusesMultiplyAdd && axes == 2;
#else
  return kFusesMultiplyAdd;
#endif
}

// From a component of the points to pixels, in steps that round as torch's do, so that nearest mode
// breaks the same ties.
template <typename Real>
struct Unit {
  Real shift{}, scale = Real{} + 1, margin{};
  bool fuses = false;

  template <typename V>
  [[gnu::always_inline]] V to_pixels(V value) const {
    if (!kFusesMultiplyAdd || !fuses) return (value + shift) * scale - margin;
    if constexpr (std::floating_point<V>) {
      return std::fma(value + shift, scale, -margin);
    } else {
      return multiply_add(value + shift, splat<V>(scale), splat<V>(-margin));
    }
  }
};

// A point's position does not depend on the tile that it is read in.
template <typename Real>
class PositionReader {
 public:
  explicit PositionReader(const PlainLocations& locations);

  // From 1 to kTilePoints points, counted through the output's spatial dims and on into the next
  // images. The next tile is expected to start `gap` points after this one ends.
  void read(int64_t image, int64_t first, int count, Positions<Real>& positions,
            int64_t gap = 0) const;

  // Where that axis' component of these points starts, and its step, if they are evenly spaced
  // Reals that nothing else moves. Otherwise the start is null.
  std::pair<const Real*, int64_t> evenly_spaced(int64_t image, int64_t first, int64_t count,
                                                int axis) const {
    if (!is_one_run_ || !(joins_images_ || first + count <= image_points_)) return {};
    const auto& [data, batch_stride, strides] = locations_.components[axis];
    return {static_cast<const Real*>(data) + image * batch_stride + first * strides[0], strides[0]};
  }

  const Unit<Real>& unit(int axis) const { return units_[axis]; }

  // The slope of a position by its component of the grid, the positions or the flow.
  Real pixels_per_unit(int axis) const { return units_[axis].scale; }

  // The component of the points, and the row and column of the caller's matrix, for this axis.
  int component(int axis) const {
    return locations_.first_dim_first ? locations_.axes - 1 - axis : axis;
  }

  Matrix matrix(int64_t image) const;

 private:
  void read_any(int64_t image, int64_t first, int count, int64_t gap,
                Positions<Real>& positions) const;
  void read_interleaved(const Real* source, int count, Real* destination) const {
    locations_.axes == 2 ? split<2>(source, count, destination)
                         : split<3>(source, count, destination);
  }
  // This and `add_transform` fill `points` of the tile, from point `first` of the image on.
  template <typename T>
  void read_points(int64_t image, int64_t first, Range points, int64_t gap,
                   Positions<Real>& positions) const;
  template <int kAxes>
  void split(const Real* source, int count, Real* destination) const;
  void add_transform(int64_t image, int64_t first, Range points, Positions<Real>& positions) const;

  PlainLocations locations_;
  Unit<Real> units_[kMaxAxes];
  PerAxis run_sizes_;  // the output's, with the dims joined over which points are evenly spaced
  int64_t image_points_;
  bool joins_images_ = false;   // the whole batch is one run
  bool is_one_run_ = false;     // each image is, of Reals that nothing else moves
  bool is_interleaved_ = true;  // a run of points is one dense stretch of memory
};

}  // namespace torch_ascend_ops::cpu::sampling
