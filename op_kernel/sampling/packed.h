// Fetches taps from the packed copy of the input, point by point, for vectors across the channels
// of a group.
#pragma once

#include "kernel_operator.h"

#include "image.h"
#include "pipeline.h"

namespace tao::sampling {

template <int32_t kRank>
class PackedFetcher {
 public:
  __aicore__ inline PackedFetcher(AscendC::TPipe& pipe, const Geometry& geometry,
                                  const Packed& packed, GM_ADDR copy, const Points<kRank>& points)
      : geometry_(geometry),
        packed_(packed),
        points_(points),
        buffers_(geometry, packed),
        image_(geometry, copy, packed.group_count, packed.group_channels * kFloatBytes),
        addresses_(Reserve<int32_t>(pipe, buffers_.addresses)),
        arena_(Reserve<uint8_t>(pipe, buffers_.arena)) {}

  // Takes a task whose points have been located through a pass, which has these:
  //
  //   Prepare()                          vector work on the whole tile
  //   Consume(channel, lanes, patches)   floats (lane, [z,] y, x, channel of the group that starts
  //                                      at `channel`); the same lanes get their groups in order
  template <typename Pass>
  __aicore__ inline void Run(const Task& task, Pass& pass) {
    const Tiles& tiles = packed_.tiles;
    const int64_t channels =
        Smaller(tiles.channels_per_task, geometry_.channels - task.first_channel);
    points_.AddressPixels(addresses_, {0, tiles.lanes});
    Steps<Pass> steps{
        *this,
        pass,
        task.first_channel,
        task.image * packed_.group_count + task.first_channel / packed_.group_channels,
        CeilDiv(channels, packed_.group_channels),
        OwnedSpan(tiles, task)};
    RunSteps(steps, CeilDiv(steps.lanes, packed_.patch_lanes) * steps.groups,
             Slots{arena_, packed_.patch_lanes * image_.patch_bytes(), 2, geometry_.zero_outside});
  }

 private:
  // A step is one channel group of `patch_lanes` points.
  template <typename Pass>
  struct Steps {
    const PackedFetcher& fetcher;
    Pass& pass;
    const int64_t first_channel;
    const int64_t first_plane;
    const int64_t groups;
    const int32_t lanes;

    __aicore__ inline Lanes LanesOf(int64_t step) const {
      const int32_t first = step / groups * fetcher.packed_.patch_lanes;
      return {first, Smaller(fetcher.packed_.patch_lanes, lanes - first)};
    }
    __aicore__ inline void Load(int64_t step, const Bytes& slot) {
      fetcher.image_.LoadPatches(slot, first_plane + step % groups, fetcher.points_,
                                 fetcher.addresses_, LanesOf(step));
    }
    __aicore__ inline void Prepare() { pass.Prepare(); }
    __aicore__ inline void Use(int64_t step, const Bytes& slot) {
      pass.Consume(first_channel + step % groups * fetcher.packed_.group_channels, LanesOf(step),
                   As<float>(slot));
    }
  };

  const Geometry& geometry_;
  const Packed& packed_;
  const Points<kRank>& points_;
  const PackedBuffers buffers_;
  const Image<kRank> image_;
  const Ints addresses_;
  const Bytes arena_;
};

}  // namespace tao::sampling
