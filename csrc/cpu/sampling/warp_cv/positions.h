// Where to read: a matrix or maps become a tile's positions, in fixed point.
#pragma once

#include <array>
#include <optional>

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

// A linear function of x and y.
class Plane {
 public:
  Plane() = default;
  Plane(double by_x, double by_y, double shift)
      : by_x_(splat<Floats>(static_cast<float>(by_x))),
        by_y_(splat<Floats>(static_cast<float>(by_y))),
        shift_(splat<Floats>(static_cast<float>(shift))) {}

  Floats operator()(Floats x, Floats y) const { return multiply_add(x, by_x_, y * by_y_ + shift_); }

 private:
  Floats by_x_, by_y_, shift_;
};

inline Floats counting_from(int first) { return to_floats(first + lane_numbers()); }

class PositionReader {
 public:
  PositionReader(const Geometry& geometry, const Kernel& kernel);

  // A position that is far away or not finite becomes a nearer one that reads the same.
  void read(const Tile& tile, Positions* positions) const { (this->*read_)(tile, positions); }

  // For the nearest filter, `read` rounds these. Nothing unless they are an affine matrix's, and
  // stay near the image.
  std::optional<std::array<Plane, 2>> nearest_planes() const {
    if (geometry_.kind != Geometry::Kind::kAffine || !stays_near_) return std::nullopt;
    return {{plane(0), plane(1)}};
  }

  // Roughly how far from this tile's positions those of the next one lie, in pixels.
  std::array<double, 2> step_to_next(const Tile& tile) const;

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

  bool has_matrix() const {
    return geometry_.kind == Geometry::Kind::kAffine ||
           geometry_.kind == Geometry::Kind::kPerspective;
  }
  Plane plane(int row) const {
    const auto& [by_x, by_y, shift] = geometry_.matrix[row];
    return {by_x, by_y, shift};
  }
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
