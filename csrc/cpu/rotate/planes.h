// The ways to move a plane of pixels: transposed, mirrored, shuffled, or one pixel at a time.
//
// A pixel of 3, 6 or 12 bytes does not fill a segment evenly, yet segments are loaded and stored
// whole. The excess lands on the next pixels of the same row, which are written later. The last
// pixels of a row are moved singly, so nothing outside the plane is ever touched.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "csrc/cpu/core/channel_reverser.h"
#include "csrc/cpu/core/copy_ahead.h"
#include "csrc/cpu/simd/shuffle.h"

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
  // Only for `transpose_pixels`: this many pixels follow each other in the input, and go to
  // separate planes of the output. That turns channels_last into NCHW.
  int64_t channels = 1;
  int64_t output_channel_stride = 0;
  bool asks_ahead = false;  // only for `mirror_pixels`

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
  Plane channel(int64_t index) const {
    Plane result = *this;
    result.input += index * pixel_bytes;
    result.output += index * output_channel_stride;
    result.channels = 1;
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

// How many pixels a whole segment touches.
template <int kPixelBytes>
inline constexpr int kSegmentReach = (kSegmentBytes + kPixelBytes - 1) / kPixelBytes;

inline constexpr int kSegmentsPerLine = kCacheLineBytes / kSegmentBytes;

// For input_column_stride == -pixel_bytes: each row is read backwards.
template <int kPixelBytes>
void mirror_pixels(const Plane plane) {
  constexpr int kStep = kSegmentBytes / kPixelBytes;
  constexpr int kReach = kSegmentReach<kPixelBytes>;
  constexpr int kStepBytes = kStep * kPixelBytes;
  const int64_t steps = plane.columns < kReach ? 0 : (plane.columns - kReach) / kStep + 1;
  const int64_t done = steps * kStep;
  for (int64_t row = 0; row < plane.rows; ++row) {
    const uint8_t* const input = plane.input_at(row, 0) + kPixelBytes - kSegmentBytes;
    uint8_t* const output = plane.output_at(row, 0);
    int64_t byte = 0;
    const auto move_segment = [&] {
      store(output + byte, shuffle<Reverse<kPixelBytes>>(load<Segment>(input - byte)));
      byte += kStepBytes;
    };
    const auto move_line = [&] {
      if constexpr (kStepBytes < kSegmentBytes) {
        for (int i = 0; i < kSegmentsPerLine; ++i) move_segment();
      } else {
        for (int i = 0; i < kSegmentsPerLine; i += kSegments, byte += kVectorBytes) {
          const Bytes segments = load_segments(input - byte, -kSegmentBytes);
          store(output + byte, shuffle<Reverse<kPixelBytes>>(segments));
        }
      }
    };
    const int64_t lines_end = steps / kSegmentsPerLine * kSegmentsPerLine * kStepBytes;
    while (plane.asks_ahead && byte < lines_end) {
      prefetch<Cache::kFirstLevel>(input, -byte - kCopyAheadBytes);
      prefetch<Cache::kFirstLevel>(output, byte + kCopyAheadBytes);
      move_line();
    }
    while (byte < lines_end) move_line();
    while (byte < done * kPixelBytes) move_segment();
    for (int64_t column = done; column < plane.columns; ++column) {
      std::memcpy(output + column * kPixelBytes, plane.input_at(row, column), kPixelBytes);
    }
  }
}

// Mirrored rows that lie side by side and fit a segment: the channels of `frame[..., ::-1]`.
inline bool has_short_rows(const Plane& plane) {
  const int64_t row_bytes = plane.columns * plane.pixel_bytes;
  return plane.channels == 1 && plane.input_column_stride == -plane.pixel_bytes &&
         plane.output_row_stride == row_bytes &&
         ChannelReverser::fits(row_bytes, plane.input_row_stride);
}

inline void shuffle_short_rows(const Plane plane) {
  ChannelReverser(plane.pixel_bytes, plane.output_row_stride, plane.input_row_stride)
      .copy(plane.input_at(0, plane.columns - 1), plane.rows, plane.output);
}

// The pixels that one set of registers transposes: a square in each segment, side by side.
template <int kPixelBytes>
struct Patch {
  static constexpr int kPaddedBytes = std::bit_ceil(unsigned{kPixelBytes});
  static constexpr bool kIsPadded = kPaddedBytes != kPixelBytes;
  static constexpr int kRows = kIsPadded && !kHasTableShuffle ? 1 : kSegmentBytes / kPaddedBytes;
  static constexpr int kColumns = kRows * kSegments;
  // The rows that loads, and the columns that stores, touch beyond the patch.
  static constexpr int kExcess = kSegmentReach<kPixelBytes> - kRows;

  [[gnu::always_inline]] static void transpose(const uint8_t* input, int64_t input_column_stride,
                                               uint8_t* const* output_rows, int64_t column) {
    constexpr bool kRespace = kIsPadded && kRows > 1;
    using Pad = Respace<kPixelBytes, kPaddedBytes>;
    using Unpad = Respace<kPaddedBytes, kPixelBytes>;
    Bytes lines[kRows];
#pragma GCC unroll 16
    for (int line = 0; line < kRows; ++line) {
      lines[line] = load_segments(input + line * input_column_stride, kRows * input_column_stride);
      if constexpr (kRespace) lines[line] = shuffle<Pad>(lines[line]);
    }
    transpose_segments(lines);
#pragma GCC unroll 16
    for (int line = 0; line < kRows; ++line) {
      if constexpr (kRespace) lines[line] = shuffle<Unpad>(lines[line]);
      store_segments<kRows * kPixelBytes>(output_rows[line] + column * kPixelBytes, lines[line]);
    }
  }
};

inline void prefetch(const uint8_t* start, int64_t bytes) {
  for (int64_t byte = 0; byte < bytes; byte += kCacheLineBytes) __builtin_prefetch(start + byte);
  __builtin_prefetch(start + bytes - 1);
}

// A tile is square, with this many bytes along each side: both its copies fit the cache.
inline constexpr int64_t kTileSideBytes = 256;

// Up to a tile's worth of output rows, whose input is adjacent. Patches fit in both directions; the
// last one steps back to do so, and moves some pixels twice.
template <int kPixelBytes>
void transpose_band(const uint8_t* input, int64_t input_column_stride, uint8_t* const* output_rows,
                    int64_t rows, int64_t columns) {
  using P = Patch<kPixelBytes>;
  constexpr int64_t kSide = kTileSideBytes / P::kPaddedBytes;
  for (int64_t first = 0; first < columns; first += kSide) {
    const int64_t next = std::min(first + kSide, columns);
    const int64_t next_size = std::min(kSide, columns - next);
    for (int64_t r = 0; r < rows; r += P::kRows) {
      const int64_t row = std::min(r, rows - P::kRows);
      // A tile has too many short runs for the processor to foresee, so ask for the next one's.
      if (kPixelBytes > 1 && next_size > 0) {
        for (int64_t line = row; line < row + P::kRows; ++line) {
          prefetch(output_rows[line] + next * kPixelBytes, next_size * kPixelBytes);
          if (line >= next_size) continue;
          prefetch(input + (next + line) * input_column_stride, rows * kPixelBytes);
        }
      }
      for (int64_t c = first; c < next; c += P::kColumns) {
        const int64_t column = std::min(c, columns - P::kColumns);
        P::transpose(input + row * kPixelBytes + column * input_column_stride, input_column_stride,
                     output_rows + row, column);
      }
    }
  }
}

// For input_row_stride == ±pixel_bytes * channels: a column of the output is a run of the input.
template <int kPixelBytes>
void transpose_pixels(Plane plane) {
  using P = Patch<kPixelBytes>;
  constexpr int64_t kBandLines = kTileSideBytes / P::kPaddedBytes;
  if (plane.input_row_stride < 0) plane = plane.bottom_up();
  const auto copy_singly = [](const Plane& part) {
    for (int64_t channel = 0; channel < part.channels; ++channel) {
      copy_pixels<kPixelBytes>(part.channel(channel));
    }
  };
  const int64_t rows = plane.rows - P::kExcess;
  const int64_t columns = plane.columns - P::kExcess;
  const int64_t lines = rows * plane.channels;  // a line is one row of one channel
  if (lines < P::kRows || columns < P::kColumns) return copy_singly(plane);

  uint8_t* output_lines[kBandLines];
  for (int64_t next = 0; next < lines; next += kBandLines) {
    const int64_t first = std::min(next, lines - P::kRows);
    const int64_t count = std::min(kBandLines, lines - first);
    for (int64_t i = 0, row = first / plane.channels, channel = first % plane.channels; i < count;
         ++i) {
      output_lines[i] = plane.output_at(row, 0) + channel * plane.output_channel_stride;
      if (++channel == plane.channels) {
        channel = 0;
        ++row;
      }
    }
    transpose_band<kPixelBytes>(plane.input + first * kPixelBytes, plane.input_column_stride,
                                output_lines, count, columns);
  }
  if constexpr (P::kExcess > 0) {
    copy_singly(plane.part(0, columns, rows, P::kExcess));
    copy_singly(plane.part(rows, 0, P::kExcess, plane.columns));
  }
}

}  // namespace torch_ascend_ops::cpu
