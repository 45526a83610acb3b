// The gradient of the input.
//
// A task owns one band of one channel group of one image. It goes through the image's points in
// order and adds what falls into its band. There are no atomics and no copy for each thread, and
// the bits are those of one thread. Planes are cut into bands only where they are few or large; a
// survey of the points then lets each band skip those that lie elsewhere.
#pragma once

#include "csrc/cpu/sampling/backward/bands.h"
#include "csrc/cpu/sampling/backward/scatter.h"
#include "csrc/cpu/sampling/backward/scratch.h"
#include "csrc/cpu/sampling/backward/tiles.h"

namespace torch_ascend_ops::cpu::sampling::backward {

template <typename Real>
class InputGradient {
 public:
  InputGradient(const Pass& pass, const Result& result)
      : pass_(pass),
        result_(result),
        layout_(dense_layout(pass.input.layout, 1)),
        corners_(layout_, pass.rule.filter),
        upstream_reader_(pass.upstream),
        is_interleaved_(pass.prefers_interleaved<Real>()),
        is_in_place_(!is_interleaved_ && result.dtype == kDtypeOf<Real>),
        group_channels_(is_interleaved_ ? kWidth<Real> : kPlanesAtOnce),
        groups_(divide_up(pass.channels, group_channels_)),
        threads_(threads_for(pass.batch * pass.channels *
                             (pass.points() * corners_.count + pass.pixels()))),
        bands_(pass, bands_per_plane()) {}

  Bands& bands() { return bands_; }

  void run() {
    if (bands_.needs_survey()) with_taps([&](auto taps) { survey<taps>(); });
    const int64_t tasks = pass_.batch * groups_ * bands_.per_plane();
    at::parallel_for(0, tasks, divide_up(tasks, threads_), [&](int64_t begin, int64_t end) {
      Scratch<Real> scratch;
      for (int64_t task = begin; task < end; ++task) {
        const int64_t group = task / bands_.per_plane(), image = group / groups_;
        const int64_t channel = group % groups_ * group_channels_;
        const Range channels{channel, std::min(group_channels_, pass_.channels - channel)};
        const Range band = bands_.band(image, task % bands_.per_plane());
        if (band.count > 0) sum_band(image, channels, band, scratch);
      }
    });
  }

 private:
  // A thread uses its scratch memory again for each band, so more bands take less of it. But each
  // has to locate all the points if they are scattered.
  int64_t bands_per_plane() const {
    constexpr int64_t kScratchBytes = 16 << 20;
    constexpr int64_t kMostRounds = 8;
    const int64_t bands = bands_for(pass_.batch * groups_, threads_);
    if (is_in_place_) return bands;
    const int64_t bytes = pass_.pixels() * std::min(group_channels_, pass_.channels) * sizeof(Real);
    return bands * std::min(divide_up(bytes / bands + 1, kScratchBytes), kMostRounds);
  }

  void with_taps(auto visit) const {
    if (pass_.rule.filter == Filter::kNearest) return visit(std::integral_constant<int, 1>{});
    if (pass_.rule.filter == Filter::kLinear) return visit(std::integral_constant<int, 2>{});
    visit(std::integral_constant<int, 4>{});
  }

  template <int kTaps>
  void survey() {
    share_tiles({0, pass_.batch}, pass_.points(), corners_.count, [&](TileQueue& tiles) {
      CellFinder<Real, kTaps> finder(pass_, layout_, false);
      while (tiles.next()) {
        finder.read(tiles.image, tiles.tile);
        for (CellRun<Real, kTaps> run; finder.next(run);) {
          bands_.note(tiles.image, run, corners_.extent());
        }
      }
    });
    bands_.cut();
  }

  [[gnu::noinline]] void sum_band(int64_t image, Range channels, Range band,
                                  Scratch<Real>& scratch) const {
    const int64_t start = (image * pass_.channels + channels.first) * pass_.pixels() + band.first;
    BandSums<Real> sums{.band = band,
                        .planes = is_interleaved_ ? 1 : static_cast<int>(channels.count),
                        .pitch = is_interleaved_ ? kWidth<Real> : 1};
    if (is_in_place_) {
      sums.data = static_cast<Real*>(result_.data) + start;
      sums.plane_stride = pass_.pixels();
      sums.room = band.count;
    } else {
      sums.room = in_whole_vectors<Real>(band.count);
      sums.plane_stride = sums.room * sums.pitch;
      sums.data = scratch.at_least(sums.planes * sums.plane_stride);
    }
    with_taps([&](auto taps) { add_points<taps>(image, channels, sums); });
    sums.clear_up_to(sums.room);
    if (!is_in_place_) write_band(sums, channels.count, start);
  }

  template <int kTaps>
  [[gnu::noinline]] void add_points(int64_t image, Range channels, BandSums<Real>& sums) const {
    const auto scatter = scatter_for<Real, kTaps>(layout_.axes, is_interleaved_);
    alignas(kCacheLineBytes) Real interleaved[kTilePoints * kWidth<Real>];
    alignas(kCacheLineBytes) Row<Real> rows[kPlanesAtOnce];
    CellFinder<Real, kTaps> finder(pass_, layout_, false);
    for (int64_t first = 0; first < pass_.points(); first += kTilePoints) {
      const Range points = bands_.points_near(sums.band, image, tile_at(first, pass_.points()));
      if (points.count <= 0) continue;
      finder.read(image, points);
      for (CellRun<Real, kTaps> run; finder.next(run);) {
        UpcomingRows upcoming;
        if (is_interleaved_) {
          upstream_reader_.read_interleaved(image, channels, run.points, interleaved, kWidth<Real>);
        } else {
          upcoming = upstream_reader_.read_rows(image, channels, run.points, rows);
        }
        scatter(run, is_interleaved_ ? interleaved : rows[0], upcoming, corners_, sums);
      }
    }
  }

  // `start` is the element of the result where the first channel's band begins.
  void write_band(const BandSums<Real>& sums, int channels, int64_t start) const {
    alignas(kCacheLineBytes) Row<Real> rows[kWidth<Real>];
    for (int64_t done = 0; done < sums.band.count; done += kTilePoints) {
      const int count = tile_at(done, sums.band.count).count;
      if (is_interleaved_) deinterleave(sums.data + done * sums.pitch, count, rows);
      for (int channel = 0; channel < channels; ++channel) {
        const Real* row =
            is_interleaved_ ? rows[channel] : sums.data + channel * sums.plane_stride + done;
        write_reals(row, count, result_, start + channel * pass_.pixels() + done);
      }
    }
  }

  const Pass& pass_;
  Result result_;
  Layout layout_;  // of a plane of the result
  Corners corners_;
  ImageReader<Real> upstream_reader_;
  bool is_interleaved_;
  bool is_in_place_;  // the sums are taken in the result, and not in scratch memory
  int64_t group_channels_;
  int64_t groups_;  // of one image
  int64_t threads_;
  Bands bands_;
};

}  // namespace torch_ascend_ops::cpu::sampling::backward
