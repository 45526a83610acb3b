// What the parts of this folder hand to each other.
#pragma once

#include <algorithm>
#include <cstdint>

#include "csrc/cpu/simd/cache.h"
#include "csrc/cpu/simd/pairs.h"
#include "csrc/shared/sampling.h"

namespace torch_ascend_ops::cpu::warp_cv {

using tao::sampling::Padding;
using namespace widest;
// These would be ambiguous with their narrower namesakes.
using widest::Ints, widest::to_floats, widest::Words;

// For the kernels that blend.
inline constexpr int kMaxChannels = 4;

inline constexpr int kTilePoints = 1024;
inline constexpr int kTileVectors = kTilePoints / kLanes;

// OpenCV defines its Lanczos filter on 32nds of a pixel.
inline constexpr int kLanczosTaps = 8;
inline constexpr int kLanczosBits = 5;

struct Image {
  const uint8_t* data;
  int32_t sizes[2];  // x first, as everywhere here
  int32_t channels, pixel_bytes, row_bytes;
  Padding padding;
};

// A rectangle of the result. Kernels work on whole vectors of a row's points, of which it has at
// most kTileVectors.
struct Tile {
  int x, y, columns, rows;

  int row_vectors() const { return (columns + kLanes - 1) / kLanes; }
  int vectors() const { return rows * row_vectors(); }
};

// A vector of points, in fixed point.
struct Positions {
  Ints x, y;
};

// Where a tile's pixels go, and what it shows outside the image. Rows have room for whole vectors.
struct Canvas {
  uint8_t* pixels;
  int64_t row_bytes;
  const uint8_t* fill;  // for a vector of points; null if the pixels hold a background
  // From the bytes that this tile reads to those of the next, roughly; 0 if nothing is prefetched.
  int64_t source_ahead;
  bool is_steep;  // a row of the tile crosses many rows of the image

  // Calls `paint(vector, row, pixels, under)` for the vectors in their order. Those two addresses
  // are the same over a background.
  [[gnu::always_inline]] void for_each_vector(const Tile& tile, int64_t pixel_bytes,
                                              auto paint) const {
    const Canvas own = *this;  // which the stores of bytes cannot change
    const int rows = tile.rows, row_vectors = tile.row_vectors();
    for (int row = 0, vector = 0; row < rows; ++row) {
      uint8_t* first = own.pixels + row * own.row_bytes;
      for (const int end = vector + row_vectors; vector < end; ++vector) {
        paint(vector, row, first, own.fill ? own.fill : first);
        first += kLanes * pixel_bytes;
      }
    }
  }
};

class PositionReader;

// From a tile's positions to its pixels.
struct Kernel {
  void (*paint)(const Image& image, const PositionReader& reader, const Tile& tile,
                const Canvas& canvas);
  int taps;
  int fraction_bits;  // of the positions
};

// Asks for what the next tile reads and writes in the place of a vector: the processor does not see
// such short rows coming. Rows take turns at the lanes, since at a steep angle each lane reads a
// line of its own, which serves the next rows too.
class Prefetcher {
 public:
  static constexpr int kTurns = std::min(kLanes, 8);

  Prefetcher(const Image& image, const Tile& tile, const Canvas& canvas)
      : is_wanted_(canvas.source_ahead != 0),
        source_(reinterpret_cast<uintptr_t>(image.data) + canvas.source_ahead),
        result_ahead_(int64_t{tile.columns} * image.pixel_bytes) {}

  bool is_wanted() const { return is_wanted_; }

  [[gnu::always_inline]] void operator()(int row, const uint32_t* offsets,
                                         const uint8_t* pixels) const {
    if (!is_wanted_) return;
    for (int first = 0; first < kLanes; first += kTurns) {
      prefetch<Cache::kFirstLevel>(reinterpret_cast<const uint8_t*>(source_),
                                   offsets[first + row % unsigned{kTurns}]);
    }
    prefetch<Cache::kFirstLevel>(pixels, result_ahead_);
  }

 private:
  bool is_wanted_;
  uintptr_t source_;
  int64_t result_ahead_;
};

}  // namespace torch_ascend_ops::cpu::warp_cv
