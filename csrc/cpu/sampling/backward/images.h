// Between tensors of any float dtype and strides, and the buffers of reals that the passes work on.
// Pixels are counted through the spatial dims and on through the batch. Unless a function says
// otherwise, it takes up to kTilePoints of them.
#pragma once

#include <c10/core/ScalarType.h>

#include "csrc/cpu/sampling/scatter/scatter.h"

namespace torch_ascend_ops::cpu::sampling::backward {

struct Images {
  const void* data;
  c10::ScalarType dtype;
  int64_t batch_stride;
  Layout layout;
};

// A dense tensor to fill.
struct Result {
  void* data = nullptr;  // null if it is not wanted
  c10::ScalarType dtype{};
};

template <typename Real>
using Row = Real[kTilePoints];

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

// From the first pixel to the second, and at least 1.
inline int64_t pitch_of(const Layout& layout) {
  const auto [x, y, z] = layout.strides;
  return std::max<int64_t>(x != 0 ? x : (y != 0 ? y : z), 1);
}

template <typename Real>
class ImageReader {
 public:
  explicit ImageReader(const Images& images);

  // The rows lie in the tensor where they can, and otherwise in `buffer`, with zeros that fill
  // their last vector.
  Rows<const Real> read_rows(Range channels, Range pixels, Row<Real>* buffer) const;

  // Pixels that are `pitch` apart, each with its channels side by side. Zeros fill the last vector
  // of a pixel, and more pixels up to a multiple of the vector's width.
  void read_interleaved(Range channels, Range pixels, Real* destination, int64_t pitch) const;

 private:
  static constexpr int kDims = kMaxAxes + 1;

  template <typename Visit>
  void for_each_run(int64_t channel, Range pixels, Visit visit) const;

  Images images_;
  // The axes and then the batch, with those joined over which pixels are evenly spaced.
  int dims_ = 0;
  int64_t sizes_[kDims];
  int64_t strides_[kDims];
};

// Writes `count` elements, of any number, from element `first` on.
template <typename Real>
void write_reals(const Real* source, int64_t count, const Result& result, int64_t first);

// A result with the shape (N, channels, pixels).
struct Planes {
  Result result;
  int64_t channels;
  int64_t pixels;
};

template <typename Real>
void write_rows(Rows<const Real> rows, Range channels, Range pixels, const Planes& planes);

// The reverse of `read_interleaved`. It reads whole squares of a vector's width.
template <typename Real>
void write_interleaved(const Real* source, int64_t pitch, Range channels, Range pixels,
                       const Planes& planes);

}  // namespace torch_ascend_ops::cpu::sampling::backward
