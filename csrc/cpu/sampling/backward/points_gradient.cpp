#include "csrc/cpu/sampling/backward/points_gradient.h"

#include "csrc/cpu/sampling/backward/layer_sum.h"
#include "csrc/cpu/sampling/backward/matrix_gradient.h"
#include "csrc/cpu/sampling/backward/tile_gradient.h"
#include "csrc/cpu/sampling/backward/write_points.h"
#include "csrc/cpu/sampling/copies.h"

namespace torch_ascend_ops::cpu::sampling::backward {
namespace {

// It takes the batch in rounds if it needs scratch memory for each image, so that this is still in
// cache when it is read: for an interleaved copy of the input, or for terms of a shared gradient.
template <typename Real>
class PointsGradient {
 public:
  PointsGradient(const Pass& pass, const PointsResults& results)
      : pass_(pass),
        results_(results),
        shared_(pass.batch, pass.points() * pass.axes(), results.points),
        owns_points_(results.shares_points &&
                     pass.points() >= 2 * at::get_num_threads() * kOwnedTiles * kTilePoints) {
    if (owns_points_) shared_.keep_sums();
    choose_channels();
    if (results.matrix.data) matrix_.emplace(pass, results.matrix, results.shares_matrix);
  }

  void run(Bands* bands) {
    const Layout& layout = pass_.input.layout;
    if (bands && bands->needs_survey() &&
        (copy_pitch_ > 0 || layout.strides == dense_layout(layout, pitch_of(layout)).strides)) {
      survey_ = bands;
    }
    const int64_t at_once = round_images();
    for (int64_t first = 0; first < pass_.batch; first += at_once) {
      const Range images{first, std::min(first + at_once, pass_.batch)};
      run_round(images, copy_pitch_ > 0 ? interleaved(images) : pass_.input);
    }
    if (survey_) survey_->cut();
    if (matrix_) matrix_->finish();
  }

 private:
  void choose_channels() {
    const Layout& layout = pass_.input.layout;
    const bool is_real = pass_.input.dtype == kDtypeOf<Real>,
               are_adjacent = is_real && layout.channel_stride == 1;
    const int64_t channels = pass_.channels, terms = pass_.points() * pass_.corners();
    if (pass_.has_many_channels<Real>()) {
      const bool needs_copy = !are_adjacent || channels % kWidth<Real> != 0;
      if (needs_copy && terms < pass_.pixels()) return;
      lying_ = Channels::kInterleaved;
      if (needs_copy) copy_pitch_ = in_whole_vectors<Real>(channels);
    } else if (std::is_same_v<Real, float> && is_real && (channels == 3 || channels == 4)) {
      // Scattered points miss the cache in every plane.
      constexpr int64_t kCachedPixels = 1 << 14;
      if (are_adjacent && channels == 4) {
        lying_ = Channels::kPacked;
      } else if (pass_.pixels() >= kCachedPixels && terms >= 2 * pass_.pixels() &&
                 layout.strides == dense_layout(layout, 1).strides && are_scattered<Real>(pass_)) {
        lying_ = Channels::kPacked;
        copy_pitch_ = channels;
      }
    }
  }

  // With whole images for each thread, it reads what it has written itself, from its own cache.
  int64_t round_images() const {
    constexpr int64_t kBytesPerThread = 2 << 20, kLargeImageBytes = 8 << 20;
    const int64_t reals =
        pass_.pixels() * copy_pitch_ +
        (results_.shares_points && !owns_points_ ? pass_.points() * pass_.axes() : 0);
    if (reals == 0) return pass_.batch;
    const int64_t bytes = reals * sizeof(Real);
    if (bytes > kLargeImageBytes) return 1;
    return at::get_num_threads() * std::max<int64_t>(kBytesPerThread / bytes, 1);
  }

  Images interleaved(Range images) {
    const int64_t pixels = images.size() * pass_.pixels(), first = images.begin * pass_.pixels();
    Real* const reals = copy_.at_least(in_whole_vectors<Real>(pixels + 1) * copy_pitch_);
    lying_ == Channels::kPacked ? pack(images, reals)
                                : interleave_tiles({first, first + pixels}, reals);
    Layout layout = dense_layout(pass_.input.layout, copy_pitch_);
    layout.channel_stride = 1;
    return {reals, kDtypeOf<Real>, pass_.pixels() * copy_pitch_, layout};
  }

  void pack(Range images, Real* reals) const {
    constexpr int64_t kPartPixels = 4096;
    const Images& input = pass_.input;
    const int64_t pixels = pass_.pixels(), parts = pixels / kPartPixels;
    share_tasks(images.size() * parts, threads_for(images.size() * pixels), [&](TaskQueue& queue) {
      for (int64_t task; queue.next(task);) {
        const int64_t image = task / parts, first = task % parts * kPartPixels;
        const Real* source = static_cast<const Real*>(input.data) +
                             (images.begin + image) * input.batch_stride + first;
        interleave({source, sizeof(Real), pass_.channels, input.layout.channel_stride},
                   task % parts + 1 < parts ? kPartPixels : pixels - first,
                   reals + (image * pixels + first) * copy_pitch_);
      }
    });
  }

