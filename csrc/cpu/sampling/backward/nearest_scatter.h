// A shorter way to scatter onto planes with the nearest filter. A point has one pixel and no
// weight, so it needs no cell.
#pragma once

#include "csrc/cpu/sampling/backward/cells.h"
#include "csrc/cpu/sampling/scatter/runs.h"

namespace torch_ascend_ops::cpu::sampling::backward {

// Holds one tile, so each thread needs its own.
template <typename Real>
class NearestScatter {
 public:
  static bool serves(const CellFinder<Real, 1>& finder, const Layout& layout) {
    return finder.axis(0).has_plain_pixels() && !layout.has_long_offsets();
  }

  // A tile has up to `images` images, each with this many `points`.
  NearestScatter(const Layout& layout, int64_t images, int64_t points, int64_t image_stride)
      : layout_(layout) {
    for (int image = 0, point = 0; image < images; ++image) {
      const int64_t end = image + 1 < images ? point + points : kTilePoints;
      while (point < end) origins_[point++] = image * image_stride;
    }
  }

  // Takes the points that `finder` has read, and keeps those in the band. Returns false if they all
  // have the same pixel, since each addition would then wait for the one before.
  bool aim(const CellFinder<Real, 1>& finder, int points, Range band) {
    return layout_.axes == 2 ? aim<2>(finder, points, band) : aim<3>(finder, points, band);
  }

  // From the band's start to past the last pixel that is added to.
  int64_t reach() const { return reach_; }

  // `sums` start at the band, and `values` at the tile's first point.
  [[gnu::noinline]] void add(Rows<const Real> values, Rows<Real> sums, int channels) const {
    constexpr int64_t kNoStep = 0;
    alignas(kCacheLineBytes) Row<Real> terms;
    for (int channel = 0; count_ > 0 && channel < channels; ++channel) {
      for (int index = 0, count = count_; index < count; ++index) {
        const Real* source = values[channel] + firsts_[index];
        prefetch<Cache::kSecondLevel>(source, kTilePoints);
        store(terms + index * kLanes, Mask(load_reals(source)) & is_used_[index]);
      }
      add_by_lanes<1, 1, false>(sums[channel], &kNoStep, offsets_, terms, count_);
    }
  }

 private:
  static constexpr int kLanes = kWidth<Real>;
  using Mask = MaskFor<Vector<Real>>;
  using Offsets = Vector<int32_t, kLanes * sizeof(int32_t)>;

  template <int kAxes>
  [[gnu::noinline]] bool aim(const CellFinder<Real, 1>& finder, int points, Range band) __restrict {
    const int32_t begin = band.begin, size = band.size();
    // A point without a pixel adds 0, and not to the edge, where such points would crowd.
    const int32_t spread = std::bit_floor<uint32_t>(std::min(band.size(), layout_.pixels())) - 1;
    Offsets aside = lane_numbers<Offsets>(), last{}, differs{};
    int32_t first_offset = 0;
    int count = 0;
    for (int point = 0; point < points; point += kLanes, aside += kLanes) {
      finder.upcoming().template fetch<0, kAxes>(point);
      Offsets offsets = load<Offsets>(origins_ + point);
      Mask is_inside = ~Mask{};
#pragma GCC unroll 3
      for (int axis = 0; axis < kAxes; ++axis) {
        const auto [pixel, is_here] = finder.axis(axis).pixel_at(finder.position(axis, point));
        offsets += __builtin_convertvector(pixel, Offsets) * int32_t(layout_.strides[axis]);
        is_inside &= is_here;
      }
      if (point == 0) first_offset = offsets[0];
      differs |= offsets ^ first_offset;
      offsets -= begin;
      const Offsets is_used =
          __builtin_convertvector(is_inside, Offsets) & (offsets >= 0) & (offsets < size);
      offsets = is_used ? offsets : aside & spread;
      last = offsets > last ? offsets : last;
      store(offsets_ + count * kLanes, offsets);
      firsts_[count] = point;
      is_used_[count] = __builtin_convertvector(is_used, Mask);
      count += any_true(is_used_[count]);
    }
    int32_t most = 0, any_differs = 0;
    for (int lane = 0; lane < kLanes; ++lane) {
      most = std::max<int32_t>(most, last[lane]), any_differs |= differs[lane];
    }
    count_ = count, reach_ = most + 1;
    return any_differs != 0;
  }

  Layout layout_;
  int32_t origins_[kTilePoints];  // of each point's image

  // The vectors that have a point in the band.
  int count_;
  int firsts_[kTileVectors<Real>];
  Mask is_used_[kTileVectors<Real>];
  alignas(kCacheLineBytes) int32_t offsets_[kTilePoints];
  int64_t reach_;
};

}  // namespace torch_ascend_ops::cpu::sampling::backward
