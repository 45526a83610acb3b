#include "csrc/cpu/sampling/backward/small_images.h"

#include "csrc/cpu/sampling/backward/write_points.h"
#include "csrc/cpu/sampling/one_channel/frames.h"
#include "csrc/cpu/sampling/scatter/runs.h"

namespace torch_ascend_ops::cpu::sampling::backward {
namespace {

constexpr int kCorners = 4;

// One thread's work on whole stacks of images.
class FramedStacks {
 public:
  FramedStacks(const Pass& pass, const Tiling& tiling, const Result& of_input,
               const PointsResults& of_points)
      : pass_(pass),
        tiling_(tiling),
        of_input_(static_cast<float*>(of_input.data)),
        of_points_(of_points),
        reader_(pass.locations),
        upstream_(pass.upstream),
        frames_(pass.input.layout, pass.input.batch_stride, pass.points(), pass.rule.padding,
                tiling.stack_images),
        sum_floats_((tiling.stack_images + 1) * frames_.image_pitch()),
        sums_(of_input_ ? sum_floats_ + kCorners * kTileVectors<float> : 0),
        repeats_edge_(pass.rule.padding == Padding::kBorder),
        lowest_(repeats_edge_ ? std::numeric_limits<float>::min() : -1) {
    for (int axis = 0; axis < 2; ++axis)
      ends_[axis] = pass.input.layout.sizes[axis] - repeats_edge_;
    if (of_input_) std::fill_n(sums(), sum_floats_ + kCorners * kTileVectors<float>, 0.0f);
  }

  void run(Range images) {
    if (of_points_.points.data) {
      const auto* input = static_cast<const float*>(pass_.input.data);
      frames_.fill(input + images.begin * pass_.input.batch_stride, images.size());
    }
    for (int64_t index = 0; index < tiling_.stack_tiles; ++index) {
      const Tile tile = tiling_.tile(images, index);
      const Range points = tile.in_batch(pass_.points());
      reader_.read(tile.image, tile.first, tile.count, positions_);
      frames_.locate(positions_, tile.count, located_);
      const float* upstream = upstream_.read_rows({0, 1}, points, &values_)[0];
      if (of_points_.points.data) {
        repeats_edge_ ? differentiate<true>(upstream, points)
                      : differentiate<false>(upstream, points);
      }
      if (of_input_) scatter(upstream, tile.count);
    }
    if (of_input_) unframe(images);
  }

 private:
  float* sums() const { return sums_.data(); }

  // Where not, a position has no slope. With constant padding it then has no tap in the image.
  template <typename V>
  [[gnu::always_inline]] MaskFor<V> is_near(int axis, int point) const {
    const V position = load<V>(positions_.along[axis] + point);
    return (position >= lowest_) & (position < ends_[axis]);
  }

  template <bool kRepeatsEdge>
  [[gnu::noinline, gnu::flatten]] void differentiate(const float* upstream,
                                                     Range points) __restrict {
    using V = Wide<float>;
    const int count = points.size();
    if (count % kWideLanes<float> != 0 && upstream != values_) {
      upstream = std::copy_n(upstream, count, values_) - count;
    }
    const float* const frames = frames_.data();
    const Upcoming upcoming = positions_.upcoming;

    alignas(kWideBytes) Row<float> gradient[2];
    for (int point = 0; point < count; point += kWideLanes<float>) {
      upcoming.fetch<0, 2>(point);
      const auto taps = gather_fours(frames, located_.offsets + point);
      const V factor = load<V>(upstream + point);
      const MaskFor<V> near[] = {is_near<V>(0, point), is_near<V>(1, point)};
      for_each_index<2>([&](int axis) {
        const int along = 2 - axis, across = 1 + axis;  // from tap to tap
        const auto weights = weights_at<2>(load<V>(located_.fractions[1 - axis] + point));
        const V slope = multiply_add(taps[along] - taps[0], weights[0],
                                     (taps[along + across] - taps[across]) * weights[1]);
        store(gradient[axis] + point,
              MaskFor<V>(slope * factor) & (kRepeatsEdge ? near[axis] : near[0] & near[1]));
      });
    }
    write_points<2>(gradient, reader_, points, {of_points_.points, 2, pass_.points()},
                    of_points_.is_planar);
  }

