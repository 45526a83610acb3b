// The gradient of the input.
//
// A task owns one band of one channel group of one image. It clears the band, and then goes through
// the image's points in order and adds what falls into it. There are no atomics and no copy for
// each thread, and the bits are those of one thread. Planes are cut into bands only where there are
// too few of them; a survey of the points then lets each band skip those that lie elsewhere.
#include <ATen/Parallel.h>

#include "csrc/cpu/sampling_backward/bands.h"
#include "csrc/cpu/sampling_backward/scatter.h"

namespace torch_ascend_ops::cpu::sampling::backward {
namespace {

constexpr int kReachesPerTile = kTilePoints / Reach::kPoints;

template <typename Real, int kTaps>
class InputGradient {
 public:
  InputGradient(const Pass& pass, const Result& result)
      : pass_(pass),
        result_(result),
        layout_(dense_layout(pass.input.layout, 1)),
        steps_(corner_steps<kTaps>(layout_)),
        upstream_reader_(pass.upstream),
        is_interleaved_(pass.prefers_interleaved<Real>()),
        is_in_place_(!is_interleaved_ && result.dtype == c10::CppTypeToScalarType<Real>::value),
        group_channels_(is_interleaved_ ? kWidth<Real> : kPlanesAtOnce),
        groups_(divide_up(pass.channels, group_channels_)),
        tiles_(divide_up(pass.points(), kTilePoints)) {}

  void run() {
    const int64_t work_per_plane = pass_.points() * pass_.corners() + pass_.pixels();
    const int64_t work = pass_.batch * pass_.channels * work_per_plane;
    const int64_t threads =
        std::min<int64_t>(divide_up(work, kCornersPerThread), at::get_num_threads());
    const int64_t bands = bands_for(pass_.batch * groups_, threads);
    if (bands > 1) survey(bands);

    const int64_t tasks = pass_.batch * groups_ * bands;
    at::parallel_for(0, tasks, divide_up(tasks, threads), [&](int64_t begin, int64_t end) {
      Finder finder(pass_, layout_);
      Scratch scratch;
      for (int64_t task = begin; task < end; ++task) {
        const int64_t image = task / bands / groups_;
        const int64_t channel = task / bands % groups_ * group_channels_;
        const Range channels{channel, std::min(group_channels_, pass_.channels - channel)};
        const Range band =
            bands > 1 ? bands_[image * bands + task % bands] : Range{0, pass_.pixels()};
        if (band.count > 0) sum_band(image, channels, band, finder, scratch);
      }
    });
  }

 private:
  using Finder = CellFinder<Real, kTaps, false>;

  struct Scratch {
    c10::DataPtr memory;
    int64_t size = 0;

    Real* at_least(int64_t reals) {
      if (reals > size) {
        memory.clear();
        memory = allocate_scratch(reals * sizeof(Real));
        size = reals;
      }
      return static_cast<Real*>(memory.get());
    }
  };

  Range tile_points(int64_t tile) const {
    return {tile * kTilePoints,
            std::min<int64_t>(kTilePoints, pass_.points() - tile * kTilePoints)};
  }

  void survey(int64_t bands) {
    const int64_t per_image = tiles_ * kReachesPerTile;
    reaches_.resize(pass_.batch * per_image);
    const int64_t grain = kCornersPerThread / kTilePoints;
    at::parallel_for(0, pass_.batch * tiles_, grain, [&](int64_t begin, int64_t end) {
      Finder finder(pass_, layout_);
      for (int64_t task = begin; task < end; ++task) {
        const int64_t image = task / tiles_;
        finder.read(image, tile_points(task % tiles_));
        for (CellRun<Real, kTaps> run; finder.next(run);) {
          widen_reaches(run, &reaches_[image * per_image]);
        }
      }
    });
    bands_.resize(pass_.batch * bands);
    for (int64_t image = 0; image < pass_.batch; ++image) {
      cut_bands(std::span(reaches_).subspan(image * per_image, per_image), pass_.pixels(),
                pass_.corners(), std::span(bands_).subspan(image * bands, bands));
    }
  }

  void widen_reaches(const CellRun<Real, kTaps>& run, Reach* reaches) const {
    for (int vector = 0, vectors = run.vectors(); vector < vectors; ++vector) {
      const Cell<Real, kTaps>& cell = run.cells[vector];
      if (cell.coverage == Coverage::kNone) continue;
      Reach& reach = reaches[(run.points.first + vector * kWidth<Real>) / Reach::kPoints];
      const auto [least, most] = extremes(cell.offsets);
      reach = {std::min(reach.first, least), std::max(reach.last, most + steps_.back()),
               cell.offsets[0]};
    }
  }

  static std::pair<int64_t, int64_t> extremes(const int64_t (&offsets)[kWidth<Real>]) {
    int64_t least = offsets[0], most = least;
#pragma GCC unroll 8
    for (const int64_t offset : offsets)
      least = std::min(least, offset), most = std::max(most, offset);
    return {least, most};
  }

