// rotate: a copy from a view of the input whose two dims are swapped or run backwards.
//
// The view is reduced to a stack of planes of pixels, where a pixel is whatever stays together in
// memory: one element in NCHW, all channels in HWC. Only the strides then decide whether a plane is
// transposed in registers, mirrored, or copied pixel by pixel (rotate/planes.h). Threads share the
// rows of all planes.
#include <ATen/Parallel.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "csrc/cpu/core/memory.h"
#include "csrc/cpu/core/odometer.h"
#include "csrc/cpu/rotate/planes.h"
#include "csrc/ops/rotate/rotate.h"

namespace torch_ascend_ops::cpu {
namespace {

// Less than this is done before a second thread has woken. Mirroring is as fast as a copy.
constexpr int64_t kMinBytesPerThread = 64 << 10;
constexpr int64_t kMinMirroredBytesPerThread = 256 << 10;
// From here on a result has huge pages, across which the processor's own prefetcher does better.
constexpr size_t kMaxAskAheadBytes = 4 << 20;
// So much of the result stays in the second-level cache until its channels are reversed.
constexpr int64_t kReversedBandBytes = 256 << 10;
// Longer rows are cut into stretches, so that a plane of few rows is shared among threads too.
constexpr int64_t kMaxStretchBytes = 64 << 10;
// The pixel sizes that are moved in vectors: one to four channels of 1, 2 or 4 bytes.
constexpr std::array kVectorPixelBytes{1, 2, 3, 4, 6, 8, 12, 16};

enum Operand { kInput, kOutput, kOperands };
using Dim = StridedDim<kOperands>;
using Dims = StridedDims<kOperands>;

// The input in the output's dim order, with strides in bytes.
struct View {
  const uint8_t* origin;
  Dims dims;

  explicit View(const at::Tensor& input)
      : origin(static_cast<const uint8_t*>(input.const_data_ptr())) {
    const int64_t width = input.element_size();
    const auto sizes = input.sizes(), strides = input.strides();
    for (size_t dim = 0; dim < sizes.size(); ++dim) {
      dims.push_back({sizes[dim], {strides[dim] * width}});
    }
  }

  // The output has the view's shape.
  void aim_at(const at::Tensor& output) {
    const int64_t width = output.element_size();
    const auto strides = output.strides();
    for (size_t dim = 0; dim < dims.size(); ++dim)
      dims[dim].strides[kOutput] = strides[dim] * width;
    dims = merged(dims);
  }

