// Samples the input as it is, one channel at a time, with vectors across the points.
#pragma once

#include "kernel_operator.h"

#include "parts.h"
#include "pipeline.h"

namespace tao::grid_sample {

// DMA only moves bits, and its pad value is best given as an integer.
template <typename T>
struct Unsigned {
  using Type = uint16_t;
};
template <>
struct Unsigned<float> {
  using Type = uint32_t;
};

template <typename T, typename G, int32_t kRank>
class PlanarSampler {
 public:
  __aicore__ inline PlanarSampler(AscendC::TPipe& pipe, const GridSampleTiling& tiling, GM_ADDR x,
                                  GM_ADDR grid, GM_ADDR y)
      : tiling_(tiling),
        tiles_(tiling.planar.tiles),
        output_(GlobalOf<T>(y)),
        image_(tiling, x, 1),
        points_(pipe, tiling, tiles_, grid),
        patch_offsets_(Reserve<int32_t>(pipe, kPlanarPatchLanes)),
        arena_(Reserve<float>(pipe, tiling.planar.arena_bytes / sizeof(float))),
        parts_(pipe, tiling, image_, points_) {
    pipe.InitBuffer(results_, 2, tiles_.array_lanes * kElementBytes);
    AscendC::CreateVecIndex(patch_offsets_, 0, kPlanarPatchLanes);
    AscendC::Muls(patch_offsets_, patch_offsets_, BytesOf(image_.patch()), kPlanarPatchLanes);
  }

  __aicore__ inline Points<G, kRank>& points() { return points_; }

  __aicore__ inline void Sample(const Task& task) {
    task_ = task;
    first_plane_ = task.image * tiling_.channels + task.first_channel;
    channels_ = Smaller(tiles_.channels_per_task, tiling_.channels - task.first_channel);
    for (parts_.Begin(); !parts_.done();) {
      const Part<kRank> part = parts_.Next();
      if (part.has_box) {
        SampleBox(part);
      } else {
        SamplePatches(part.lanes);
      }
    }
  }

  // Roughly how long one channel of a task would keep DMA busy, or waiting for its slot.
  __aicore__ inline int32_t FetchCycles(const Task& task) {
    points_.Request(task);
    points_.Receive();
    points_.Locate();
    int32_t cycles = 0;
    for (parts_.Begin(); !parts_.done();) {
      const Part<kRank> part = parts_.Next();
      cycles += part.cycles;
      if (part.has_box && SlotsFor(part.box) == 1) {
        cycles += part.lanes.count * image_.corners() / kBlendedPerCycle;
      }
    }
    return cycles;
  }

 private:
  using Copied = typename Unsigned<T>::Type;
  static constexpr int32_t kElementBytes = sizeof(T);

  // Loaded pixels, and the byte offset among them of each lane's cell.
  struct Table {
    const AscendC::LocalTensor<T> pixels;
    const Box<kRank>& layout;
    const Ints offsets;
  };

  // A step is a channel.
  struct BoxSteps {
    PlanarSampler& sampler;
    const Part<kRank>& part;

    __aicore__ inline void Load(int64_t step, const Floats& slot) {
      sampler.image_.LoadBox(As<Copied>(slot), sampler.first_plane_ + step, part.box);
    }
    __aicore__ inline void Prepare() {
      sampler.AddressBox(part);
      sampler.points_.Weigh(part.lanes);
    }
    __aicore__ inline void Blend(int64_t step, const Floats& slot) {
      sampler.Blend(step, part.lanes, {As<T>(slot), part.box, sampler.points_.addresses()},
                    part.omits_lost);
    }
  };

  // A step is one channel of kPlanarPatchLanes points.
  struct PatchSteps {
    PlanarSampler& sampler;
    const Lanes lanes;

    __aicore__ inline Lanes LanesOf(int64_t step) const {
      const int32_t done = step / sampler.channels_ * kPlanarPatchLanes;
      return {lanes.first + done, Smaller(kPlanarPatchLanes, lanes.count - done)};
    }
    __aicore__ inline void Load(int64_t step, const Floats& slot) {
      sampler.image_.LoadPatches(As<Copied>(slot), sampler.first_plane_ + step % sampler.channels_,
                                 sampler.points_, LanesOf(step));
    }
    __aicore__ inline void Prepare() { sampler.points_.Weigh(lanes); }
    __aicore__ inline void Blend(int64_t step, const Floats& slot) {
      sampler.Blend(step % sampler.channels_, LanesOf(step),
                    {As<T>(slot), sampler.image_.patch(), sampler.patch_offsets_}, false);
    }
  };

