// What both gradients need to know of a tile's lanes: which of them count, and their upstream.
#pragma once

#include "kernel_operator.h"

#include "../locate/positions.h"
#include "buffers.h"

namespace tao::sampling {

struct BackwardArguments {
  const SamplingBackwardTiling& tiling;
  GM_ADDR upstream;
  GM_ADDR input;
  LocationTensors locations;
  GM_ADDR fills;
  GM_ADDR of_input;
  GM_ADDR of_points;
  GM_ADDR of_matrix;
  GM_ADDR workspace;  // The kernel's own, behind CANN's.
};

// As FillLaneCoordinates, but a lane that pads a row or the tile is placed beyond the tile.
template <int32_t kRank>
__aicore__ inline void FillPlaces(const Arrays& places, Tiles tiles) {
  tiles.size[0] = tiles.row_lanes;
  tiles.size[kRank - 1] = tiles.lanes;
  FillLaneCoordinates<kRank>(places, tiles);
}

// Some of a tile's lanes, as a bit for each. It overwrites the scratch bits.
template <int32_t kRank>
class LaneSet {
 public:
  __aicore__ inline LaneSet(const Bits& bits, const Corners<kRank>& corners, const Scratch& scratch,
                            const Tiles& tiles)
      : bits_(bits), corners_(corners), scratch_(scratch), tiles_(tiles) {}

  __aicore__ inline const Bits& bits() const { return bits_; }

  __aicore__ inline void ChooseAll() const {
    AscendC::Duplicate(As<uint16_t>(bits_), kEveryBit, tiles_.lanes / kWordBits);
  }

  // Keeps the lanes whose value compares so with the bound.
  __aicore__ inline void Require(const Floats& values, AscendC::CMPMODE mode, float bound) const {
    AscendC::CompareScalar(scratch_.bits, values, bound, mode, tiles_.lanes);
    AscendC::And(As<uint16_t>(bits_), As<uint16_t>(bits_), As<uint16_t>(scratch_.bits),
                 tiles_.lanes / kWordBits);
  }

  // Keeps the lanes that have one of their taps `first` to `last` among these pixels of an axis.
  // Beyond 2^24, rounding may keep a few more.
  __aicore__ inline void RequireTapIn(int32_t axis, const Range& pixels, int32_t first,
                                      int32_t last) const {
    Require(corners_[axis], AscendC::CMPMODE::GE, FloatOf(pixels.begin - last));
    Require(corners_[axis], AscendC::CMPMODE::LE, FloatOf(pixels.end - 1 - first));
  }

  // Tiles overlap and have padding, and a point must count only once.
  __aicore__ inline void RequireOwned(const Arrays& places, const Task& task) const {
    if (task.owned[0] * task.owned[1] * task.owned[2] == tiles_.lanes) return;
    for (int32_t axis = 0; axis < kRank; ++axis) {
      Require(places[axis], AscendC::CMPMODE::LT, static_cast<float>(task.owned[axis]));
    }
  }

  // Those of the set whose number is `first` modulo `step`, a power of two up to 8. They last until
  // the scratch bits are overwritten.
  __aicore__ inline Bits EveryNth(int32_t step, int32_t first) const {
    const AscendC::LocalTensor<uint16_t> words = As<uint16_t>(scratch_.bits);
    const uint16_t pattern = kEveryBit / ((1 << step) - 1) << first;
    AscendC::Duplicate(words, pattern, tiles_.lanes / kWordBits);
    AscendC::And(words, words, As<uint16_t>(bits_), tiles_.lanes / kWordBits);
    return scratch_.bits;
  }

  // The other lanes of `values` get `otherwise`: a number or an array.
  template <typename Otherwise>
  __aicore__ inline void Keep(const Floats& values, const Otherwise& otherwise) const {
    KeepOr(values, bits_, values, otherwise, tiles_.lanes);
  }

 private:
  static constexpr int32_t kWordBits = 16;
  static constexpr uint16_t kEveryBit = 0xffff;

  const Bits bits_;
  const Corners<kRank>& corners_;
  const Scratch& scratch_;
  const Tiles& tiles_;
};

// The upstream gradient, which is contiguous.
class Upstream {
 public:
  __aicore__ inline Upstream(const Call& call, const Tiles& tiles, GM_ADDR upstream)
      : call_(call),
        tiles_(tiles),
        bytes_(BytesOf(call.geometry.pixel)),
        channel_bytes_(call.points * bytes_),
        upstream_(GlobalOf<uint8_t>(upstream)) {}

  // Copies the owned points among `lanes`, for `count` channels that get `pitch` lanes each.
  __aicore__ inline void Load(const Bytes& loaded, int32_t pitch, const Task& task, Lanes lanes,
                              int64_t channel, int32_t count) const {
    const AscendC::GlobalTensor<uint8_t> first =
        upstream_[(task.image * call_.channels + channel) * channel_bytes_];
    for (Runs run(tiles_, task, lanes); run.Next();) {
      const Rows rows{run.rows, run.length * bytes_, tiles_.row_pitch * bytes_,
                      tiles_.row_lanes * bytes_};
      const Rows channels{count, rows.length, channel_bytes_, pitch * bytes_};
      // One copy takes all the rows or all the channels, whichever are more.
      const Rows& bursts = count > run.rows ? channels : rows;
      const Rows& copies = count > run.rows ? rows : channels;
      for (int32_t i = 0; i < copies.count; ++i) {
        CopyIn(loaded[run.lane * bytes_ + i * copies.ub_pitch],
               first[run.point * bytes_ + i * copies.gm_pitch], bursts);
      }
    }
  }

  // Returns `room` with the floats in it, or else the floats where they lie.
  __aicore__ inline Floats Widen(const Floats& room, const Bytes& loaded, int32_t count) const {
    if (call_.geometry.pixel == Element::kFloat) return As<float>(loaded);
    PairsToFloats(room, loaded, call_.geometry.pixel, count);
    return room;
  }

 private:
  const Call& call_;
  const Tiles& tiles_;
  const int32_t bytes_;
  const int64_t channel_bytes_;
  const AscendC::GlobalTensor<uint8_t> upstream_;
};

}  // namespace tao::sampling
