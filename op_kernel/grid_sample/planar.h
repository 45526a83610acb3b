// Samples the input as it is, one channel at a time, with vectors across the points.
#pragma once

#include "kernel_operator.h"

#include "bounds.h"
#include "image.h"
#include "pipeline.h"

namespace tao::grid_sample {

// DMA and Gather only move bits, and an integer can be a pad value on the scalar unit.
template <typename T>
struct BitsOf {
  using Type = uint16_t;
};
template <>
struct BitsOf<float> {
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
        bounds_(InitResults(pipe), tiles_.array_lanes) {
    AscendC::CreateVecIndex(patch_offsets_, 0, kPlanarPatchLanes);
    AscendC::Muls(patch_offsets_, patch_offsets_, BytesOf(image_.patch()), kPlanarPatchLanes);
  }

  __aicore__ inline Points<G, kRank>& points() { return points_; }

  __aicore__ inline void Sample(const Task& task) {
    task_ = task;
    first_plane_ = task.image * tiling_.channels + task.first_channel;
    channels_ = Smaller(tiles_.channels_per_task, tiling_.channels - task.first_channel);
    bounds_.Summarise(points_.cells(0), points_.scratch(0));
    int32_t part = tiles_.lanes;
    for (int32_t first = 0; first < tiles_.lanes;) {
      const Lanes lanes{first, Smaller(part, tiles_.lanes - first)};
      Box<kRank> box;
      if (FindBox(lanes, box)) {
        SampleBox(lanes, box);
        first += lanes.count;
      } else if (lanes.count > kSmallestPart) {
        part = RoundUp(lanes.count / 2, kGroupLanes);
      } else {
        SamplePatches({first, tiles_.lanes - first});
        return;
      }
    }
  }

 private:
  using Bits = typename BitsOf<T>::Type;
  static constexpr int32_t kElementBytes = sizeof(T);

  // Below this, the fixed cost of a part's instructions is more than patches would take.
  static constexpr int32_t kSmallestPart = 2 * kGroupLanes;
  // What DMA could do in the time that one point's patch takes: so many bursts, or so many bytes.
  static constexpr int32_t kBurstsPerPatch = 2 * (kRank - 1);
  static constexpr int32_t kBytesPerPatch = 1024 * (kRank - 1);

  // A step is a channel.
  struct BoxSteps {
    PlanarSampler& sampler;
    const Lanes lanes;
    const Box<kRank>& box;

    __aicore__ inline void Load(int64_t step, const Floats& slot) {
      sampler.image_.LoadBox(As<Bits>(slot), sampler.first_plane_ + step, box);
    }
    __aicore__ inline void Prepare() {
      sampler.AddressBox(lanes, box);
      sampler.points_.Weigh(lanes);
    }
    __aicore__ inline void Blend(int64_t step, const Floats& slot) {
      sampler.Blend(step, lanes, As<T>(slot), box, sampler.points_.addresses());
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
      sampler.image_.LoadPatches(As<Bits>(slot), sampler.first_plane_ + step % sampler.channels_,
                                 sampler.points_, LanesOf(step));
    }
    __aicore__ inline void Prepare() { sampler.points_.Weigh(lanes); }
    __aicore__ inline void Blend(int64_t step, const Floats& slot) {
      sampler.Blend(step % sampler.channels_, LanesOf(step), As<T>(slot), sampler.image_.patch(),
                    sampler.patch_offsets_);
    }
  };

  // Comes before the small buffers of Bounds, which would put it out of step with the banks.
  __aicore__ inline AscendC::TPipe& InitResults(AscendC::TPipe& pipe) {
    pipe.InitBuffer(results_, 2, tiles_.array_lanes * kElementBytes);
    return pipe;
  }

  __aicore__ static inline int32_t BytesOf(const Box<kRank>& box) {
    return box.elements * kElementBytes;
  }

