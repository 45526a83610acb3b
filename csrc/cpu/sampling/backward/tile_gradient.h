// The gradient of one tile's positions, in pixels.
//
// The channels are summed first, in `dots`, so that the weights and slopes are applied once for a
// whole channel group.
#pragma once

#include "csrc/cpu/sampling/backward/bands.h"
#include "csrc/cpu/sampling/backward/direction.h"
#include "csrc/cpu/sampling/backward/dots.h"

namespace torch_ascend_ops::cpu::sampling::backward {

// Holds one tile, so each thread needs its own.
template <typename Real, int kTaps>
class TileGradient {
 public:
  // `input` is the pass's, or an interleaved copy of its images from `first_image` on.
  TileGradient(const Pass& pass, const Images& input, int64_t first_image, Channels lying)
      : pass_(pass),
        input_(input),
        first_image_(first_image),
        is_interleaved_(lying == Channels::kInterleaved),
        has_fill_(pass.rule.padding == Padding::kConstant &&
                  std::ranges::any_of(pass.fill, [](double fill) { return fill != 0; })),
        dotter_(dotter_for<Real, kTaps>(input, lying, pass.channels)),
        corners_(input.layout, pass.rule.filter),
        upstream_(pass.upstream),
        finder_(pass, input.layout, input.batch_stride, true) {
    if (pass.direction) direction_.emplace(pass, finder_);
  }

  const PositionReader<Real>& reader() const { return finder_.reader(); }

  // Returns a row for each axis. If there is a `survey`, it is told where the points lie.
  const Row<Real>* of_positions(const Tile& tile, Bands* survey) {
    const int64_t at_once = is_interleaved_ ? kInterleavedChannels<Real> : kPlanesAtOnce;
    read(tile);
    clear_gradient(tile);
    for (CellRun<Real, kTaps> run; finder_.next(run);) {
      if (survey) survey->note(tile, run, corners_, input_.layout);
      const int64_t first_point = tile.in_batch(pass_.points()).begin + run.first;
      const Range points{first_point, first_point + run.count};
      for (int64_t first = 0; first < pass_.channels; first += at_once) {
        const Range channels{first, std::min(first + at_once, pass_.channels)};
        Rows<const Real> upstream{values_[0], in_whole_vectors<Real>(channels.size())};
        if (is_interleaved_) {
          upstream_.read_interleaved(channels, points, values_[0], upstream.stride);
        } else {
          upstream = upstream_.read_rows(channels, points, values_);
        }
        add_group(tile, run, channels, upstream, direction_.has_value());
      }
    }
    return gradient_;
  }

  // With a direction: writes the rate of each sample, which is the gradient of the upstream
  // gradient. The channels must not be interleaved.
  void write_rates(const Tile& tile, const Planes& planes) {
    read(tile);
    CellRun<Real, kTaps> run;
    finder_.next(run);
    Row<Real>&ones = values_[0], &rates = values_[1];
    std::ranges::fill(ones, 1);
    for (int64_t channel = 0; channel < pass_.channels; ++channel) {
      clear_gradient(tile);
      add_group(tile, run, {channel, channel + 1}, {ones, 0}, false);
      for (int vector = 0; vector < std::ssize(run.cells); ++vector) {
        V rate{};
        for (int axis = 0; axis < pass_.axes(); ++axis) {
          rate +=
              load_reals(gradient_[axis] + vector * kWidth<Real>) * direction_->along(axis, vector);
        }
        store(rates + vector * kWidth<Real>, rate);
      }
      write_rows<Real>({rates, 0}, {channel, channel + 1}, tile.in_batch(pass_.points()), planes);
    }
  }

 private:
  using V = Vector<Real>;
  static constexpr int kDots = 256;

  void read(const Tile& tile) {
    finder_.read(tile);
    if (direction_) direction_->read(tile);
  }

  void clear_gradient(const Tile& tile) {
    for (int axis = 0; axis < pass_.axes(); ++axis) {
      std::fill_n(gradient_[axis], in_whole_vectors<Real>(tile.count), 0);
    }
  }