  void interleave_tiles(Range pixels, Real* reals) const {
    const ImageReader<Real> reader(pass_.input);
    const int64_t first = pixels.begin;
    const Tiling tiling({0, 1}, pixels.size());
    share_tiles(tiling, copy_pitch_, [&](TaskQueue& queue) {
      for (int64_t task; queue.next(task);) {
        const Tile tile = tiling[task];
        reader.read_interleaved({0, pass_.channels},
                                {first + tile.first, first + tile.first + tile.count},
                                reals + tile.first * copy_pitch_, copy_pitch_);
      }
    });
  }

  // A task is a tile or, if threads own shared points, a few tiles in every image.
  void run_round(Range images, const Images& input) {
    const bool fills_layers = results_.shares_points && !owns_points_;
    const Planes planes{fills_layers ? shared_.room_for(images.size()) : results_.points,
                        pass_.axes(), pass_.points()};
    const Tiling tiling(images, pass_.points(), survey_ ? 1 : kTilePoints);
    const int64_t tasks =
        owns_points_ ? divide_up(tiling.stack_tiles, kOwnedTiles) : tiling.count();
    const int64_t work = images.size() * pass_.points() * pass_.channels * pass_.corners();
    share_tasks(tasks, threads_for(work), [&](TaskQueue& queue) {
      pass_.with_taps<2>([&](auto taps) {
        TileGradient<Real, taps> worker(pass_, input, copy_pitch_ > 0 ? images.begin : 0, lying_);
        const auto run_tile = [&](Tile tile) {
          const Row<Real>* gradient = worker.of_positions(tile, survey_);
          if (matrix_) matrix_->add(tile, gradient);
          if (owns_points_) return add_to_shared(tile, gradient, worker.reader());
          if (fills_layers) tile.image -= images.begin;
          if (planes.result.data)
            write(gradient, worker.reader(), tile.in_batch(pass_.points()), planes);
        };
        for (int64_t task; queue.next(task);) {
          if (!owns_points_) {
            run_tile(tiling[task]);
            continue;
          }
          const int64_t end = std::min((task + 1) * kOwnedTiles, tiling.stack_tiles);
          for (int64_t image = images.begin; image < images.end; ++image) {
            for (int64_t index = task * kOwnedTiles; index < end; ++index) {
              run_tile(tiling.tile({image, image + 1}, index));
            }
          }
        }
      });
    });
    if (fills_layers) shared_.add(images.size());
  }

  void write(const Row<Real>* gradient, const PositionReader<Real>& reader, Range points,
             const Planes& planes) const {
    const auto write_as = pass_.axes() == 2 ? write_points<2, Real> : write_points<3, Real>;
    write_as(gradient, reader, points, planes, results_.is_planar);
  }

  [[gnu::noinline]] void add_to_shared(const Tile& tile, const Row<Real>* gradient,
                                       const PositionReader<Real>& reader) const {
    const int axes = pass_.axes(), rows = results_.is_planar ? axes : 1, per_point = axes / rows;
    alignas(kVectorBytes) Real terms[kMaxAxes * kTilePoints];
    write(gradient, reader, {0, tile.count}, {{terms, kDtypeOf<Real>}, axes, tile.count});
    for (int row = 0; row < rows; ++row) {
      const int64_t first = row * pass_.points() + tile.first * per_point;
      shared_.add_part({terms + row * tile.count, 0}, {tile.image, tile.image + 1},
                       {first, first + tile.count * per_point});
    }
  }

  static constexpr int64_t kOwnedTiles = 16;

  const Pass& pass_;
  PointsResults results_;
  Channels lying_ = Channels::kAnyhow;
  int64_t copy_pitch_ = 0;  // 0 if the input is read where it is
  Buffer<Real> copy_;
  LayerSum<Real> shared_;
  // Shared points are many enough for each thread to sum some over the batch. The bits are the
  // same.
  bool owns_points_;
  std::optional<MatrixGradient<Real>> matrix_;
  Bands* survey_ = nullptr;
};

}  // namespace

template <typename Real>
void write_points_gradient(const Pass& pass, const PointsResults& results, Bands* bands) {
  PointsGradient<Real>(pass, results).run(bands);
}

template <typename Real>
void write_rates_of_samples(const Pass& pass, const Result& result) {
  const Tiling tiling({0, pass.batch}, pass.points());
  share_tiles(tiling, pass.channels * pass.corners(), [&](TaskQueue& queue) {
    pass.with_taps<2>([&](auto taps) {
      TileGradient<Real, taps> worker(pass, pass.input, 0, Channels::kAnyhow);
      for (int64_t task; queue.next(task);) {
        worker.write_rates(tiling[task], {result, pass.channels, pass.points()});
      }
    });
  });
}

template void write_points_gradient<float>(const Pass&, const PointsResults&, Bands*);
template void write_points_gradient<double>(const Pass&, const PointsResults&, Bands*);
template void write_rates_of_samples<float>(const Pass&, const Result&);
template void write_rates_of_samples<double>(const Pass&, const Result&);

}  // namespace torch_ascend_ops::cpu::sampling::backward
