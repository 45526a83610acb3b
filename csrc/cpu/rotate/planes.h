// The three ways to move a plane of pixels: transposed, mirrored, or one pixel at a time.
//
// A pixel of 3, 6 or 12 bytes does not fill a lane evenly, yet lanes are loaded and stored whole.
// The excess lands on the next pixels of the same row, which are written later. The last pixels of
// a row are moved singly, so nothing outside the plane is ever touched.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "csrc/cpu/shuffle.h"

namespace torch_ascend_ops::cpu {

// Rows and columns are the output's, whose columns are adjacent. Strides are in bytes, and any of
// them may be negative.
struct Plane {
  const uint8_t* input;
  uint8_t* output;
  int64_t rows;
  int64_t columns;
  int64_t pixel_bytes;
  int64_t input_row_stride;
  int64_t input_column_stride;
  int64_t output_row_stride;

  const uint8_t* input_at(int64_t row, int64_t column) const {
    return input + row * input_row_stride + column * input_column_stride;
  }
  uint8_t* output_at(int64_t row, int64_t column) const {
    return output + row * output_row_stride + column * pixel_bytes;
  }
  Plane part(int64_t row, int64_t column, int64_t row_count, int64_t column_count) const {
    Plane result = *this;
    result.input = input_at(row, column);
    result.output = output_at(row, column);
    result.rows = row_count;
    result.columns = column_count;
    return result;
  }
  // The same copy, taken from the last row to the first.
  Plane bottom_up() const {
    Plane result = part(rows - 1, 0, rows, columns);
    result.input_row_stride = -input_row_stride;
    result.output_row_stride = -output_row_stride;
    return result;
  }
};

// As a template argument: the size is known only at run time.
inline constexpr int kAnyPixelBytes = 0;

// Any strides. Narrow strips of columns keep the input lines that the next row needs in the cache.
template <int kPixelBytes>
void copy_pixels(const Plane plane) {
  constexpr int64_t kStripColumns = 128;
  const int64_t bytes = kPixelBytes == kAnyPixelBytes ? plane.pixel_bytes : kPixelBytes;
  const bool rows_share_lines =
      std::abs(plane.input_row_stride) < std::abs(plane.input_column_stride);
  const int64_t strip = rows_share_lines ? kStripColumns : plane.columns;
  for (int64_t first = 0; first < plane.columns; first += strip) {
    const int64_t columns = std::min(strip, plane.columns - first);
    for (int64_t row = 0; row < plane.rows; ++row) {
      const uint8_t* input = plane.input_at(row, first);
      uint8_t* output = plane.output_at(row, first);
#pragma GCC unroll 4
      for (int64_t column = 0; column < columns; ++column) {
        std::memcpy(output + column * bytes, input + column * plane.input_column_stride, bytes);
      }
    }
  }
}

// How many pixels a whole lane touches.
template <int kPixelBytes>
inline constexpr int kLaneReach = (kLaneBytes + kPixelBytes - 1) / kPixelBytes;

// For input_column_stride == -pixel_bytes: each row is read backwards.
template <int kPixelBytes>
void mirror_pixels(const Plane plane) {
  constexpr int kStep = kLaneBytes / kPixelBytes;
  constexpr int kReach = kLaneReach<kPixelBytes>;
  const int64_t steps = plane.columns < kReach ? 0 : (plane.columns - kReach) / kStep + 1;
  const int64_t done = steps * kStep;
  for (int64_t row = 0; row < plane.rows; ++row) {
    const uint8_t* input_end = plane.input_at(row, 0) + kPixelBytes;
    uint8_t* output = plane.output_at(row, 0);
#pragma GCC unroll 4
    for (int64_t byte = 0; byte < done * kPixelBytes; byte += kStep * kPixelBytes) {
      const auto lane = load<Lane>(input_end - byte - kLaneBytes);
      store(output + byte, shuffle<Reverse<kPixelBytes>>(lane));
    }
    for (int64_t column = done; column < plane.columns; ++column) {
      std::memcpy(output + column * kPixelBytes, plane.input_at(row, column), kPixelBytes);
    }
  }
}

// The pixels that one set of registers transposes: a square in each lane, side by side.
template <int kPixelBytes>
struct Block {
  static constexpr int kPaddedBytes = std::bit_ceil(unsigned{kPixelBytes});
  static constexpr bool kIsPadded = kPaddedBytes != kPixelBytes;
  static constexpr int kRows = kIsPadded && !kHasTableShuffle ? 1 : kLaneBytes / kPaddedBytes;
  static constexpr int kColumns = kRows * kLanes;
  // The rows that loads, and the columns that stores, touch beyond the block.
  static constexpr int kExcess = kLaneReach<kPixelBytes> - kRows;

  [[gnu::always_inline]] static void transpose(const uint8_t* input, int64_t input_column_stride,
                                               uint8_t* output, int64_t output_row_stride) {
    constexpr bool kRespace = kIsPadded && kRows > 1;
    Bytes lines[kRows];
#pragma GCC unroll 16
    for (int line = 0; line < kRows; ++line) {
      lines[line] = load_lanes(input + line * input_column_stride, kRows * input_column_stride);
      if constexpr (kRespace)
        lines[line] = shuffle<Respace<kPixelBytes, kPaddedBytes>>(lines[line]);
    }
    transpose_lanes(lines);
#pragma GCC unroll 16
    for (int line = 0; line < kRows; ++line) {
      if constexpr (kRespace)
        lines[line] = shuffle<Respace<kPaddedBytes, kPixelBytes>>(lines[line]);
      store_lanes<kRows * kPixelBytes>(output + line * output_row_stride, lines[line]);
    }
  }
};

// For input_row_stride == ±pixel_bytes: a column of the output is a run of the input.
template <int kPixelBytes>
void transpose_pixels(Plane plane) {
  using B = Block<kPixelBytes>;
  constexpr int64_t kTileRows = B::kRows * 16;
  constexpr int64_t kTileColumns = 64;
  if (plane.input_row_stride < 0) plane = plane.bottom_up();
  const int64_t rows = plane.rows - B::kExcess;
  const int64_t columns = plane.columns - B::kExcess;
  if (rows < B::kRows || columns < B::kColumns) return copy_pixels<kPixelBytes>(plane);

  for (int64_t tile_row = 0; tile_row < rows; tile_row += kTileRows) {
    const int64_t row_end = std::min(rows, tile_row + kTileRows);
    for (int64_t tile_column = 0; tile_column < columns; tile_column += kTileColumns) {
      const int64_t column_end = std::min(columns, tile_column + kTileColumns);
      for (int64_t r = tile_row; r < row_end; r += B::kRows) {
        // The last block steps back to fit, and moves some pixels twice.
        const int64_t row = std::min(r, rows - B::kRows);
        for (int64_t c = tile_column; c < column_end; c += B::kColumns) {
          const int64_t column = std::min(c, columns - B::kColumns);
          B::transpose(plane.input_at(row, column), plane.input_column_stride,
                       plane.output_at(row, column), plane.output_row_stride);
        }
      }
    }
  }
  if constexpr (B::kExcess > 0) {
    copy_pixels<kPixelBytes>(plane.part(0, columns, rows, B::kExcess));
    copy_pixels<kPixelBytes>(plane.part(rows, 0, B::kExcess, plane.columns));
  }
}

}  // namespace torch_ascend_ops::cpu
