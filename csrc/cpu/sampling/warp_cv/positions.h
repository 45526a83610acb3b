// Where to read: a matrix or maps become a tile's positions, in fixed point.
#pragma once

#include <array>

#include "csrc/cpu/sampling/warp_cv/tile.h"

namespace torch_ascend_ops::cpu::warp_cv {

// As `ImageWarp` describes it.
struct Geometry {
  enum class Kind { kAffine, kPerspective, kOneMap, kTwoMaps, kFixedPointMaps } kind;
  std::array<std::array<double, 3>, 3> matrix;
  const void* maps[2];
  bool is_relative;
  int32_t sizes[2];    // the result's
  int32_t periods[2];  // after which positions read the same again, or 0
};

class PositionReader {
 public:
  PositionReader(const Geometry& geometry, const Kernel& kernel);

  // A position that is far away or not finite becomes a nearer one that reads the same.
  void read(const Tile& tile, Positions* positions) const { (this->*read_)(tile, positions); }

  // Whether a matrix is sure to take the whole tile out of the taps' reach of the image.
  bool misses(const Tile& tile, const Image& image) const;

 private:
  template <Geometry::Kind kKind>
  void read_maps(const Tile& tile, Positions* positions) const;
  template <bool kDivides>
  void read_nearest(const Tile& tile, Positions* positions) const;
  template <bool kDivides>
  void read_from_middle(const Tile& tile, Positions* positions) const;
  void read_in_float64(const Tile& tile, Positions* positions) const;

  double product(int row, double x, double y) const {
    const auto& [by_x, by_y, shift] = geometry_.matrix[row];
    return by_x * x + (by_y * y + shift);
  }
  Positions to_fixed(Floats x, Floats y) const;
  Floats brought_near(Floats along, int axis) const;
  double brought_near(double position, int axis) const;

  Geometry geometry_;
  int taps_;
  float unit_;       // one pixel
  bool stays_near_;  // an affine matrix gives no far position
  void (PositionReader::*read_)(const Tile&, Positions*) const;
};

}  // namespace torch_ascend_ops::cpu::warp_cv
