// Between tensors of any float dtype and strides, and the buffers of reals that the passes work on.
// Every function takes up to kTilePoints consecutive pixels, counted through the spatial dims.
#pragma once

#include <c10/core/ScalarType.h>

#include "csrc/cpu/sampling/tile.h"

namespace torch_ascend_ops::cpu::sampling::backward {

struct Images {
  const void* data;
  c10::ScalarType dtype;
  int64_t batch_stride;
  Layout layout;

  int64_t pixels() const { return layout.sizes[0] * layout.sizes[1] * layout.sizes[2]; }
};

// A dense tensor to fill.
struct Result {
  void* data = nullptr;  // null if it is not wanted
  c10::ScalarType dtype{};
};

struct Range {
  int64_t first;
  int64_t count;

  int64_t end() const { return first + count; }
};

template <typename Real>
using Row = Real[kTilePoints];

constexpr int64_t divide_up(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

template <typename Real>
constexpr int64_t in_whole_vectors(int64_t count) {
  return divide_up(count, kWidth<Real>) * kWidth<Real>;
}

template <typename Real>
inline constexpr c10::ScalarType kDtypeOf = c10::CppTypeToScalarType<Real>::value;

// Calls `visit(T{})` with the element type of a dtype that can be computed in Real.
template <typename Real, typename Visit>
auto with_element_type(c10::ScalarType dtype, Visit visit) {
  if (dtype == c10::ScalarType::Half) return visit(c10::Half{});
  if (dtype == c10::ScalarType::BFloat16) return visit(c10::BFloat16{});
  if (dtype == c10::ScalarType::Float) return visit(float{});
  return visit(Real{});
}

// The strides of a contiguous image of these sizes, whose pixels are `pitch` apart.
Layout dense_layout(const Layout& layout, int64_t pitch);

// Where the next tile's rows probably lie. Fetching them bit by bit, between computations, hides
// the wait for memory.
struct UpcomingRows {
  const char* data = nullptr;
  int64_t first = 0;  // these three are in bytes
  int64_t row_stride = 0;
  int64_t pixel_stride = 0;

  [[gnu::always_inline]] void fetch(int row, int pixel) const {
    prefetch<Cache::kSecondLevel>(data, first + row * row_stride + pixel * pixel_stride);
  }
};

template <typename Real>
class ImageReader {
 public:
  explicit ImageReader(const Images& images);

  // A row for each channel. Zeros fill the last vector of a row.
  UpcomingRows read_rows(int64_t image, Range channels, Range pixels, Row<Real>* rows) const;

  // Pixels that are `pitch` apart, each with its channels side by side. Zeros fill the last vector
  // of a pixel, and more pixels up to a multiple of the vector's width.
  void read_interleaved(int64_t image, Range channels, Range pixels, Real* destination,
                        int64_t pitch) const;

 private:
  void copy_rows(int64_t image, Range channels, Range pixels, Row<Real>* rows, int64_t ahead) const;

  Images images_;  // with evenly spaced pixels as one row
};

// Writes `count` elements, of any number, from element `first` on.
template <typename Real>
void write_reals(const Real* source, int64_t count, const Result& result, int64_t first);

// From pixels that are one vector each to a row for each lane. Reads whole squares of pixels.
template <typename Real>
void deinterleave(const Real* source, int count, Row<Real>* rows);

}  // namespace torch_ascend_ops::cpu::sampling::backward
