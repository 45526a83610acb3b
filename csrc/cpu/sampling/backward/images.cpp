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

// One of the two types is float32 or float64.
template <typename From, typename To>
[[gnu::always_inline]] inline void convert(const From* source, int64_t stride, int64_t count,
                                           To* destination) {
  constexpr int kLanes = kWidth<From>;
  if constexpr (std::is_same_v<RealFor<From>, RealFor<To>>) {
    if (count >= kLanes && (stride == 0 || stride == 1)) {
      const auto same = splat<Reals<From>>(to_real(*source));
      for (int64_t done = 0; done < count; done += kLanes) {
        const int64_t index = std::min(done, count - kLanes);
        store_reals(destination + index, stride == 0 ? same : load_reals(source + index));
      }
      return;
    }
  } else if constexpr (std::is_floating_point_v<From> && std::is_floating_point_v<To>) {
    if (stride == 1) return void(std::copy_n(source, count, destination));
  }
  // The loop is short, or bound by its loads: unrolling and vectors would only slow the build.
  for (int64_t index = 0; index < count; ++index) {
    const auto value = static_cast<RealFor<To>>(to_real(source[index * stride]));
    if constexpr (std::is_floating_point_v<To>) {
      destination[index] = value;
    } else {
      To lanes[kWidth<To>];
      store_reals(lanes, Reals<To>{value});
      destination[index] = lanes[0];
    }
    asm("");
  }
}

// Asks for the cache lines of `count` adjacent elements, `ahead` of these.
template <typename T>
[[gnu::always_inline]] inline void fetch_ahead(const T* elements, int64_t count, int64_t ahead) {
  for (int64_t index = 0; index < count; index += kCacheLineBytes / sizeof(T)) {
    prefetch<Cache::kSecondLevel>(elements, index + ahead);
  }
}

// Rows of at least kBytes, and at most twice as many.
template <int kBytes, typename T>
[[gnu::always_inline]] inline void move_short_rows(Rows<const T> source, int64_t rows,
                                                   int64_t count, Rows<T> destination,
                                                   int64_t ahead) {
  const int64_t last = count - kBytes / sizeof(T);
  for (int64_t row = 0; row < rows; ++row) {
    prefetch<Cache::kFirstLevel>(source[row], ahead);
    std::memcpy(destination[row], source[row], kBytes);
    std::memcpy(destination[row] + last, source[row] + last, kBytes);
  }
}

// `convert` for several rows. Of short ones, it fetches what lies `ahead` in the source.
template <typename From, typename To>
[[gnu::always_inline]] inline void convert_rows(Rows<const From> source, int64_t stride,
                                                int64_t rows, int64_t count, Rows<To> destination,
                                                int64_t ahead) {
  if constexpr (std::is_same_v<From, To>) {
    const int64_t bytes = stride == 1 ? count * sizeof(To) : 0;
    if (bytes >= 8 && bytes < 16)
      return move_short_rows<8>(source, rows, count, destination, ahead);
    if (bytes >= 16 && bytes < 32)
      return move_short_rows<16>(source, rows, count, destination, ahead);
    if (bytes >= 32 && bytes <= 64)
      return move_short_rows<32>(source, rows, count, destination, ahead);
  }
  for (int64_t row = 0; row < rows; ++row) convert(source[row], stride, count, destination[row]);
}

// For the square at `pixel` of some rows, whose tile has `count` pixels. A line holds at least two
// vectors, so half of the rows take a turn.
template <typename Real>
[[gnu::always_inline]] inline void fetch_next_tile(Rows<const Real> rows, int pixel, int count) {
  for (int row = pixel / kWidth<Real> % 2; row < kWidth<Real>; row += 2) {
    prefetch<Cache::kSecondLevel>(rows[row], pixel + count);
  }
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
  const auto add_dim = [&](int64_t size, int64_t stride) {
    if (dims_ > 0 && stride == sizes_[dims_ - 1] * strides_[dims_ - 1]) {
      sizes_[dims_ - 1] *= size;
    } else {
      sizes_[dims_] = size;
      strides_[dims_++] = stride;
    }
  };
  const Layout& layout = images.layout;
  for (int axis = 0; axis < layout.axes; ++axis) {
    if (layout.sizes[axis] > 1) add_dim(layout.sizes[axis], layout.strides[axis]);
  }
  add_dim(1, images.batch_stride);
  sizes_[dims_ - 1] = INT64_MAX;  // the last dim never ends before the pixels do
}