  // Whether the lanes' corners lie in a box that fits UB and is quicker to load than their patches.
  __aicore__ inline bool FindBox(Lanes lanes, Box<kRank>& box) {
    const CellRange<kRank> range = bounds_.Of(lanes);
    const int64_t most_bytes = Smaller(tiling_.planar.arena_bytes, lanes.count * kBytesPerPatch);
    int64_t bytes = kElementBytes;
    for (int32_t axis = 0; axis < kRank; ++axis) {
      const int64_t extent = range.greatest[axis] - range.least[axis] + tiling_.taps;
      bytes = axis == 0 ? RoundUp(bytes * extent, kBlockBytes) : bytes * extent;
      if (bytes > most_bytes) return false;
      box.low[axis] = range.least[axis];
      box.extent[axis] = extent;
    }
    image_.LayOut(box);
    return box.elements <= lanes.count * kBurstsPerPatch * box.stride[1];
  }

  __aicore__ inline void SampleBox(Lanes lanes, const Box<kRank>& box) {
    bool sticks_out = false;
    for (int32_t axis = 0; axis < kRank; ++axis) {
      sticks_out |= box.low[axis] < 0 || box.low[axis] + box.extent[axis] > tiling_.axes[axis].size;
    }
    const int32_t bytes = BytesOf(box);
    BoxSteps steps{*this, lanes, box};
    RunSteps(steps, channels_,
             Slots{arena_, bytes, 2 * bytes <= tiling_.planar.arena_bytes ? 2 : 1, sticks_out});
  }

  __aicore__ inline void SamplePatches(Lanes lanes) {
    points_.AddressPixels(lanes);
    PatchSteps steps{*this, lanes};
    const int32_t bytes = Smaller(kPlanarPatchLanes, lanes.count) * BytesOf(image_.patch());
    RunSteps(steps, CeilDiv(lanes.count, kPlanarPatchLanes) * channels_,
             Slots{arena_, bytes, 2, true});
  }

  // The cells' byte offsets in the box. They are small, so floats hold them exactly.
  __aicore__ inline void AddressBox(Lanes lanes, const Box<kRank>& box) {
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
    AscendC::Cast(points_.addresses(), offset, AscendC::RoundMode::CAST_RINT, lanes.count);
  }

  // Writes one channel of the lanes, whose cells are at `offsets` in `pixels`.
  __aicore__ inline void Blend(int64_t channel, Lanes lanes, const AscendC::LocalTensor<T>& pixels,
                               const Box<kRank>& layout, const Ints& offsets) {
    AscendC::LocalTensor<T> result = results_.template AllocTensor<T>();
    if (tiling_.taps == 1) {
      AscendC::Gather(result, pixels, As<uint32_t>(offsets), 0, lanes.count);
    } else {
      const Floats sum = FloatsFor(result, points_.scratch(1));
      for (int32_t corner = 0; corner < 1 << kRank; ++corner) {
        // Until it is rounded into, a 16-bit result has room for the corners before they widen.
        const Floats values =
            GatherFloats(points_.scratch(0), As<float>(result), pixels, offsets,
                         CornerOffset(layout, corner) * kElementBytes, lanes.count);
        const Floats weights = points_.weights(corner)[lanes.first];
        if (corner == 0) {
          AscendC::Mul(sum, values, weights, lanes.count);
        } else {
          AscendC::MulAddDst(sum, values, weights, lanes.count);
        }
      }
      Narrow(result, sum, lanes.count);
    }
    results_.EnQue(result);
    result = results_.template DeQue<T>();
    StoreLanes(output_[(first_plane_ + channel) * tiling_.points], result, tiles_, task_, lanes);
    results_.FreeTensor(result);
  }

  const GridSampleTiling& tiling_;
  const Tiles& tiles_;
  const AscendC::GlobalTensor<T> output_;
  const Image<Bits, kRank> image_;
  Points<G, kRank> points_;
  const Ints patch_offsets_;
  const Floats arena_;
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> results_;
  Bounds<kRank> bounds_;
  Task task_;
  int64_t first_plane_;
  int64_t channels_;
};

}  // namespace tao::grid_sample