  // The part of a tile from the first to the last of its reaches that touch the band.
  Range points_near(int64_t image, int64_t tile, Range band) const {
    const Range points = tile_points(tile);
    if (reaches_.empty()) return points;
    const Reach* reaches = &reaches_[(image * tiles_ + tile) * kReachesPerTile];
    int first = 0, end = kReachesPerTile;
    while (first < end && !reaches[first].touches(band)) ++first;
    while (first < end && !reaches[end - 1].touches(band)) --end;
    const int64_t skipped = first * Reach::kPoints;
    return {points.first + skipped,
            std::min<int64_t>(end * Reach::kPoints, points.count) - skipped};
  }

  void sum_band(int64_t image, Range channels, Range band, Finder& finder, Scratch& scratch) const {
    const int64_t start = (image * pass_.channels + channels.first) * pass_.pixels() + band.first;
    BandSums<Real> target{nullptr, 0, static_cast<int>(channels.count), band, steps_.data()};
    if (is_in_place_) {
      target.sums = static_cast<Real*>(result_.data) + start;
      target.channel_stride = pass_.pixels();
      for (int64_t channel = 0; channel < channels.count; ++channel) {
        std::fill_n(target.sums + channel * target.channel_stride, band.count, 0);
      }
    } else {
      target.channel_stride = in_whole_vectors<Real>(band.count);
      const int64_t size =
          target.channel_stride * (is_interleaved_ ? kWidth<Real> : channels.count);
      target.sums = scratch.at_least(size);
      std::fill_n(target.sums, size, 0);
    }
    add_points(image, channels, target, finder);
    if (!is_in_place_) write_band(target, start);
  }

  void add_points(int64_t image, Range channels, const BandSums<Real>& target,
                  Finder& finder) const {
    alignas(kCacheLineBytes) Real interleaved[kTilePoints * kWidth<Real>];
    alignas(kCacheLineBytes) Row<Real> rows[kPlanesAtOnce];
    const bool is_2d = layout_.axes == 2;
    for (int64_t tile = 0; tile < tiles_; ++tile) {
      const Range points = points_near(image, tile, target.band);
      if (points.count <= 0) continue;
      finder.read(image, points);
      for (CellRun<Real, kTaps> run; finder.next(run);) {
        if (is_interleaved_) {
          upstream_reader_.read_interleaved(image, channels, run.points, interleaved, kWidth<Real>);
          (is_2d ? scatter<Real, 2, kTaps, true>
                 : scatter<Real, kAxesOf3d, kTaps, true>)(run, interleaved, target);
        } else {
          upstream_reader_.read_rows(image, channels, run.points, rows);
          (is_2d ? scatter<Real, 2, kTaps, false>
                 : scatter<Real, kAxesOf3d, kTaps, false>)(run, rows[0], target);
        }
      }
    }
  }

  // `start` is the element of the result where the first channel's band begins.
  void write_band(const BandSums<Real>& source, int64_t start) const {
    alignas(kCacheLineBytes) Row<Real> rows[kWidth<Real>];
    for (int64_t done = 0; done < source.band.count; done += kTilePoints) {
      const int count = std::min<int64_t>(kTilePoints, source.band.count - done);
      if (is_interleaved_) deinterleave(source.sums + done * kWidth<Real>, count, rows);
      for (int channel = 0; channel < source.channels; ++channel) {
        const Real* row =
            is_interleaved_ ? rows[channel] : source.sums + channel * source.channel_stride + done;
        write_reals(row, count, result_, start + channel * pass_.pixels() + done);
      }
    }
  }

  // A cell of one tap is the same in any rank, which saves compiling it twice.
  static constexpr int kAxesOf3d = kTaps == 1 ? 2 : 3;

  const Pass& pass_;
  Result result_;
  Layout layout_;  // of a plane of the result
  std::array<int64_t, kTaps * kTaps * kTaps> steps_;
  ImageReader<Real> upstream_reader_;
  bool is_interleaved_;
  bool is_in_place_;  // the sums are taken in the result, and not in scratch memory
  int64_t group_channels_;
  int64_t groups_;              // of one image
  int64_t tiles_;               // of one image
  std::vector<Reach> reaches_;  // both are empty if planes are not cut
  std::vector<Range> bands_;
};

}  // namespace

template <typename Real>
void input_gradient(const Pass& pass, const Result& result) {
  switch (pass.rule.filter) {
    case Filter::kNearest:
      return InputGradient<Real, 1>(pass, result).run();
    case Filter::kLinear:
      return InputGradient<Real, 2>(pass, result).run();
    case Filter::kCubic:
      return InputGradient<Real, 4>(pass, result).run();
  }
}

template void input_gradient<float>(const Pass&, const Result&);
template void input_gradient<double>(const Pass&, const Result&);

}  // namespace torch_ascend_ops::cpu::sampling::backward
