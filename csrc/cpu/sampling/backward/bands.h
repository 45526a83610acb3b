// How the pixels of a plane are shared out. A band is some whole rows of a contiguous plane, as a
// range of offsets. Where the bands are cut never changes a result.
#pragma once

#include <numbers>
#include <numeric>
#include <vector>

#include "csrc/cpu/sampling/backward/cells.h"

namespace torch_ascend_ops::cpu::sampling::backward {

// Whether neighbouring points mostly lie far apart, told from a few short runs. Every band would
// then have to locate all the points.
template <typename Real>
[[gnu::noinline]] bool are_scattered(const Pass& pass) {
  constexpr int kRuns = 7;
  const PerAxis& sizes = pass.input.layout.sizes;
  const int axis = sizes[2] > 1 ? 2 : 1, count = std::min<int64_t>(kWidth<float>, pass.points());
  const PositionReader<Real> reader(pass.locations);
  Positions<Real> positions;
  int wide_runs = 0;
  for (int run = 0; run < kRuns; ++run) {
    // Steps of an irrational share do not keep landing on the ends of rows.
    const int64_t first = (pass.points() - count) * std::fmod((run + 1) * std::numbers::phi, 1);
    reader.read(run * pass.batch / kRuns, first, count, positions);
    const auto [low, high] = std::ranges::minmax(std::span(positions.along[axis], count));
    wide_runs += high - low > std::max<Real>(sizes[axis] / 3, kWidth<float>);
  }
  return 2 * wide_runs > kRuns;
}

// With more than one band to a plane, a survey must first `note` every cell, in tiles that hold one
// image, and then `cut`.
class Bands {
 public:
  Bands(const Pass& pass, int64_t per_plane)
      : pass_(pass),
        tiling_({0, pass.batch}, pass.points(), 1),
        per_plane_(per_plane),
        tiles_(per_plane > 1 ? tiling_.count() : 0) {}

  int64_t per_plane() const { return per_plane_; }

  bool needs_survey() const { return per_plane_ > 1 && bands_.empty(); }

  // Threads may note different tiles at once. The pixels of `layout` are evenly spaced.
  template <typename Real, int kTaps>
  void note(const Tile& tile, const CellRun<Real, kTaps>& run, const Corners& corners,
            const Layout& layout) {
    Noted& noted = tiles_[index_of(tile)];
    const Range offsets = reach_of(run.cells, corners);
    if (offsets.size() <= 0) return;
    const int64_t pitch = pitch_of(layout);
    const Range reach{offsets.begin / pitch, divide_up(offsets.end, pitch)};
    noted.reach = {std::min(noted.reach.begin, reach.begin), std::max(noted.reach.end, reach.end)};
    // A cell that moves from tile to tile, so that it does not keep to one column.
    const int64_t cell = index_of(tile) % std::ssize(run.cells);
    noted.sample = std::max(run.cells[cell].offsets[0] / pitch, reach.begin);
  }

  // Into bands of about equal work, some of which may be empty. The points may crowd into one part
  // of the image, but every pixel must also be cleared.
  [[gnu::noinline, gnu::cold]] void cut() {
    constexpr int64_t kClearsPerCorner = 3;  // what adding to a pixel costs
    constexpr int64_t kBinsPerBand = 64;
    const int64_t pixels = pass_.pixels(), row = row_pixels(pass_.input.layout);
    const int64_t bin_pixels = divide_up(pixels / row, kBinsPerBand * per_plane_) * row;
    const int64_t tile_work =
        std::min(tiling_.tile_points, tiling_.points) * pass_.corners() * kClearsPerCorner;
    for (int64_t image = 0; image < pass_.batch; ++image) {
      std::vector<int64_t> work(divide_up(pixels, bin_pixels), bin_pixels);
      for (const Noted& tile : std::span(&tiles_[index_of({image})], tiling_.stack_tiles)) {
        if (tile.sample >= 0) work[tile.sample / bin_pixels] += tile_work;
      }
      std::partial_sum(work.begin(), work.end(), work.begin());
      for (int64_t band = 1, first = 0; band <= per_plane_; ++band) {
        const auto last_bin = std::ranges::lower_bound(work, work.back() / per_plane_ * band);
        const int64_t end = (last_bin - work.begin() + 1) * bin_pixels;
        bands_.push_back({first, band == per_plane_ ? pixels : std::min(end, pixels)});
        first = bands_.back().end;
      }
    }
  }

  // These two need the cut.
  Range band(int64_t image, int64_t index) const { return bands_[image * per_plane_ + index]; }
  Range reach(const Tile& tile) const { return tiles_[index_of(tile)].reach; }

 private:
  struct Noted {
    Range reach{INT64_MAX, 0};
    int64_t sample = -1;  // one pixel that the tile adds to, if there are any
  };

  int64_t index_of(const Tile& tile) const {
    return tile.image * tiling_.stack_tiles + tile.first / tiling_.tile_points;
  }

  const Pass& pass_;
  Tiling tiling_;
  int64_t per_plane_;
  std::vector<Noted> tiles_;
  std::vector<Range> bands_;
};

}  // namespace torch_ascend_ops::cpu::sampling::backward