// Calls `visit(source, done, length)` for each evenly spaced run of a channel's pixels.
template <typename Real>
template <typename Visit>
void ImageReader<Real>::for_each_run(int64_t channel, Range pixels, Visit visit) const {
  int64_t digits[kDims], offset = channel * images_.layout.channel_stride, rest = pixels.begin;
  for (int dim = 0; dim < dims_; ++dim) {
    const int64_t next = rest < sizes_[dim] ? 0 : rest / sizes_[dim];
    digits[dim] = rest - next * sizes_[dim];
    offset += digits[dim] * strides_[dim];
    rest = next;
  }
  with_element_type<Real>(images_.dtype, [&]<typename T>(T) {
    for (int done = 0, count = pixels.size();;) {
      const int length = std::min<int64_t>(count - done, sizes_[0] - digits[0]);
      visit(static_cast<const T*>(images_.data) + offset, done, length);
      if ((done += length) == count) return;
      int dim = 0;
      do {
        offset -= std::exchange(digits[dim], 0) * strides_[dim];
      } while (++dim, digits[dim] + 1 == sizes_[dim]);
      ++digits[dim];
      offset += strides_[dim];
    }
  });
}

template <typename Real>
Rows<const Real> ImageReader<Real>::read_rows(Range channels, Range pixels,
                                              Row<Real>* buffer) const {
  const int64_t stride = strides_[0], channel_stride = images_.layout.channel_stride;
  constexpr int64_t kRunsAhead = 16;
  const int64_t run_stride = dims_ > 1 ? strides_[1] : 0;
  const int count = pixels.size(), row_count = channels.size();
  const bool has_tail = count % kWidth<Real> != 0;
  for (int row = 0; has_tail && row < row_count; ++row) {
    store(buffer[row] + count / kWidth<Real> * kWidth<Real>, Vector<Real>{});
  }
  Rows<const Real> rows{buffer[0], kTilePoints};
  for_each_run(channels.begin, pixels, [&]<typename T>(const T* run, int done, int length) {
    if constexpr (std::is_same_v<T, Real>) {
      if (length == count && stride == 1 && !has_tail) return void(rows = {run, channel_stride});
    }
    for (int row = 0; length == count && stride == 1 && row < row_count; ++row) {
      fetch_ahead(run + row * channel_stride, length, length);
    }
    convert_rows<T, Real>({run, channel_stride}, stride, row_count, length,
                          {buffer[0] + done, kTilePoints}, kRunsAhead * run_stride);
  });
  return rows;
}

template <typename Real>
void ImageReader<Real>::read_interleaved(Range channels, Range pixels, Real* destination,
                                         int64_t pitch) const {
  constexpr int kSide = kWidth<Real>;
  const int count = pixels.size();
  if (images_.layout.channel_stride == 1 && channels.size() % kSide == 0) {
    const int64_t stride = strides_[0];
    for_each_run(channels.begin, pixels, [&](auto run, int done, int length) {
      for (int pixel = done; pixel < done + length; ++pixel, run += stride) {
        fetch_ahead(run, channels.size(), kSide * stride);
        convert(run, 1, channels.size(), destination + pixel * pitch);
      }
    });
    for (int pixel = count; pixel % kSide != 0; ++pixel) {
      std::fill_n(destination + pixel * pitch, channels.size(), 0);
    }
    return;
  }
  alignas(kCacheLineBytes) Row<Real> buffer[kSide];
  for (int64_t first = channels.begin; first < channels.end; first += kSide, destination += kSide) {
    const int present = std::min<int64_t>(kSide, channels.end - first);
    Rows<const Real> rows = read_rows({first, first + present}, pixels, buffer);
    if (present < kSide) {
      for (int row = 0; rows.first != buffer[0] && row < present; ++row) {
        std::copy_n(rows[row], count, buffer[row]);
      }
      for (int row = present; row < kSide; ++row) {
        std::fill_n(buffer[row], in_whole_vectors<Real>(count), 0);
      }
      rows = {buffer[0], kTilePoints};
    }
    for (int pixel = 0; pixel < count; pixel += kSide) {
      fetch_next_tile(rows, pixel, count);
      transpose(rows[0] + pixel, rows.stride, destination + pixel * pitch, pitch);
    }
  }
}