  [[gnu::noinline]] void add_group(const Tile& tile, const CellRun<Real, kTaps>& run,
                                   Range channels, Rows<const Real> upstream,
                                   bool is_second_order) {
    // The hardware finds no pattern in a warp's loads, but a smooth grid mostly moves down the
    // image.
    constexpr int64_t kRowsAhead = 3;
    const Layout& layout = input_.layout;
    const int64_t offset =
        (tile.image - first_image_) * input_.batch_stride + channels.begin * layout.channel_stride;
    const ChannelGroup<Real> group{
        static_cast<const char*>(input_.data) + offset * c10::elementSize(input_.dtype),
        layout.channel_stride,
        static_cast<int>(channels.size()),
        corners_,
        layout.sizes[0],
        kRowsAhead * layout.strides[1],
        upstream};
    const int64_t at_once = kDots / corners_.count;
    for (int64_t first = 0; first < std::ssize(run.cells); first += at_once) {
      const Range vectors{first, std::min(first + at_once, std::ssize(run.cells))};
      dotter_(group, run.cells.subspan(first, vectors.size()), first * kWidth<Real>, dots_);
      if (has_fill_) subtract_fill(run, vectors, channels, upstream);
      layout.axes == 2 ? add_dots<2>(run, vectors, is_second_order)
                       : add_dots<3>(run, vectors, is_second_order);
    }
  }

  template <int kAxes>
  [[gnu::noinline]] void add_dots(const CellRun<Real, kTaps> run, Range vectors,
                                  bool is_second_order) {
    constexpr int kCorners = kTaps * kTaps * (kAxes == 3 ? kTaps : 1);
    const V* dots = dots_;
    for (int vector = vectors.begin; vector < vectors.end; ++vector, dots += kCorners) {
      const Cell<Real, kTaps>& cell = run.cells[vector];
      const auto add = [&](const auto& derivatives) __attribute__((always_inline)) {
#pragma GCC unroll 3
        for (int axis = 0; axis < kAxes; ++axis) {
          Real* total = gradient_[axis] + run.first + vector * kWidth<Real>;
          store(total, load_reals(total) + derivatives[derivatives.size() - kAxes + axis]);
        }
      };
      if (cell.coverage == Coverage::kNone) continue;
      if (is_second_order) [[unlikely]] {
        add(direction_->template rates_of_derivatives<kAxes>(run, vector, dots));
      } else if (kCorners > 4 && cell.coverage == Coverage::kAll) {
        add(differentiate<kAxes, false>(cell, run.slopes[vector], dots));
      } else {
        add(differentiate<kAxes>(cell, run.slopes[vector], dots));
      }
    }
  }

  // The weights of all taps add up to 1 wherever the point is, so taking the fill from every pixel
  // leaves the gradient as it is, and makes the taps outside 0. Lanes that have no such tap are
  // left alone, since the fill may be NaN.
  [[gnu::noinline]] void subtract_fill(const CellRun<Real, kTaps>& run, Range vectors,
                                       Range channels, Rows<const Real> upstream) {
    for (int vector = vectors.begin; vector < vectors.end; ++vector) {
      const Cell<Real, kTaps>& cell = run.cells[vector];
      if (cell.coverage != Coverage::kSome) continue;
      V weights{}, filled{};
      for (int axis = 0; axis < pass_.axes(); ++axis) {
        for (const V& weight : cell.weights[axis]) weights += weight;
      }
      if (all_true(weights == weights)) continue;
      const int point = vector * kWidth<Real>;
      for (int channel = 0; channel < channels.size(); ++channel) {
        const Real fill = pass_.fill[pass_.fill.size() == 1 ? 0 : channels.begin + channel];
        filled +=
            fill * (is_interleaved_
                        ? from_lanes<V>([&](int lane) { return upstream[point + lane][channel]; })
                        : load_reals(upstream[channel] + point));
      }
      filled = weights == weights ? V{} : filled;
      V* const dots = dots_ + (vector - vectors.begin) * corners_.count;
      for (int corner = 0; corner < corners_.count; ++corner) dots[corner] -= filled;
    }
  }

  const Pass& pass_;
  Images input_;
  int64_t first_image_;
  bool is_interleaved_;
  bool has_fill_;
  Dotter<Real, kTaps>* dotter_;
  Corners corners_;
  ImageReader<Real> upstream_;
  CellFinder<Real, kTaps> finder_;
  std::optional<Direction<Real, kTaps>> direction_;
  V dots_[kDots];
  alignas(kCacheLineBytes) Row<Real> gradient_[kMaxAxes];
  alignas(kCacheLineBytes) Row<Real> values_[kInterleavedChannels<Real>];
};

}  // namespace torch_ascend_ops::cpu::sampling::backward
