#include "csrc/cpu/sampling/backward/images.h"

#include "csrc/cpu/simd/shuffle.h"

namespace torch_ascend_ops::cpu::sampling::backward {
namespace {

// A square with a vector's width on each side.
template <typename Real>
[[gnu::always_inline]] inline void transpose(const Real* source, int64_t source_pitch,
                                             Real* destination, int64_t destination_pitch) {
  constexpr int kSide = kSegmentBytes / sizeof(Real);
#pragma GCC unroll 2
  for (int column = 0; column < kWidth<Real>; column += kSide) {
    Bytes rows[kSide];
#pragma GCC unroll 4
    for (int row = 0; row < kSide; ++row) {
      rows[row] = load_segments(
          [&](int segment) { return source + (segment * kSide + row) * source_pitch + column; });
    }
    transpose_segments(rows);
#pragma GCC unroll 4
    for (int row = 0; row < kSide; ++row) {
      store(destination + (column + row) * destination_pitch, rows[row]);
    }
  }
}

// Fetches the elements that lie `ahead` of those that it reads.
template <typename T, typename Real>
[[gnu::always_inline]] inline void widen(const T* source, int64_t stride, int count,
                                         Real* destination, int64_t ahead) {
  int index = 0;
  if constexpr (std::is_same_v<RealFor<T>, Real>) {
    const int vectors_end = stride == 0 || stride == 1 ? count - count % kWidth<T> : 0;
    for (; stride == 1 && index < vectors_end; index += kWidth<T>) {
      prefetch<Cache::kSecondLevel>(source, index + ahead);
      store(destination + index, load_reals(source + index));
    }
    for (; index < vectors_end; index += kWidth<T>) {
      store(destination + index, splat<Reals<T>>(to_real(*source)));
    }
  }
  // The loop is a tail, or bound by its loads: unrolling and vectors would only slow the build.
  for (; index < count; ++index) {
    destination[index] = to_real(source[index * stride]);
    asm("");
  }
}

// Calls `visit(source, done, length)` with the first channel of each evenly spaced run of pixels.
template <typename Real, typename Visit>
void for_each_run(const Images& images, int64_t image, int64_t channel, Range pixels, Visit visit) {
  const Layout& layout = images.layout;
  const auto visit_row = [&](const PerAxis& start, int done, int length) {
    int64_t offset = image * images.batch_stride + channel * layout.channel_stride;
    for (int axis = 0; axis < kMaxAxes; ++axis) offset += start[axis] * layout.strides[axis];
    with_element_type<Real>(images.dtype, [&]<typename T>(T) {
      visit(static_cast<const T*>(images.data) + offset, done, length);
    });
  };
  for_each_row(layout.sizes, pixels.first, pixels.count, visit_row);
}

}  // namespace

Layout dense_layout(const Layout& layout, int64_t pitch) {
  Layout dense = layout;
  for (int axis = 0; axis < layout.axes; pitch *= layout.sizes[axis++]) {
    dense.strides[axis] = layout.sizes[axis] > 1 ? pitch : 0;
  }
  return dense;
}

template <typename Real>
ImageReader<Real>::ImageReader(const Images& images) : images_(images) {
  Layout& layout = images_.layout;
  int axis = 0;
  while (axis + 1 < layout.axes && layout.sizes[axis] == 1) ++axis;
  const int64_t pitch = layout.strides[axis];
  if (layout.strides != dense_layout(layout, pitch).strides) return;
  layout.sizes = {images.pixels(), 1, 1};
  layout.strides = {pitch, 0, 0};
}

template <typename Real>
UpcomingRows ImageReader<Real>::read_rows(int64_t image, Range channels, Range pixels,
                                          Row<Real>* rows) const {
  copy_rows(image, channels, pixels, rows, 0);
  const int64_t bytes = c10::elementSize(images_.dtype);
  const int64_t stride = images_.layout.strides[0], channel_stride = images_.layout.channel_stride;
  const int64_t next =
      image * images_.batch_stride + channels.first * channel_stride + pixels.end() * stride;
  return {static_cast<const char*>(images_.data), next * bytes, channel_stride * bytes,
          stride * bytes};
}

template <typename Real>
void ImageReader<Real>::copy_rows(int64_t image, Range channels, Range pixels, Row<Real>* rows,
                                  int64_t ahead) const {
  const int64_t stride = images_.layout.strides[0], channel_stride = images_.layout.channel_stride;
  for (int row = 0; pixels.count % kWidth<Real> != 0 && row < channels.count; ++row) {
    store(rows[row] + pixels.count / kWidth<Real> * kWidth<Real>, Vector<Real>{});
  }
  for_each_run<Real>(images_, image, channels.first, pixels, [&](auto run, int done, int length) {
    for (int row = 0; row < channels.count; ++row) {
      widen(run + row * channel_stride, stride, length, rows[row] + done, ahead);
    }
  });
}

template <typename Real>
void ImageReader<Real>::read_interleaved(int64_t image, Range channels, Range pixels,
                                         Real* destination, int64_t pitch) const {
  constexpr int kSide = kWidth<Real>;
  const int64_t stride = images_.layout.strides[0];
  if (images_.layout.channel_stride == 1 && channels.count % kSide == 0) {
    for_each_run<Real>(images_, image, channels.first, pixels, [&](auto run, int done, int length) {
      for (int pixel = 0; pixel < length; ++pixel) {
        widen(run + pixel * stride, 1, channels.count, destination + (done + pixel) * pitch,
              kSide * stride);
      }
    });
    for (int pixel = pixels.count; pixel % kSide != 0; ++pixel) {
      std::fill_n(destination + pixel * pitch, channels.count, 0);
    }
    return;
  }
  alignas(kVectorBytes) Row<Real> rows[kSide];
  for (int64_t done = 0; done < channels.count; done += kSide) {
    const int count = std::min<int64_t>(kSide, channels.count - done);
    copy_rows(image, {channels.first + done, count}, pixels, rows, kTilePoints);
    for (int row = count; row < kSide; ++row) {
      std::fill_n(rows[row], in_whole_vectors<Real>(pixels.count), 0);
    }
    for (int pixel = 0; pixel < pixels.count; pixel += kSide) {
      transpose(rows[0] + pixel, kTilePoints, destination + pixel * pitch + done, pitch);
    }
  }
}

template <typename Real>
void write_reals(const Real* source, int64_t count, const Result& result, int64_t first) {
  with_element_type<Real>(result.dtype, [&]<typename T>(T) {
    T* destination = static_cast<T*>(result.data) + first;
    if constexpr (std::is_same_v<RealFor<T>, Real>) {
      int64_t index = 0;
      for (; index + kWidth<T> <= count; index += kWidth<T>) {
        prefetch<Cache::kSecondLevel>(destination, index + kTilePoints);
        store_reals(destination + index, load_reals(source + index));
      }
      if (index == count) return;
      store_reals(destination + index, load_reals(source + index, count - index), count - index);
    } else {
      for (int64_t index = 0; index < count; ++index) {
        store_reals(destination + index, Reals<T>{static_cast<float>(source[index])}, 1);
      }
    }
  });
}

template <typename Real>
void deinterleave(const Real* source, int count, Row<Real>* rows) {
  for (int pixel = 0; pixel < count; pixel += kWidth<Real>) {
    transpose(source + pixel * kWidth<Real>, kWidth<Real>, rows[0] + pixel, kTilePoints);
  }
}

template class ImageReader<float>;
template class ImageReader<double>;
template void write_reals(const float*, int64_t, const Result&, int64_t);
template void write_reals(const double*, int64_t, const Result&, int64_t);
template void deinterleave(const float*, int, Row<float>*);
template void deinterleave(const double*, int, Row<double>*);

}  // namespace torch_ascend_ops::cpu::sampling::backward