  // The points beyond the image would crowd in the margin. Each vector has a place of its own for
  // them, after the frames.
  [[gnu::noinline]] void scatter(const float* upstream, int count) __restrict {
    using V = Vector<float>;
    alignas(kCacheLineBytes) float runs[kCorners * kTilePoints];
    const Ints keeps_all = splat<Ints>(-int32_t{repeats_edge_});
    Ints aside = splat<Ints>(sum_floats_);
    for (int point = 0; point < count; point += kWidth<float>, aside += kCorners) {
      positions_.upcoming.fetch<0, 2>(point);
      const auto xs = weights_at<2>(load<V>(located_.fractions[0] + point));
      const auto ys = weights_at<2>(load<V>(located_.fractions[1] + point));
      const V value = load<V>(upstream + point);
      store_runs<kCorners>(runs + kCorners * point,
                           [&](int corner) { return value * xs[corner / 2] * ys[corner % 2]; });
      const Ints is_kept = (is_near<V>(0, point) & is_near<V>(1, point)) | keeps_all;
      store(located_.offsets + point,
            (load<Ints>(located_.offsets + point) & is_kept) | (aside & ~is_kept));
    }
    const int cells = divide_up(count, kWidth<float>);
    constexpr int64_t kNoStep = 0;
    run_adder<kCorners, 1, float>(located_.offsets, cells)(sums(), &kNoStep, located_.offsets, runs,
                                                           cells);
  }

  // A pixel has a sum in its own row of the frame, and one in the row above.
  [[gnu::noinline]] void unframe(Range images) const {
    const int width = pass_.input.layout.sizes[0], height = pass_.input.layout.sizes[1];
    const int pitch = frames_.row_pitch(), image_pitch = frames_.image_pitch();
    const int64_t ahead = images.size() * width * height;
    const float* frame = sums() + frames_.origin();
    float* image = of_input_ + images.begin * width * height;
    const auto add_columns = [&](int x, auto split) {
      const float* pairs = frame + 2 * x;
      auto from_above = split(pairs - pitch)[1];
      for (int y = 0; y < height; ++y, pairs += pitch) {
        prefetch<Cache::kFirstLevel>(image, y * width + x + ahead);
        const auto [own, for_below] = split(pairs);
        store(image + y * width + x, own + std::exchange(from_above, for_below));
      }
    };
    for (int64_t left = images.size(); left > 0; --left) {
      for (int x = 0; width >= kWidth<float> && x < width; x += kWidth<float>) {
        add_columns(std::min(x, width - kWidth<float>),
                    [](const float* pairs) { return load_deinterleaved<2>(pairs); });
      }
      for (int x = 0; width < kWidth<float> && x < width; ++x) {
        add_columns(x, [](const float* pair) { return std::array{pair[0], pair[1]}; });
      }
      frame += image_pitch, image += width * height;
    }
    std::fill_n(sums(), images.size() * image_pitch + pitch, 0.0f);
  }

  const Pass& pass_;
  const Tiling& tiling_;
  float* of_input_;
  const PointsResults& of_points_;
  PositionReader<float> reader_;
  ImageReader<float> upstream_;
  Frames frames_;
  int sum_floats_;
  Buffer<float> sums_;  // laid out as the frames are
  bool repeats_edge_;
  float lowest_, ends_[2];
  Positions<float> positions_{};
  FramedPoints located_;
  alignas(kWideBytes) Row<float> values_{};
};

}  // namespace

bool try_small_images(const Pass& pass, const Result& of_input, const PointsResults& of_points) {
  constexpr int64_t kFewestPoints = 512, kMostTilesPerStack = 8;
  const Layout& layout = pass.input.layout;
  const bool copies_vectors =
      layout.sizes[0] >= kWidth<float> && (layout.strides[0] == 1 || !of_points.points.data);
  if (pass.channels != 1 || pass.input.dtype != c10::ScalarType::Float || !pass.fill.empty() ||
      pass.direction || of_points.matrix.data || of_points.shares_points ||
      !Frames::serve(layout, pass.rule) || pass.batch * pass.points() < kFewestPoints ||
      pass.pixels() > (copies_vectors ? 4 : 1) * pass.points()) {
    return false;
  }
  // Threads share out whole stacks, so the larger these are, the more there must be.
  const Tiling tiling({0, pass.batch}, pass.points());
  if (tiling.stack_tiles > kMostTilesPerStack * tiling.stacks) return false;
  share_tasks(tiling.stacks, threads_for(pass.batch * pass.points() * kCorners / 2),
              [&](TaskQueue& queue) {
                FramedStacks worker(pass, tiling, of_input, of_points);
                for (int64_t task; queue.next(task);) worker.run(tiling.stack(task));
              });
  return true;
}

}  // namespace torch_ascend_ops::cpu::sampling::backward
