#include "csrc/cpu/sampling/warp_cv/pass.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

namespace torch_ascend_ops::cpu::warp_cv {
namespace {

// At any angle, the lines of the image that one row of a tile reads serve its other rows too.
constexpr int kTileRows = 16;

// An image of this size stays in a core's own cache, where prefetching only takes time.
constexpr int64_t kCachedBytes = 512 << 10;

// Where neighbours lie this many pixels apart, a rough guess fetches lines that no one reads.
constexpr double kSparseStep = 3;

void copy_rows(const Canvas& from, const Canvas& to, int rows, size_t bytes) {
  for (int row = 0; row < rows; ++row) {
    std::memcpy(to.pixels + row * to.row_bytes, from.pixels + row * from.row_bytes, bytes);
  }
}

}  // namespace

Pass::Pass(const Image& image, const Geometry& geometry, const Kernel& kernel, const uint8_t* fill,
           uint8_t* result)
    : image_(image),
      reader_(geometry, kernel),
      kernel_(kernel),
      fill_(fill),
      fill_is_zero_(fill && std::all_of(fill, fill + image.pixel_bytes, std::logical_not{})),
      prefetches_(int64_t{image.sizes[1]} * image.row_bytes > kCachedBytes),
      result_(result),
      width_(geometry.sizes[0]),
      height_(geometry.sizes[1]),
      rows_(std::min<int>(std::bit_ceil<unsigned>(height_), kTileRows)),
      columns_(kTilePoints / rows_),
      across_((width_ + columns_ - 1) / columns_) {}

Tile Pass::tile_at(int index) const {
  const int x = index % across_ * columns_, y = index / across_ * rows_;
  return {x, y, std::min(columns_, width_ - x), std::min(rows_, height_ - y)};
}

Canvas Pass::canvas_of(const Tile& tile) const {
  const int64_t row_bytes = int64_t{width_} * image_.pixel_bytes;
  uint8_t* const pixels = result_ + tile.y * row_bytes + int64_t{tile.x} * image_.pixel_bytes;
  return {pixels, row_bytes, fill_};
}

bool Pass::is_outside(const Tile& tile) const {
  return image_.padding == Padding::kConstant && reader_.misses(tile, image_);
}

void Pass::fill(const Tile& tile) const {
  if (!fill_ || tile.columns == 0) return;
  const Canvas canvas = canvas_of(tile);
  const int64_t bytes = int64_t{tile.columns} * image_.pixel_bytes;
  const int64_t vector_bytes = int64_t{kLanes} * image_.pixel_bytes;
  for (int row = 0; row < tile.rows; ++row) {
    uint8_t* const pixels = canvas.pixels + row * canvas.row_bytes;
    if (fill_is_zero_) {
      std::memset(pixels, 0, bytes);
    } else if (row > 0) {
      std::memcpy(pixels, canvas.pixels, bytes);
    } else {
      for (int64_t at = 0; at < bytes; at += vector_bytes) {
        std::memcpy(pixels + at, fill_, std::min(vector_bytes, bytes - at));
      }
    }
  }
}

void Pass::paint(const Tile& tile, Canvas canvas) const {
  if (prefetches_) {
    const auto [across, down] = reader_.step_to_next(tile);
    if (std::abs(across) + std::abs(down) < kSparseStep * tile.columns) {
      canvas.is_steep = 2 * std::abs(down) > std::abs(across);
      canvas.source_ahead = static_cast<int64_t>(across) * image_.pixel_bytes +
                            static_cast<int64_t>(down) * image_.row_bytes;
    }
  }
  kernel_.paint(image_, reader_, tile, canvas);
}

void Pass::run(int64_t begin, int64_t end) const {
  std::vector<uint8_t> spare;  // for a tile whose rows do not end with a whole vector
  Tile outside{};              // neighbouring tiles, which are filled together
  for (int64_t index = begin; index < end; ++index) {
    const Tile tile = tile_at(index);
    if (is_outside(tile)) {
      if (tile.y == outside.y && tile.x == outside.x + outside.columns && outside.columns > 0) {
        outside.columns += tile.columns;
      } else {
        fill(std::exchange(outside, tile));
      }
      continue;
    }
    const Canvas canvas = canvas_of(tile);
    if (tile.columns % kLanes == 0) {
      paint(tile, canvas);
      continue;
    }
    Canvas padded = canvas;
    padded.row_bytes = int64_t{kLanes} * tile.row_vectors() * image_.pixel_bytes;
    spare.resize(tile.rows * padded.row_bytes);
    padded.pixels = spare.data();
    const size_t bytes = static_cast<size_t>(tile.columns) * image_.pixel_bytes;
    if (!fill_) copy_rows(canvas, padded, tile.rows, bytes);
    paint(tile, padded);
    copy_rows(padded, canvas, tile.rows, bytes);
  }
  fill(outside);
}

}  // namespace torch_ascend_ops::cpu::warp_cv