template <typename Real>
void write_reals(const Real* source, int64_t count, const Result& result, int64_t first) {
  with_element_type<Real>(result.dtype, [&]<typename T>(T) {
    convert(source, 1, count, static_cast<T*>(result.data) + first);
  });
}

template <typename Real>
void write_rows(Rows<const Real> rows, Range channels, Range pixels, const Planes& planes) {
  const int64_t size = planes.pixels;
  with_element_type<Real>(planes.result.dtype, [&]<typename T>(T) {
    int64_t plane = pixels.begin / size * planes.channels + channels.begin;
    for (int64_t done = 0, start = pixels.begin % size; done < pixels.size(); start = 0) {
      const int64_t length = std::min(pixels.size() - done, size - start);
      T* destination = static_cast<T*>(planes.result.data) + plane * size + start;
      for (int64_t row = 0; length == kTilePoints && row < channels.size(); ++row) {
        fetch_ahead(destination + row * size, length, length);
      }
      convert_rows<Real, T>({rows[0] + done, rows.stride}, 1, channels.size(), length,
                            {destination, size}, 0);
      done += length;
      plane += planes.channels;
    }
  });
}

template <typename Real>
void write_interleaved(const Real* source, int64_t pitch, Range channels, Range pixels,
                       const Planes& planes) {
  constexpr int kSide = kWidth<Real>;
  const int64_t image = pixels.begin / planes.pixels, start = pixels.begin % planes.pixels;
  // Planes that are a multiple of this apart share their sets in the nearest cache.
  constexpr int64_t kWayReals = 4096 / sizeof(Real);
  const bool is_direct = planes.result.dtype == kDtypeOf<Real> && planes.pixels % kWayReals != 0 &&
                         pixels.size() % kSide == 0 && start + pixels.size() <= planes.pixels;
  alignas(kCacheLineBytes) Row<Real> rows[kSide];
  for (int64_t first = channels.begin; first < channels.end; first += kSide, source += kSide) {
    if (is_direct && first + kSide <= channels.end) {
      Real* destination = static_cast<Real*>(planes.result.data) +
                          (image * planes.channels + first) * planes.pixels + start;
      for (int pixel = 0; pixel < pixels.size(); pixel += kSide) {
        fetch_next_tile<Real>({destination, planes.pixels}, pixel, kTilePoints);
        transpose(source + pixel * pitch, pitch, destination + pixel, planes.pixels);
      }
      continue;
    }
    for (int pixel = 0; pixel < pixels.size(); pixel += kSide) {
      transpose(source + pixel * pitch, pitch, rows[0] + pixel, kTilePoints);
    }
    write_rows<Real>({rows[0], kTilePoints}, {first, std::min(first + kSide, channels.end)}, pixels,
                     planes);
  }
}

template class ImageReader<float>;
template class ImageReader<double>;
template void write_reals(const float*, int64_t, const Result&, int64_t);
template void write_reals(const double*, int64_t, const Result&, int64_t);
template void write_rows(Rows<const float>, Range, Range, const Planes&);
template void write_rows(Rows<const double>, Range, Range, const Planes&);
template void write_interleaved(const float*, int64_t, Range, Range, const Planes&);
template void write_interleaved(const double*, int64_t, Range, Range, const Planes&);

}  // namespace torch_ascend_ops::cpu::sampling::backward
