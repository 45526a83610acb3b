// The scene numbers of a tile's points. The vector unit has no int64, so it compares both halves.
#pragma once

#include "kernel_operator.h"

#include "../point_tile.h"
#include "workspace.h"

namespace tao {
namespace roiaware {

class TileScenes {
 public:
  __aicore__ inline TileScenes(const SearchBuffers& buffers, int32_t capacity)
      : capacity_(capacity), words_(ReserveForStep<int32_t>(buffers.scenes)) {}

  // Overwrites the tile's points and planes, so it comes before they are loaded.
  __aicore__ inline void Load(const AscendC::GlobalTensor<int32_t>& scenes, int32_t count,
                              const PointTile& tile) {
    const auto interleaved = As<int32_t>(tile.points());
    Await<AscendC::HardEvent::V_MTE2>();
    CopyIn(interleaved, scenes, count * kSceneWords);
    Await<AscendC::HardEvent::MTE2_V>();
    for (int32_t word = 0; word < kSceneWords; ++word) {
      constexpr uint8_t kEvenLanes = 1;  // GatherMask's next pattern takes the odd ones.
      uint64_t kept = 0;
      AscendC::GatherMask(words_[word * capacity_], interleaved,
                          static_cast<uint8_t>(kEvenLanes + word), true, count * kSceneWords,
                          AscendC::GatherMaskParams(1, 1, 0, 0), kept);
    }
    const auto low_bits = As<uint32_t>(tile.plane(kY));
    AscendC::ShiftLeft(low_bits, As<uint32_t>(words_), kIgnoredBits, count);
    AscendC::ShiftRight(low_bits, low_bits, kIgnoredBits, count);
    AscendC::Cast(tile.plane(kX), As<int32_t>(low_bits), AscendC::RoundMode::CAST_RINT, count);
    tile.FindExtremes(tile.plane(kX), count, tile.plane(kY), least_, most_);
  }

  // False only if no point is in the scene of this frame.
  __aicore__ inline bool MayInclude(const AscendC::LocalTensor<float>& frame) const {
    const uint32_t low_bits = As<uint32_t>(frame).GetValue(kScene) << kIgnoredBits >> kIgnoredBits;
    const float scene = static_cast<float>(static_cast<int32_t>(low_bits));
    return least_ <= scene && scene <= most_;
  }

  // Writes kSceneWords rows of bits. The points of the frame's scene have theirs set in all.
  __aicore__ inline void Mark(const AscendC::LocalTensor<uint8_t>& bits,
                              const AscendC::LocalTensor<float>& frame, int32_t lanes) const {
    for (int32_t word = 0; word < kSceneWords; ++word) {
      AscendC::CompareScalar(bits[word * BitBytes(lanes)], words_[word * capacity_],
                             As<int32_t>(frame).GetValue(kScene + word), AscendC::CMPMODE::EQ,
                             lanes);
    }
  }

 private:
  // Only floats can be reduced, and they hold 24 bits.
  static constexpr uint32_t kIgnoredBits = kIntBits - 24;

  const int32_t capacity_;
  const AscendC::LocalTensor<int32_t> words_;  // All low halves, then all high ones.
  float least_ = 0;
  float most_ = 0;
};

}  // namespace roiaware
}  // namespace tao
