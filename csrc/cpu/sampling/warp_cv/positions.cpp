#include "csrc/cpu/sampling/warp_cv/positions.h"

#include <algorithm>

namespace torch_ascend_ops::cpu::warp_cv {
namespace {

using Kind = Geometry::Kind;

// Beyond the taps of the largest image, and half of what 15 fractional bits leave room for.
constexpr float kFar = (1 << 15) + 16;
// From here on a position counts as not finite, as in the reference.
constexpr double kWild = 1e15;

constexpr int kMapFractionBits = 5;
constexpr int kMapFractions = 1 << kMapFractionBits;

// The vector from `source` on, with zeros after `count` elements.
template <typename V, typename T>
[[gnu::always_inline]] inline V load_up_to(const T* source, int count) {
  if (count >= int{sizeof(V) / sizeof(T)}) [[likely]] {
    return load<V>(source);
  }
  V padded{};
  if (count > 0) std::memcpy(&padded, source, count * sizeof(T));
  return padded;
}

// For numbers up to 2^51, in a form that the compiler turns into vectors.
double rounded(double value) {
  constexpr double kRounder = 0x1.8p52;
  return value + kRounder - kRounder;
}

// Sets each vector to `position(column, row)`, of its first point.
[[gnu::always_inline]] inline void for_each_vector(Tile tile, Positions* positions, auto position) {
  for (int row = tile.y; row < tile.y + tile.rows; ++row) {
    for (int column = tile.x; column < tile.x + tile.columns; column += kLanes) {
      *positions++ = position(column, row);
    }
  }
}

// Calls `visit(vector, x, y)`, where the tile's points count from (`left`, `top`).
[[gnu::always_inline]] inline void for_each_vector_at(Tile tile, int left, int top, auto visit) {
  const Floats first = counting_from(left);
  Floats y = splat<Floats>(static_cast<float>(top));
  for (int row = 0, vector = 0; row < tile.rows; ++row, y += 1) {
    Floats x = first;
    for (const int end = vector + tile.row_vectors(); vector < end; ++vector, x += kLanes) {
      visit(vector, x, y);
    }
  }
}

}  // namespace

PositionReader::PositionReader(const Geometry& geometry, const Kernel& kernel)
    : geometry_(geometry), taps_(kernel.taps), unit_(1 << kernel.fraction_bits), stays_near_(true) {
  for (int axis = 0; axis < 2; ++axis) {
    const auto& [by_x, by_y, shift] = geometry.matrix[axis];
    stays_near_ &= std::abs(by_x) * (geometry.sizes[0] + kLanes) +
                       std::abs(by_y) * geometry.sizes[1] + std::abs(shift) <
                   kFar;
  }
  const bool divides = geometry.kind == Kind::kPerspective;
  if (geometry.kind == Kind::kOneMap) {
    read_ = &PositionReader::read_maps<Kind::kOneMap>;
  } else if (geometry.kind == Kind::kTwoMaps) {
    read_ = &PositionReader::read_maps<Kind::kTwoMaps>;
  } else if (geometry.kind == Kind::kFixedPointMaps) {
    read_ = &PositionReader::read_maps<Kind::kFixedPointMaps>;
  } else if (taps_ == 1) {
    read_ = divides ? &PositionReader::read_nearest<true> : &PositionReader::read_nearest<false>;
  } else if (taps_ == kLanczosTaps) {
    read_ = &PositionReader::read_in_float64;
  } else {
    read_ = divides ? &PositionReader::read_from_middle<true>
                    : &PositionReader::read_from_middle<false>;
  }
}

double PositionReader::brought_near(double position, int axis) const {
  const double period = geometry_.periods[axis];
  if (!(std::abs(position) < kWild)) return 0;
  return std::abs(position) < kFar ? position : std::remainder(position, period);
}

[[gnu::noinline]] Floats PositionReader::brought_near(Floats along, int axis) const {
  if (geometry_.periods[axis] == 0)
    return clamp_between(along, splat<Floats>(-kFar), splat<Floats>(kFar));
  for (int lane = 0; lane < kLanes; ++lane) along[lane] = brought_near(along[lane], axis);
  return along;
}

[[gnu::always_inline]] inline Positions PositionReader::to_fixed(Floats x, Floats y) const {
  const auto size = [](Floats along) { return Floats(Words(along) & INT32_MAX); };
  if (sign_bits(size(x) + size(y) < kFar) != kAllLanes) [[unlikely]] {
    x = brought_near(x, 0), y = brought_near(y, 1);
  }
  return {round_to_ints(x * unit_), round_to_ints(y * unit_)};
}

// Maps are taken to move each pixel about as far as its neighbours.
std::array<double, 2> PositionReader::step_to_next(const Tile& tile) const {
  if (!has_matrix()) return {1.0 * tile.columns, 0};
  const double x = tile.x + tile.columns / 2, y = tile.y + tile.rows / 2, next = x + tile.columns;
  const auto step = [&](int axis) {
    return product(axis, next, y) / product(2, next, y) - product(axis, x, y) / product(2, x, y);
  };
  return {step(0), step(1)};
}

// Where its divisor keeps one sign, a matrix takes the tile to the hull of its corners.
bool PositionReader::misses(const Tile& tile, const Image& image) const {
  if (!has_matrix()) return false;
  const double reach = taps_ / 2 + 1;
  unsigned sides = ~0u;
  const bool is_negative = product(2, tile.x, tile.y) < 0;
  for (int corner = 0; corner < 4 && sides != 0; ++corner) {
    const double x = tile.x + corner % 2 * tile.columns, y = tile.y + corner / 2 * tile.rows;
    const double sign = is_negative ? -1 : 1, divisor = sign * product(2, x, y);
    unsigned own = 0;
    for (int axis = 0; axis < 2; ++axis) {
      const double along = sign * product(axis, x, y);
      own = own << 2 | (along < -reach * divisor) << 1 |
            (along > (image.sizes[axis] + reach) * divisor);
    }
    sides &= divisor > 0 ? own : 0;
  }
  return sides != 0;
}

template <Kind kKind>
void PositionReader::read_maps(const Tile& tile, Positions* positions) const {
  const void *const map1 = geometry_.maps[0], *const map2 = geometry_.maps[1];
  const int64_t width = geometry_.sizes[0], ahead = tile.columns;
  const bool is_relative = geometry_.is_relative;
  for_each_vector(tile, positions, [&, end = tile.x + tile.columns](int column, int row) {
    const int64_t point = row * width + column;
    const int left = end - column;
    // For the next tile, whose short rows the processor does not see coming.
    const auto expect = [&](const void* map, int entry_bytes) __attribute__((always_inline)) {
      for (int byte = 0; byte < kLanes * entry_bytes; byte += kCacheLineBytes) {
        prefetch<Cache::kSecondLevel>(static_cast<const uint8_t*>(map),
                                      (point + ahead) * entry_bytes + byte);
      }
    };
    Floats x, y;
    if constexpr (kKind == Kind::kTwoMaps) {
      expect(map1, sizeof(float)), expect(map2, sizeof(float));
      x = load_up_to<Floats>(static_cast<const float*>(map1) + point, left);
      y = load_up_to<Floats>(static_cast<const float*>(map2) + point, left);
    } else if constexpr (kKind == Kind::kOneMap) {
      expect(map1, 2 * sizeof(float));
      const float* both = static_cast<const float*>(map1) + 2 * point;
      const auto first = load_up_to<Floats>(both, 2 * left);
      const auto second = load_up_to<Floats>(both + kLanes, 2 * left - kLanes);
      x = deinterleave<0>(first, second), y = deinterleave<1>(first, second);
    } else {
      expect(map1, sizeof(uint32_t)), expect(map2, sizeof(uint16_t));
      const auto wholes = load_up_to<Words>(static_cast<const uint32_t*>(map1) + point, left);
      using Shorts = Vector<uint16_t, kBytes / 2>;
      const Shorts both =
          map2 ? load_up_to<Shorts>(static_cast<const uint16_t*>(map2) + point, left) : Shorts{};
      const Words fractions = __builtin_convertvector(both, Words);
      // Nearest rounds half a pixel up here, not to even.
      const float nudge = taps_ == 1 ? 0.5f : 0;
      const auto position = [&](Words whole, Words fraction) {
        const Ints steps = (Ints(whole) >> kHalfBits) * kMapFractions;
        return (to_floats(steps + Ints(fraction % kMapFractions)) + nudge) * (1.0f / kMapFractions);
      };
      x = position(wholes << kHalfBits, fractions);
      y = position(wholes, fractions >> kMapFractionBits);
    }
    if (is_relative) {
      if (taps_ == kLanczosTaps)
        x = round_to_nearest(x * unit_) / unit_, y = round_to_nearest(y * unit_) / unit_;
      x += counting_from(column);
      y += static_cast<float>(row);
    }
    return to_fixed(x, y);
  });
}

// In float32, as OpenCV's own code does it, so that both pick the same pixel near a tie.
template <bool kDivides>
void PositionReader::read_nearest(const Tile& tile, Positions* positions) const {
  const std::array planes{plane(0), plane(1), plane(2)};
  for_each_vector_at(tile, tile.x, tile.y, [&](int vector, Floats x, Floats y) {
    const Floats divisor = kDivides ? planes[2](x, y) : splat<Floats>(1.0f);
    positions[vector] = to_fixed(planes[0](x, y) / divisor, planes[1](x, y) / divisor);
  });
}

// float32 holds a position too coarsely, but it does hold the way from the tile's middle. Let p and
// w be the position and the divisor there, (a, b) the slopes of the dividend, and (g, h) those of
// the divisor. Then i steps to the right and j steps down lead to
//
//   p + (i (a - p g) / w + j (b - p h) / w) / (1 + i g / w + j h / w).
template <bool kDivides>
void PositionReader::read_from_middle(const Tile& tile, Positions* positions) const {
  constexpr double kLongestWay = 256, kMostBend = 0.25;
  const auto& matrix = geometry_.matrix;
  const int left = tile.row_vectors() * kLanes / 2, up = tile.rows / 2;
  const auto reach = [&](double by_i, double by_j) {
    return std::abs(by_i) * left + std::abs(by_j) * up;
  };
  const double reciprocal = kDivides ? 1 / product(2, tile.x + left, tile.y + up) : 1;
  const double bend_i = matrix[2][0] * reciprocal, bend_j = matrix[2][1] * reciprocal;
  if (!(reach(bend_i, bend_j) <= kMostBend)) return read_in_float64(tile, positions);
  Ints wholes[2];
  Plane ways[2];
  for (int axis = 0; axis < 2; ++axis) {
    const double middle = product(axis, tile.x + left, tile.y + up) * reciprocal;
    const double by_i = matrix[axis][0] * reciprocal - middle * bend_i;
    const double by_j = matrix[axis][1] * reciprocal - middle * bend_j;
    if (!(std::abs(middle) < kFar && reach(by_i, by_j) <= kLongestWay)) {
      return read_in_float64(tile, positions);
    }
    // What rounding leaves of p goes into the dividend, times the divisor.
    const double whole = rounded(middle * unit_), rest = middle * unit_ - whole;
    wholes[axis] = splat<Ints>(static_cast<int32_t>(whole));
    ways[axis] = {by_i * unit_ + rest * bend_i, by_j * unit_ + rest * bend_j, rest};
  }
  const Plane divisor{bend_i, bend_j, 1};
  for_each_vector_at(tile, -left, -up, [&](int vector, Floats i, Floats j) {
    const Floats scale = kDivides ? 1 / divisor(i, j) : splat<Floats>(1.0f);
    positions[vector] = {wholes[0] + round_to_ints(ways[0](i, j) * scale),
                         wholes[1] + round_to_ints(ways[1](i, j) * scale)};
  });
}

void PositionReader::read_in_float64(const Tile& tile, Positions* positions) const {
  const int points = tile.row_vectors() * kLanes, first = tile.x;
  const bool divides = geometry_.kind == Kind::kPerspective, is_lanczos = taps_ == kLanczosTaps;
  for (int y = tile.y; y < tile.y + tile.rows; ++y, positions += tile.row_vectors()) {
    double scales[kTilePoints], along[kTilePoints];
    for (int i = 0; divides && i < points; ++i) {
      const double divisor = product(2, first + i, y);
      scales[i] = is_lanczos && divisor == 0 ? 0 : 1 / divisor;  // OpenCV's Lanczos reads pixel 0
    }
    for (int axis = 0; axis < 2; ++axis) {
      const double slope = geometry_.matrix[axis][0], rest = product(axis, 0, y), unit = unit_;
      if (divides) {
        for (int i = 0; i < points; ++i) along[i] = (slope * (first + i) + rest) * scales[i];
      } else if (is_lanczos) {
        // OpenCV rounds both terms to 1/1024 of a pixel, and then a tie between 32nds up.
        constexpr double kSteps = 1024;
        for (int i = 0; i < points; ++i) {
          along[i] =
              (rounded(slope * (first + i) * kSteps) + rounded(rest * kSteps) + 0.5) / kSteps;
        }
      } else {
        for (int i = 0; i < points; ++i) along[i] = slope * (first + i) + rest;
      }
      if (geometry_.periods[axis] != 0 && (divides || !stays_near_)) {
        for (int i = 0; i < points; ++i) along[i] = brought_near(along[i], axis);
      }
      int32_t fixed[kTilePoints];
      for (int i = 0; i < points; ++i) {
        fixed[i] =
            static_cast<int32_t>(rounded(clamp_between<double>(along[i], -kFar, kFar) * unit));
      }
      for (int vector = 0; vector < tile.row_vectors(); ++vector) {
        (axis == 0 ? positions[vector].x : positions[vector].y) =
            load<Ints>(fixed + vector * kLanes);
      }
    }
  }
}

}  // namespace torch_ascend_ops::cpu::warp_cv
