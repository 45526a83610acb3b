// The gradient of the positions, and from it those of the points and of the matrix.
//
// A sample is the sum of its cell's corners, each times one weight per axis. Its derivative along
// an axis has that axis's slopes in place of its weights. The channels are summed first, in `dots`,
// so that the weights are applied once for a whole channel group.
#pragma once

#include "csrc/cpu/sampling/backward/bands.h"
#include "csrc/cpu/sampling/backward/dots.h"
#include "csrc/cpu/sampling/backward/matrix_gradient.h"
#include "csrc/cpu/sampling/backward/scratch.h"
#include "csrc/cpu/sampling/backward/tiles.h"

namespace torch_ascend_ops::cpu::sampling::backward {

struct PointsResults {
  Result points;
  bool is_planar;  // the points' components are, as a flow's; otherwise they are interleaved
  Result matrix;
};

// Sums the corners one axis at a time. Before an axis is summed, `parts[0]` holds values and
// `parts[1 + a]` their derivatives along each earlier axis a. An unused corner is masked, not
// weighted by 0, since its dot may be inf or NaN.
template <typename Real, int kTaps, int kAxis, bool kInterior>
[[gnu::always_inline]] inline std::array<Vector<Real>, kAxis + 2> sum_corners(
    const Cell<Real, kTaps>& cell, const Slopes<Real, kTaps>& slopes, const Vector<Real>*& dots) {
  using V = Vector<Real>;
  if constexpr (kAxis < 0) {
    return {*dots++};
  } else if constexpr (kInterior && kTaps == 2) {  // the slopes are -1 and 1
    const auto low = sum_corners<Real, kTaps, kAxis - 1, kInterior>(cell, slopes, dots);
    const auto high = sum_corners<Real, kTaps, kAxis - 1, kInterior>(cell, slopes, dots);
    std::array<V, kAxis + 2> sums;
#pragma GCC unroll 3
    for (int part = 0; part <= kAxis; ++part) {
      sums[part] = low[part] * cell.weights[kAxis][0] + high[part] * cell.weights[kAxis][1];
    }
    sums[kAxis + 1] = high[0] - low[0];
    return sums;
  } else {
    std::array<V, kAxis + 2> sums{};
    const auto add_tap = [&](int tap, bool is_first) __attribute__((always_inline)) {
      const auto parts = sum_corners<Real, kTaps, kAxis - 1, kInterior>(cell, slopes, dots);
      const V weight = cell.weights[kAxis][tap];
#pragma GCC unroll 4
      for (int part = 0; part < kAxis + 2; ++part) {
        V term = part <= kAxis ? parts[part] * weight : parts[0] * slopes.along[kAxis][tap];
        if (!kInterior) term = weight == weight ? term : V{};
        sums[part] = is_first ? term : sums[part] + term;
      }
    };
    if constexpr (kTaps == 2 || kAxis == 0) {
#pragma GCC unroll 4
      for (int tap = 0; tap < kTaps; ++tap) add_tap(tap, tap == 0);
    } else {
#pragma GCC unroll 1
      for (int tap = 0; tap < kTaps; ++tap) add_tap(tap, false);
    }
    return sums;
  }
}

template <typename Real, int kTaps>
class TileGradient {
 public:
  // `input` is the pass's, or an interleaved copy of some of its images.
  TileGradient(const Pass& pass, const Images& input, bool is_interleaved)
      : pass_(pass),
        input_(input),
        is_interleaved_(is_interleaved),
        has_fill_(pass.rule.padding == Padding::kConstant &&
                  std::ranges::any_of(pass.fill, [](double fill) { return fill != 0; })),
        dotter_(is_interleaved ? dots_across_channels<Real>
                               : dotter_across_points<Real, kTaps>(input)),
        corners_(input.layout, pass.rule.filter),
        upstream_reader_(pass.upstream),
        finder_(pass, input.layout, true) {}

  // Sets a row of `gradient` for each axis, in pixels. `source` is the image's number in `input`.
  // If there is a `survey`, it is told where the points lie.
  void compute(int64_t image, int64_t source, Range points, Row<Real>* gradient, Bands* survey) {
    // The hardware finds no pattern in a warp's loads, but a smooth grid mostly moves down the
    // image.
    constexpr int64_t kRowsAhead = 3;
    const Layout& layout = input_.layout;
    const int64_t most_channels = is_interleaved_ ? kInterleavedChannels : kPlanesAtOnce;
    for (int axis = 0; axis < layout.axes; ++axis) {
      std::fill_n(gradient[axis], in_whole_vectors<Real>(points.count), 0);
    }
    finder_.read(image, points);
    for (CellRun<Real, kTaps> run; finder_.next(run);) {
      if (survey) survey->note(image, run, corners_.extent());
      for (int64_t first = 0; first < pass_.channels; first += most_channels) {
        const Range channels{first, std::min(most_channels, pass_.channels - first)};
        if (is_interleaved_) {
          upstream_reader_.read_interleaved(image, channels, run.points, upstream_, most_channels);
        } else {
          upcoming_ = upstream_reader_.read_rows(image, channels, run.points, upstream_rows_);
        }
        const int64_t offset = source * input_.batch_stride + first * layout.channel_stride;
        const ChannelGroup group{
            static_cast<const char*>(input_.data) + offset * c10::elementSize(input_.dtype),
            layout.channel_stride,
            static_cast<int>(channels.count),
            corners_.steps,
            corners_.count,
            kRowsAhead * layout.strides[1]};
        const int start = run.points.first - points.first;
        layout.axes == 2 ? add_group<2>(run, group, channels, gradient, start)
                         : add_group<3>(run, group, channels, gradient, start);
      }
    }
  }

