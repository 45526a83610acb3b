// From a tile of the locations and weights to the sampler's cells, one level at a time.
//
// A row is one head of one query. A tile holds whole rows, so that neighbouring queries read a
// level's pixels while those are in the cache.
#pragma once

#include <ATen/Parallel.h>

#include <span>

#include "csrc/cpu/attention/rows.h"
#include "csrc/cpu/core/buffer.h"
#include "csrc/cpu/sampling/locate.h"
#include "csrc/ops/attention/deformable_attention.h"

namespace torch_ascend_ops::cpu::attention {

using sampling::Cell;
using sampling::kTilePoints;
using sampling::Layout;

// Below this many products of a point and a channel, another thread costs more than it saves.
inline constexpr int64_t kMinTermsPerThread = 1 << 15;

// A level, with as many of its points as a tile can hold of one row.
template <typename Real, int kTaps>
struct Level {
  Layout layout;
  int64_t first_pixel;
  int64_t first_point;
  int points;
  sampling::Locator<Real, kTaps> locator;
  int reciprocal = divide_up(1 << 16, points);

  // `point / points`, for a point of a tile.
  int row_of(int point) const {
    static_assert(kTilePoints * kTilePoints <= 1 << 16);
    return point * reciprocal >> 16;
  }
};

// Offsets are for pixels that lie `pitch` apart. A level with many points comes several times, and
// one without any not at all.
template <typename Real, int kTaps>
std::vector<Level<Real, kTaps>> levels_of(std::span<const AttentionLevel> given, int64_t pitch) {
  constexpr sampling::Rule kRule{
      static_cast<sampling::Filter>(kTaps),
      kTaps == 1 ? sampling::Padding::kBorder : sampling::Padding::kConstant};
  std::vector<Level<Real, kTaps>> levels;
  levels.reserve(given.size());
  for (const auto& [height, width, first_pixel, points, first_point] : given) {
    const Layout layout{
        2, {width, height, 1}, {width > 1 ? pitch : 0, height > 1 ? width * pitch : 0, 0}, 1};
    for (int64_t done = 0; done < points; done += kTilePoints) {
      levels.push_back({layout,
                        first_pixel,
                        first_point + done,
                        static_cast<int>(std::min<int64_t>(points - done, kTilePoints)),
                        {layout, kRule, sampling::kUnusedWeight<Real>, /*has_fill=*/false}});
    }
  }
  return levels;
}

// The most rows whose points in any level fit in a tile, and whose channels in the nearest cache.
inline int64_t rows_per_tile(const Attention& attention, int64_t channels) {
  constexpr int64_t kTileChannels = 4096, kFewRows = 8;
  const auto most = std::ranges::max(attention.levels, {}, &AttentionLevel::points);
  return std::min<int64_t>({sampling::images_per_tile(most.points),
                            std::max(kTileChannels / channels, kFewRows),
                            attention.weights.numel() / attention.weights.size(3)});
}

// Calls `visit` with a pointer to the tensor's elements, which are T or its Real.
template <typename T>
void with_elements(const at::Tensor& tensor, auto visit) {
  if (tensor.element_size() == sizeof(T)) return visit(static_cast<T*>(tensor.data_ptr()));
  visit(static_cast<RealFor<T>*>(tensor.data_ptr()));
}

// Copies whole vectors, so it reads and writes up to a vector beyond each row.
template <typename Real>
void copy_rows_and_beyond(Rows<const Real> from, Rows<Real> to, int rows, int count) {
  for (int row = 0; row < rows; ++row) {
#pragma GCC unroll 1
    for (int index = 0; index < count; index += kWidth<Real>) {
      store(to[row] + index, load_reals(from[row] + index));
    }
  }
}

// Each thread needs its own.
template <typename Real, int kTaps>
class PointTile {
 public:
  PointTile(const Attention& attention, int64_t most_rows)
      : attention_(attention),
        row_points_(attention.weights.size(3)),
        location_bytes_(static_cast<const char*>(attention.locations.const_data_ptr())),
        weight_bytes_(static_cast<const char*>(attention.weights.const_data_ptr())),
        element_size_(attention.weights.element_size()),
        all_locations_(2 * most_rows * row_points_ + kWidth<Real>),
        all_weights_(most_rows * row_points_ + kWidth<Real>) {}

  // Takes the rows `first`, `first + step` and so on, counted over the whole batch.
  template <typename T>
  void read(int64_t first, int64_t step, int rows) {
    rows_ = rows;
    upcoming_ = {(first + rows * step) * row_points_, step * row_points_};
    const auto read = [&](const at::Tensor& tensor, int64_t count, Real* to) {
      with_elements<T>(tensor, [&]<typename From>(const From* from) {
        copy_rows<From, Real>({from + first * count, step * count}, {to, count}, rows, count);
      });
    };
    read(attention_.locations, 2 * row_points_, all_locations_.data());
    read(attention_.weights, row_points_, all_weights_.data());
  }