  __aicore__ static inline int32_t BytesOf(const Box<kRank>& box) {
    return box.elements * kElementBytes;
  }

  __aicore__ inline int32_t SlotsFor(const Box<kRank>& box) const {
    return 2 * BytesOf(box) <= tiling_.planar.arena_bytes ? 2 : 1;
  }

  __aicore__ inline void SampleBox(const Part<kRank>& part) {
    const Box<kRank>& box = part.box;
    bool sticks_out = false;
    for (int32_t axis = 0; axis < kRank; ++axis) {
      sticks_out |= box.low[axis] < 0 || box.low[axis] + box.extent[axis] > tiling_.axes[axis].size;
    }
    BoxSteps steps{*this, part};
    RunSteps(steps, channels_, Slots{arena_, BytesOf(box), SlotsFor(box), sticks_out});
  }

  __aicore__ inline void SamplePatches(Lanes lanes) {
    points_.AddressPixels(lanes);
    PatchSteps steps{*this, lanes};
    const int32_t bytes = Smaller(kPlanarPatchLanes, lanes.count) * BytesOf(image_.patch());
    RunSteps(steps, CeilDiv(lanes.count, kPlanarPatchLanes) * channels_,
             Slots{arena_, bytes, 2, true});
  }

  // The cells' byte offsets in the box. They are small, so floats hold them exactly.
  __aicore__ inline void AddressBox(const Part<kRank>& part) {
    const Lanes lanes = part.lanes;
    const Box<kRank>& box = part.box;
    if (part.omits_lost) live_ = points_.MarkLive(lanes);
    const Floats offset = points_.scratch(0);
    const Floats steps = points_.scratch(1);
    for (int32_t axis = 0; axis < kRank; ++axis) {
      const float stride = static_cast<float>(box.stride[axis] * kElementBytes);
      AscendC::Adds(steps, points_.cells(axis)[lanes.first], static_cast<float>(-box.low[axis]),
                    lanes.count);
      if (axis == 0) {
        AscendC::Muls(offset, steps, stride, lanes.count);
      } else {
        AscendC::Axpy(offset, steps, stride, lanes.count);
      }
    }
    if (part.omits_lost) ZeroLost(offset, lanes);
    AscendC::Cast(points_.addresses(), offset, AscendC::RoundMode::CAST_RINT, lanes.count);
  }

  __aicore__ inline void ZeroLost(const Floats& values, Lanes lanes) {
    AscendC::Select(values, live_, values, 0.0f, AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE,
                    lanes.count);
  }

  // Writes one channel of the lanes. Nearest goes through float32 too, as it does when packed, so
  // that even a NaN has the same bits either way.
  __aicore__ inline void Blend(int64_t channel, Lanes lanes, const Table& table, bool omits_lost) {
    AscendC::LocalTensor<T> result = results_.template AllocTensor<T>();
    const Floats sum = FloatsFor(result, points_.scratch(1));
    const Floats values = tiling_.taps == 1 ? sum : points_.scratch(0);
    for (int32_t corner = 0; corner < image_.corners(); ++corner) {
      // Until it is rounded into, a 16-bit result has room for the corners before they widen.
      GatherFloats(values, As<float>(result), table.pixels, table.offsets,
                   CornerOffset(table.layout, corner) * kElementBytes, lanes.count);
      const Floats weights = points_.weights(corner)[lanes.first];
      if (corner > 0) {
        AscendC::MulAddDst(sum, values, weights, lanes.count);
      } else if (tiling_.taps > 1) {
        AscendC::Mul(sum, values, weights, lanes.count);
      }
    }
    if (omits_lost) ZeroLost(sum, lanes);
    Narrow(result, sum, lanes.count);
    results_.EnQue(result);
    result = results_.template DeQue<T>();
    StoreLanes(output_[(first_plane_ + channel) * tiling_.points], result, tiles_, task_, lanes);
    results_.FreeTensor(result);
  }

  const GridSampleTiling& tiling_;
  const Tiles& tiles_;
  const AscendC::GlobalTensor<T> output_;
  const Image<Copied, kRank> image_;
  Points<G, kRank> points_;
  const Ints patch_offsets_;
  const Floats arena_;
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> results_;
  Parts<Copied, G, kRank> parts_;
  Bits live_;
  Task task_;
  int64_t first_plane_;
  int64_t channels_;
};

}  // namespace tao::grid_sample