 private:
  using V = Vector<Real>;

  template <int kAxes>
  [[gnu::noinline]] void add_group(const CellRun<Real, kTaps>& run, const ChannelGroup& group,
                                   Range channels, Row<Real>* gradient, int start) const {
    V dots[kTaps * kTaps * kTaps];
    for (int vector = 0, vectors = run.vectors(); vector < vectors; ++vector) {
      const Cell<Real, kTaps>& cell = run.cells[vector];
      if (cell.coverage == Coverage::kNone) continue;
      const int point = vector * kWidth<Real>;
      for (int row = 0; !is_interleaved_ && row < group.channels; ++row)
        upcoming_.fetch(row, point);
      dotter_(group, cell.offsets, upstream_at(point, 0), dots);
      const V* next_dot = dots;
      const auto add = [&](const std::array<V, kAxes + 1>& sums) __attribute__((always_inline)) {
#pragma GCC unroll 3
        for (int axis = 0; axis < kAxes; ++axis) {
          Real* total = gradient[axis] + start + point;
          store(total, load_reals(total) + sums[1 + axis]);
        }
      };
      if (run.slopes[vector].is_interior) {
        add(sum_corners<Real, kTaps, kAxes - 1, true>(cell, run.slopes[vector], next_dot));
      } else {
        if (has_fill_) subtract_fill(cell, channels, point, dots);
        add(sum_corners<Real, kTaps, kAxes - 1, false>(cell, run.slopes[vector], next_dot));
      }
    }
  }

  // The weights of all taps add up to 1 wherever the point is, so taking the fill from every pixel
  // leaves the gradient as it is, and makes the taps outside 0. Lanes that have no such tap are
  // left alone, since the fill may be NaN.
  [[gnu::noinline]] void subtract_fill(const Cell<Real, kTaps>& cell, Range channels, int point,
                                       V* dots) const {
    V weights{}, filled{};
    for (int axis = 0; axis < pass_.axes(); ++axis) {
      for (const V& weight : cell.weights[axis]) weights += weight;
    }
    for (int channel = 0; channel < channels.count; ++channel) {
      const Real fill = pass_.fill[pass_.fill.size() == 1 ? 0 : channels.first + channel];
      filled += fill * from_lanes<V>([&](int lane) { return *upstream_at(point + lane, channel); });
    }
    filled = weights == weights ? V{} : filled;
    for (int corner = 0; corner < corners_.count; ++corner) dots[corner] -= filled;
  }

  const Real* upstream_at(int point, int channel) const {
    return is_interleaved_ ? upstream_ + point * kInterleavedChannels + channel
                           : upstream_rows_[channel] + point;
  }

  const Pass& pass_;
  Images input_;
  bool is_interleaved_;
  bool has_fill_;
  Dotter<Real>* dotter_;
  Corners corners_;
  ImageReader<Real> upstream_reader_;
  UpcomingRows upcoming_;
  CellFinder<Real, kTaps> finder_;
  alignas(kCacheLineBytes) Real upstream_[kTilePoints * kInterleavedChannels];
  alignas(kCacheLineBytes) Row<Real> upstream_rows_[kPlanesAtOnce];
};

// From the gradient of the positions to that of a grid, of positions or of a flow.
template <int kAxes, typename Real>
[[gnu::noinline]] void write_points(const Pass& pass, const PositionReader<Real>& reader,
                                    const PointsResults& results, int64_t image, Range points,
                                    const Row<Real>* gradient) {
  if (results.is_planar) {  // a flow is in pixels
    for (int axis = 0; axis < kAxes; ++axis) {
      const int64_t plane = (image * kAxes + reader.component(axis)) * pass.points();
      write_reals(gradient[axis], points.count, results.points, plane + points.first);
    }
    return;
  }
  const Real* rows[kAxes];
  Real scales[kAxes];
  for (int axis = 0; axis < kAxes; ++axis) {
    rows[reader.component(axis)] = gradient[axis];
    scales[reader.component(axis)] = reader.pixels_per_unit(axis);
  }
  const int64_t first = (image * pass.points() + points.first) * kAxes;
  const bool is_direct = results.points.dtype == kDtypeOf<Real> && points.count == kTilePoints;
  alignas(kVectorBytes) Real buffer[kAxes * kTilePoints];
  Real* destination = is_direct ? static_cast<Real*>(results.points.data) + first : buffer;
  for (int point = 0; point < points.count; point += kWidth<Real>) {
    prefetch<Cache::kSecondLevel>(destination, (point + kTilePoints) * kAxes);
    store_interleaved<sizeof(Real), kAxes>(destination + point * kAxes, [&](int part) {
      return Bytes(load_reals(rows[part] + point) * scales[part]);
    });
  }
  if (!is_direct) write_reals(buffer, points.count * kAxes, results.points, first);
}

// The filter is not nearest.
template <typename Real>
class PointsGradient {
 public:
  PointsGradient(const Pass& pass, const PointsResults& results)
      : pass_(pass), results_(results), matrix_(pass, results.matrix) {}

