// Gather: brings in the patches of a tile, step by step, while a pass uses those of the step
// before.
//
// Where a channel group's pixels are adjacent, one DMA instruction brings a patch.
// Otherwise each of its rows takes one.
#pragma once

#include "kernel_operator.h"

#include "lane_loader.h"
#include "locator.h"
#include "source.h"

namespace tao::attention {

// The patches of a step: (row, lane, column, channel).
struct Patches {
  Bytes loaded;
  Element element;
  int32_t row_bytes;
  int32_t row_floats;  // These four describe them as floats.
  int32_t pixel_floats;
  uint8_t pixel_blocks;
  uint8_t lane_blocks;
  int32_t step;
  int32_t lanes;
  int32_t rows;  // These three were loaded, and the rest holds anything.
  int32_t columns;
  int32_t channels;

  __aicore__ inline Floats FloatsOfRows(const Floats& room, int32_t first, int32_t count) const {
    return AsFloats(room, loaded[first * row_bytes], element, count * row_floats);
  }
};

class Fetcher {
 public:
  __aicore__ inline Fetcher(AscendC::TPipe& pipe, const Geometry& geometry, GM_ADDR value,
                            GM_ADDR workspace, const Locator& locator)
      : geometry_(geometry),
        source_(geometry, value, workspace),
        offsets_(locator.offsets()),
        pixel_bytes_(GroupBytes(geometry)),
        row_bytes_(kRunLanes * kPatchSide * pixel_bytes_),
        loaded_(Reserve<uint8_t>(pipe, FetcherBuffers(geometry).loaded)) {}

  // Takes one channel group of a located tile through a pass, which has these:
  //
  //   Begin(tile, run, group)   may copy in over whatever the vector pipe has been using
  //   Consume(patches)          for each point of the run; it may overwrite them
  //   End(tile, run, group)
  template <typename Pass>
  __aicore__ inline void Run(const Tile& tile, int64_t group, Pass& pass) {
    source_.Open(tile, loaded_, kDoubleBuffered * kTaps * kRunLanes);
    Patches patches;
    patches.element = geometry_.pixel;
    patches.row_bytes = row_bytes_;
    patches.row_floats = kPatchSide * RunElements(geometry_);
    patches.pixel_floats = geometry_.group_channels;
    patches.pixel_blocks = patches.pixel_floats / kBlockLanes;
    patches.lane_blocks = kPatchSide * patches.pixel_blocks;
    patches.channels = ChannelsOf(geometry_, group);
    // Heads share the lines of `value`, so the cores that have them start at different levels.
    const int32_t first_level = tile.head % geometry_.level_count;
    for (int32_t run = 0; run < tile.runs; ++run) {
      patches.lanes = tile.Queries(run);
      Place place{tile, run, group, false};
      int32_t level = first_level;
      do {
        RunLevel(place, geometry_.levels[level], patches, pass);
        if (++level == geometry_.level_count) level = 0;
      } while (level != first_level);
      pass.End(tile, run, group);
    }
  }

 private:
  struct Place {
    const Tile& tile;
    int32_t run;
    int64_t group;
    bool has_begun;
  };

  template <typename Pass>
  __aicore__ inline void RunLevel(Place& place, const Level& level, Patches& patches, Pass& pass) {
    const Points points = place.tile.PointsIn(level);
    if (points.count == 0) return;
    patches.rows = PatchSide(geometry_, level.height);
    patches.columns = PatchSide(geometry_, level.width);
    const LaneLoader loader = LoaderOf(level, place.group, patches);
    for (int32_t point = points.first; point < points.first + points.count; ++point) {
      patches.step = place.tile.StepOf(point, place.run);
      patches.loaded = loaded_[turn_];
      turn_ ^= kPatchSide * row_bytes_;
      loader.Load(patches.loaded, offsets_[patches.step * kRunLanes], patches.lanes);
      Await<AscendC::HardEvent::V_MTE2>();  // The next step's buffer is free.
      if (!place.has_begun) pass.Begin(place.tile, place.run, place.group);
      place.has_begun = true;
      Await<AscendC::HardEvent::MTE2_V>();
      pass.Consume(patches);
    }
  }

  __aicore__ inline LaneLoader LoaderOf(const Level& level, int64_t group,
                                        const Patches& patches) const {
    const int64_t pixel_stride = PixelStride(geometry_, level);
    const int64_t row_stride = level.width * pixel_stride;
    const int32_t bytes =
        IsCopied(level) ? pixel_bytes_ : patches.channels * BytesOf(geometry_.pixel);
    const Rows rows{patches.rows, (patches.columns - 1) * pixel_bytes_ + bytes, row_stride,
                    row_bytes_};
    const Rows pixels{patches.columns, bytes, pixel_stride, pixel_bytes_};
    const bool adjacent = pixel_stride == pixel_bytes_ && CanStep<uint8_t>(rows);
    LaneLoader loader(adjacent ? rows : pixels, source_.FirstPixel(level, group),
                      geometry_.counts_pixels ? pixel_stride : 1, kPatchSide * pixel_bytes_);
    if (!adjacent && patches.rows > 1) loader.CopyTwice(row_stride, row_bytes_);
    return loader;
  }

  const Geometry& geometry_;
  Source source_;
  const Offsets offsets_;
  const int32_t pixel_bytes_;  // These two are in UB.
  const int32_t row_bytes_;
  const Bytes loaded_;
  int32_t turn_ = 0;  // Where in `loaded_` the next step goes.
};

}  // namespace tao::attention