  // Fetches what this row and level will need in the next tile.
  [[gnu::always_inline]] void fetch_upcoming(const Level<Real, kTaps>& level, int row) const {
    const int64_t point = upcoming_.first + row * upcoming_.step + level.first_point;
    prefetch<Cache::kSecondLevel>(location_bytes_, 2 * point * element_size_);
    prefetch<Cache::kSecondLevel>(weight_bytes_, point * element_size_);
  }

  // Does that, and fetches `count` channels of the pixels that a row soon after this one reads in
  // `image_of(that row)`.
  [[gnu::always_inline]] void fetch_ahead(const Level<Real, kTaps>& level, int row, int count,
                                          auto image_of) const {
    constexpr int kPointsAhead = 24;
    fetch_upcoming(level, row);
    row += level.row_of(kPointsAhead - 1) + 1;
    if (row >= rows_) return;
    const auto* const image = image_of(row);
    const int64_t right = level.layout.strides[0], down = level.layout.strides[1];
    for (unsigned point = row * level.points, end = point + level.points; point < end; ++point) {
      const auto* pixel = image + cells_[point / kWidth<Real>].offsets[point % kWidth<Real>];
      for (int channel = 0; channel < count; channel += kCacheLineBytes / sizeof(*image)) {
#pragma GCC unroll 4
        for (int corner = 0; corner < kTaps * kTaps; ++corner) {
          prefetch<Cache::kFirstLevel>(pixel, corner % 2 * right + corner / 2 * down + channel);
        }
      }
    }
  }

  // Makes what follows describe this level's points, row after row.
  [[gnu::noinline]] void locate(const Level<Real, kTaps>& level) {
    const int count = level.points, points = rows_ * count;
    copy_rows_and_beyond<Real>({&all_locations_[2 * level.first_point], 2 * row_points_},
                               {locations_, 2 * count}, rows_, 2 * count);
    copy_rows_and_beyond<Real>({&all_weights_[level.first_point], row_points_}, {weights_, count},
                               rows_, count);
    const Real sizes[] = {Real(level.layout.sizes[0]), Real(level.layout.sizes[1])};
    for (int point = 0; point < points; point += kWidth<Real>) {
      const auto location = load_deinterleaved<2>(locations_ + 2 * point);
      for (int axis = 0; axis < 2; ++axis) {
        const Vector<Real> scaled = location[axis] * sizes[axis];
        store(positions_.along[axis] + point,
              kTaps == 1 ? round_down(scaled + 0.5f) : scaled - 0.5f);
      }
    }
    sampling::SplitPoints none;
    level.locator.locate(positions_, points, cells_, none);
  }

  int rows() const { return rows_; }
  const Real* weights() const { return weights_; }
  const sampling::Positions<Real>& positions() const { return positions_; }
  const Cell<Real, kTaps>* cells() const { return cells_; }

 private:
  const Attention& attention_;
  int64_t row_points_;
  const char* location_bytes_;
  const char* weight_bytes_;
  int64_t element_size_;
  int rows_ = 0;
  struct {
    int64_t first, step;  // in points
  } upcoming_{};
  std::vector<Real> all_locations_;
  std::vector<Real> all_weights_;

  alignas(kVectorBytes) Real locations_[2 * kTilePoints + kWidth<Real>] = {};
  alignas(kVectorBytes) Real weights_[kTilePoints + kWidth<Real>] = {};
  sampling::Positions<Real> positions_;
  Cell<Real, kTaps> cells_[kTilePoints / kWidth<Real>];
};

// For consecutive rows, the first channel of their head's first pixel.
template <typename T>
void find_heads(const Attention& attention, Range rows, const T** heads) {
  const at::Tensor& value = attention.value;
  const int64_t head_count = value.size(2), head_stride = value.stride(2);
  const int64_t image_rows = attention.weights.size(1) * head_count;
  const T* image = value.const_data_ptr<T>() + rows.begin / image_rows * value.stride(0);
  int64_t in_image = rows.begin % image_rows, head = in_image % head_count;
  for (int64_t row = 0; row < rows.size(); ++row, ++in_image, ++head) {
    if (head == head_count) head = 0;
    if (in_image == image_rows) in_image = 0, image += value.stride(0);
    heads[row] = image + head * head_stride;
  }
}

// Calls `work(for_each_tile)` in each thread. That calls its argument with the rows of each tile.
inline void in_tiles(const Attention& attention, int64_t tile_rows, auto work) {
  const int64_t points = attention.weights.size(3);
  const int64_t grain = divide_up(kMinTermsPerThread, points * attention.value.size(3));
  at::parallel_for(0, attention.weights.numel() / points, grain, [&](int64_t begin, int64_t end) {
    work([&](auto visit) {
      for (int64_t row = begin; row < end; row += tile_rows) {
        visit(Range{row, std::min(row + tile_rows, end)});
      }
    });
  });
}

}  // namespace torch_ascend_ops::cpu::attention