  // Where its cells have the offsets that `bands` count in, it makes their survey on the way.
  void run(Bands* bands) {
    const Images& input = pass_.input;
    const bool is_interleaved = pass_.prefers_interleaved<Real>();
    const bool needs_no_copy = input.dtype == kDtypeOf<Real> && input.layout.channel_stride == 1 &&
                               pass_.channels % kWidth<Real> == 0;
    if (is_interleaved && !needs_no_copy) {
      run_on_copies();
    } else {
      const bool is_dense = input.layout.strides == dense_layout(input.layout, 1).strides;
      survey_ = bands && bands->needs_survey() && is_dense ? bands : nullptr;
      run_on({0, pass_.batch}, input, is_interleaved);
      if (survey_) survey_->cut();
    }
    if (results_.matrix.data) matrix_.write();
  }

 private:
  // Interleaves a few images at a time, so that the copy is still in cache when it is read.
  void run_on_copies() {
    constexpr int64_t kBytesPerThread = 2 << 20;
    const int64_t pitch = in_whole_vectors<Real>(pass_.channels);
    const int64_t image_stride = in_whole_vectors<Real>(pass_.pixels()) * pitch;
    const int64_t image_bytes = image_stride * sizeof(Real);
    const int64_t at_once =
        std::clamp<int64_t>(at::get_num_threads() * kBytesPerThread / image_bytes, 1, pass_.batch);
    Scratch<Real> scratch;
    Real* reals = scratch.at_least(at_once * image_stride);
    Images copy{reals, kDtypeOf<Real>, image_stride, dense_layout(pass_.input.layout, pitch)};
    copy.layout.channel_stride = 1;
    const ImageReader<Real> reader(pass_.input);
    for (int64_t first = 0; first < pass_.batch; first += at_once) {
      const Range images{first, std::min(at_once, pass_.batch - first)};
      share_tiles(images, pass_.pixels(), pitch, [&](TileQueue& tiles) {
        while (tiles.next()) {
          Real* destination =
              reals + (tiles.image - first) * image_stride + tiles.tile.first * pitch;
          reader.read_interleaved(tiles.image, {0, pass_.channels}, tiles.tile, destination, pitch);
        }
      });
      run_on(images, copy, true);
    }
  }

  // `input` starts with the first of `images`.
  [[gnu::noinline]] void run_on(Range images, const Images& input, bool is_interleaved) {
    pass_.rule.filter == Filter::kLinear ? run_on<2>(images, input, is_interleaved)
                                         : run_on<4>(images, input, is_interleaved);
  }

  template <int kTaps>
  void run_on(Range images, const Images& input, bool is_interleaved) {
    share_tiles(images, pass_.points(), pass_.channels * pass_.corners(), [&](TileQueue& tiles) {
      const PositionReader<Real> reader(pass_.locations);
      TileGradient<Real, kTaps> tile_gradient(pass_, input, is_interleaved);
      const auto write = pass_.axes() == 2 ? write_points<2, Real> : write_points<3, Real>;
      alignas(kVectorBytes) Row<Real> gradient[kMaxAxes];
      while (tiles.next()) {
        const int64_t image = tiles.image;
        const Range tile = tiles.tile;
        tile_gradient.compute(image, image - images.first, tile, gradient, survey_);
        if (results_.matrix.data) matrix_.add_tile(image, tile, gradient);
        if (results_.points.data) write(pass_, reader, results_, image, tile, gradient);
      }
    });
  }

  const Pass& pass_;
  PointsResults results_;
  MatrixGradient<Real> matrix_;
  Bands* survey_ = nullptr;
};

}  // namespace torch_ascend_ops::cpu::sampling::backward