  void run_backwards(int64_t dim) {
    int64_t& stride = dims[dim].strides[kInput];
    origin += (dims[dim].size - 1) * stride;
    stride = -stride;
  }
};

struct PlaneStack {
  Plane first;
  Dims outer_dims;
};

PlaneStack plane_stack(const View& view, const at::Tensor& output) {
  Dims dims = view.dims;
  const auto take = [&](Dims::iterator position) {
    const Dim dim = *position;
    dims.erase(position);
    return dim;
  };
  int64_t pixel_bytes = output.element_size();
  if (!dims.empty() && dims.back().strides[kInput] == pixel_bytes) {
    pixel_bytes *= take(dims.end() - 1).size;
  }
  const Dim columns = dims.empty() ? Dim{} : take(dims.end() - 1);
  // The dim with the shortest input step: its neighbours share the cache lines that a row reads.
  const auto input_step = [](const Dim& dim) { return std::abs(dim.strides[kInput]); };
  Dim rows = dims.empty() ? Dim{} : take(std::ranges::min_element(dims, {}, input_step));
  // If that dim is contiguous and another carries on where it ends, they make one longer run.
  Dim channels;
  const auto longer = std::ranges::find(dims, rows.size * pixel_bytes, input_step);
  if (rows.strides[kInput] == pixel_bytes && longer != dims.end() &&
      std::ranges::count(kVectorPixelBytes, pixel_bytes) > 0) {
    channels = std::exchange(rows, take(longer));
  }
  return {{.input = view.origin,
           .output = static_cast<uint8_t*>(output.mutable_data_ptr()),
           .rows = rows.size,
           .columns = columns.size,
           .pixel_bytes = pixel_bytes,
           .input_row_stride = rows.strides[kInput],
           .input_column_stride = columns.strides[kInput],
           .output_row_stride = rows.strides[kOutput],
           .channels = channels.size,
           .output_channel_stride = channels.strides[kOutput],
           .asks_ahead =
               output.nbytes() >= kMinCopyAheadResultBytes && output.nbytes() < kMaxAskAheadBytes},
          std::move(dims)};
}

using PlaneMover = void (*)(Plane);

template <size_t kIndex = 0>
PlaneMover mover_for(const Plane& plane) {
  if constexpr (kIndex == kVectorPixelBytes.size()) {
    return copy_pixels<kAnyPixelBytes>;
  } else {
    constexpr int kBytes = kVectorPixelBytes[kIndex];
    if (plane.pixel_bytes != kBytes) return mover_for<kIndex + 1>(plane);
    if (plane.channels == 1 && plane.input_column_stride == -kBytes) return mirror_pixels<kBytes>;
    if (std::abs(plane.input_row_stride) == kBytes * plane.channels)
      return transpose_pixels<kBytes>;
    return copy_pixels<kBytes>;
  }
}

// If a pixel's channels run backwards, and the pixels do not simply follow each other, those are
// better moved whole and reversed afterwards. This turns the channels forwards for that.
std::optional<ChannelReverser> defer_reversal(View& view, int64_t element_bytes) {
  if (view.dims.size() < 2) return std::nullopt;
  const Dim channels = view.dims.back(), columns = view.dims.end()[-2];
  const int64_t bytes = channels.size * element_bytes;
  if (channels.strides[kInput] != -element_bytes || !ChannelReverser::fits(bytes, bytes) ||
      ChannelReverser::fits(bytes, columns.strides[kInput])) {
    return std::nullopt;
  }
  view.run_backwards(view.dims.size() - 1);
  return ChannelReverser(element_bytes, bytes, bytes);
}

void move_and_reverse(PlaneMover move, const ChannelReverser& reverser, const Plane& plane) {
  constexpr int64_t kLeastRows = 16;
  const int64_t row_bytes = plane.columns * plane.channels * plane.pixel_bytes;
  const int64_t band_rows = at::divup(kReversedBandBytes, kLeastRows * row_bytes) * kLeastRows;
  for (int64_t top = 0; top < plane.rows; top += band_rows) {
    const Plane band = plane.part(top, 0, std::min(band_rows, plane.rows - top), plane.columns);
    move(band);
    for (int64_t channel = 0; channel < band.channels; ++channel) {
      for (int64_t row = 0; row < band.rows; ++row) {
        uint8_t* const pixels = band.channel(channel).output_at(row, 0);
        reverser.copy(pixels, band.columns, pixels);
      }
    }
  }
}

void copy_view(View& view, const at::Tensor& output) {
  const auto reverser = defer_reversal(view, output.element_size());
  const PlaneStack stack = plane_stack(view, output);
  const Plane& shape = stack.first;
  const PlaneMover move = has_short_rows(shape) ? shuffle_short_rows : mover_for(shape);
  const int64_t even_columns =
      at::divup(shape.columns, at::divup(shape.columns * shape.pixel_bytes, kMaxStretchBytes));
  // Each stretch starts at the same place in a cache line.
  const int64_t stretch_columns =
      std::min(at::divup(even_columns, kCacheLineBytes) * kCacheLineBytes, shape.columns);
  const int64_t stretches = at::divup(shape.columns, stretch_columns);
  const int64_t lines_per_plane = stretches * shape.rows;  // a line is one row of one stretch
  const int64_t lines = position_count(stack.outer_dims) * lines_per_plane;
  const int64_t line_bytes = stretch_columns * shape.channels * shape.pixel_bytes;
  const bool mirrors = shape.input_column_stride == -shape.pixel_bytes;
  const int64_t min_lines =
      at::divup(mirrors ? kMinMirroredBytesPerThread : kMinBytesPerThread, line_bytes);

  prefer_huge_pages(output);
  at::parallel_for(0, lines, min_lines, [&](int64_t begin, int64_t end) {
    Odometer<kOperands> position(stack.outer_dims, begin / lines_per_plane);
    int64_t column = begin % lines_per_plane / shape.rows * stretch_columns;
    int64_t row = begin % shape.rows;
    while (begin < end) {
      Plane plane = shape.part(row, column, std::min(shape.rows - row, end - begin),
                               std::min(stretch_columns, shape.columns - column));
      plane.input += position.offset(kInput);
      plane.output += position.offset(kOutput);
      reverser ? move_and_reverse(move, *reverser, plane) : move(plane);
      begin += plane.rows;
      row = 0;
      column += stretch_columns;
      if (column >= shape.columns) {
        column = 0;
        position.advance();
      }
    }
  });
}

void flip(const at::Tensor& input, DimBits dims, std::optional<Rotation> rotation,
          const at::Tensor& output) {
  View view(input);
  for (size_t dim = 0; dims != 0; ++dim, dims >>= 1) {
    if (dims & 1) view.run_backwards(dim);
  }
  if (rotation) {
    const auto [turns, rows, columns] = *rotation;
    if (turns != 2) std::swap(view.dims[rows], view.dims[columns]);
    if (turns != 1) view.run_backwards(rows);
    if (turns != 3) view.run_backwards(columns);
  }
  view.aim_at(output);
  copy_view(view, output);
}

void rotate(const at::Tensor& input, const Rotation& rotation, const at::Tensor& output) {
  flip(input, 0, rotation, output);
}

const SlotFiller rotate_filler(rotate_slot, at::kCPU, rotate, has_at_most_8_bytes);
const SlotFiller flip_filler(flip_slot, at::kCPU, flip);

}  // namespace
}  // namespace torch_ascend_ops::cpu
