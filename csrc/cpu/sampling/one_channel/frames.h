// A small float32 image of one channel is copied into a frame of zeros, with every pixel beside the
// one below it:
//
//   a b      0 0  0 a  0 b  0 0      A clamped position then needs no padding and no masks,
//   c d  ->  0 0  a c  b d  0 0      and its four taps are adjacent.
//            0 0  c 0  d 0  0 0
#pragma once

#include "csrc/cpu/core/buffer.h"
#include "csrc/cpu/sampling/blend.h"
#include "csrc/cpu/sampling/filter.h"
#include "csrc/cpu/simd/wide.h"

namespace torch_ascend_ops::cpu::sampling {

// A tile's points in the frames.
struct FramedPoints {
  alignas(
      kWideBytes) int32_t offsets[kTilePoints];  // of the taps: (x, y), (x, y + 1), (x + 1, y) ...
  alignas(kWideBytes) float fractions[2][kTilePoints];
};

// One thread's frames, for the images of a tile.
class Frames {
 public:
  // From this far before the first pixel, and from the end of the image on, no tap reaches it. The
  // zeros after a row are also those before the next, and likewise for images.
  static constexpr int kMargin = 2;

  static bool serve(const Layout& layout, const Rule& rule) {
    constexpr int64_t kMostPixels = 1 << 14;  // so that a frame stays in cache
    return layout.axes == 2 && layout.pixels() <= kMostPixels && rule.filter == Filter::kLinear &&
           (rule.padding == Padding::kConstant ||
            (rule.padding == Padding::kBorder && rule.pads_positions));
  }

  // A tile has up to `images` images, each with this many `points`.
  Frames(const Layout& layout, int64_t image_stride, int64_t points, Padding padding, int images)
      : layout_(layout),
        image_stride_(image_stride),
        floats_(images * image_pitch() + row_pitch() + 2 * kMargin),
        buffer_(floats_) {
    std::fill_n(data(), floats_, 0.0f);
    for (int image = 0, point = 0; image < images; ++image) {
      const int64_t end = image + 1 < images ? point + points : kTilePoints;
      while (point < end) origins_[point++] = image * image_pitch() + origin();
    }
    const bool repeats_edge = padding == Padding::kBorder;
    for (int axis = 0; axis < 2; ++axis) highest_[axis] = layout_.sizes[axis] - repeats_edge;
    lowest_ = repeats_edge ? 0 : -kMargin;
  }

  float* data() const { return buffer_.data(); }

  // These three are in floats. The origin is the first image's pixel (0, 0).
  int row_pitch() const { return 2 * (layout_.sizes[0] + kMargin); }
  int image_pitch() const { return row_pitch() * (layout_.sizes[1] + kMargin); }
  int origin() const { return kMargin * (row_pitch() + 2); }

  [[gnu::noinline]] void fill(const float* image, int images) {
    const int width = layout_.sizes[0], height = layout_.sizes[1], pitch = row_pitch();
    const int64_t x_stride = layout_.strides[0], y_stride = layout_.strides[1];
    float* frame = data() + origin() - pitch;
    const int64_t ahead = images * image_stride_;
    const auto copy_columns = [&]<typename Pixels>(int x, Pixels above) {
      const float* pixels = image + x * x_stride;
      float* pairs = frame + 2 * x;
      for (int y = 0; y < height; ++y, pixels += y_stride, pairs += pitch) {
        prefetch<Cache::kFirstLevel>(pixels, ahead);
        const Pixels below = load<Pixels>(pixels);
        store_pairs(pairs, std::exchange(above, below), below);
      }
      store_pairs(pairs, above, Pixels{});
    };
    for (; images > 0; --images, image += image_stride_, frame += pitch * (height + kMargin)) {
      if (x_stride == 1 && width >= kWidth<float>) {
        for (int x = 0; x < width; x += kWidth<float>) {
          copy_columns(std::min(x, width - kWidth<float>), Vector<float>{});
        }
      } else {
        for (int x = 0; x < width; ++x) copy_columns(x, 0.0f);
      }
    }
  }

  // Reads whole wide vectors of positions. Whatever those hold, their taps lie in the frames.
  [[gnu::flatten]] void locate(const Positions<float>& positions, int points,
                               FramedPoints& located) const {
    using V = Wide<float>;
    const V lowest = splat<V>(lowest_), highest[] = {splat<V>(highest_[0]), splat<V>(highest_[1])};
    const V pitch = splat<V>(float(row_pitch()));
    for (int point = 0; point < points; point += kWideLanes<float>) {
      V anchors[2];
      for_each_index<2>([&](int axis) {
        const V position =
            clamp_between(load<V>(positions.along[axis] + point), lowest, highest[axis]);
        anchors[axis] = anchor_of<2>(position);
        store(located.fractions[axis] + point, position - anchors[axis]);
      });
      const V offset = multiply_add(anchors[1], pitch,
                                    multiply_add(anchors[0], V{} + 2, load<V>(origins_ + point)));
      store(located.offsets + point, __builtin_convertvector(offset, Wide<int32_t>));
    }
  }

 private:
  Layout layout_;
  int64_t image_stride_;
  int floats_;
  Buffer<float> buffer_;
  float lowest_, highest_[2];
  // For each point, the origin of its image. A float holds any offset in the frames.
  alignas(kWideBytes) float origins_[kTilePoints];
};

}  // namespace torch_ascend_ops::cpu::sampling
