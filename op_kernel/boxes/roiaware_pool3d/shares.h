// Divides a round's pairs among the cores. Every core reads the same tallies and so comes to the
// same division.
//
// The sections are divided in waves, which the cores take one after another. Usually the round is
// one wave. For a gradient that is summed in a fixed order, no two boxes of a wave share a point.
#pragma once

#include "kernel_operator.h"

#include "../frame.h"
#include "workspace.h"

namespace tao {
namespace roiaware {

// A part of one section, for one core to pool.
struct Share {
  int32_t section;  // Within the round.
  int32_t pairs;    // Of the whole section.
  Range keys;
};

class Shares {
 public:
  __aicore__ inline Shares(const RoiawarePool3dTiling& tiling, const VoxelBuffers& buffers,
                           int32_t sections, const Workspace& workspace)
      : key_bits_(tiling.key_bits),
        in_box_order_(tiling.in_box_order),
        sections_(sections),
        tallies_(ReserveForStep<int64_t>(buffers.tallies)),
        bounds_(ReserveForStep<float>(buffers.bounds)) {
    CopyIn(As<int32_t>(tallies_), workspace.tallies, sections * kTallyInts);
    if (in_box_order_) {
      CopyIn(bounds_, workspace.frames[kLeast],
             Rows{sections, kScene + kSceneWords - kLeast, kSectionFields, kBlockLanes});
    }
    Await<AscendC::HardEvent::MTE2_S>();
  }

  // Moves on to the next wave, if there is one. All cores call it together.
  __aicore__ inline bool NextWave() {
    const int32_t begin = wave_end_;
    int64_t total = 0;
    for (; wave_end_ < sections_; ++wave_end_) {
      const int64_t tally = tallies_.GetValue(wave_end_);
      if (tally == 0) continue;
      if (tally >= kNoRoom || (in_box_order_ && !CanJoin(begin, wave_end_))) break;
      total += kSectionCost + tally;
    }
    if (wave_end_ == begin) return false;
    if (begin > 0) AwaitAllCores();
    section_ = begin;
    cost_before_ = 0;
    mine_ = CoreShare(total);
    return true;
  }

  // After the last wave: the leading sections whose pairs were all in the lists. At least one was.
  __aicore__ inline int32_t complete_sections() const { return wave_end_; }

  // Gives this core's next share of the wave, if there is one.
  __aicore__ inline bool Next(Share& share) {
    while (section_ < wave_end_ && cost_before_ < mine_.end) {
      const int32_t section = section_++;
      const int32_t pairs = tallies_.GetValue(section);
      if (pairs == 0) continue;
      const int64_t first_pair = cost_before_ + kSectionCost;
      cost_before_ = first_pair + pairs;
      if (cost_before_ <= mine_.begin) continue;
      share = {section,
               pairs,
               {KeyAt(mine_.begin - first_pair, pairs), KeyAt(mine_.end - first_pair, pairs)}};
      if (share.keys.begin < share.keys.end) return true;
    }
    return false;
  }

 private:
  // Finding a section's pairs takes about as long as pooling this many.
  static constexpr int64_t kSectionCost = 24;
  // Comparing every two of more sections would take longer than waiting for the cores once more.
  static constexpr int32_t kMostWaveSections = 24;

  // Whether the section is sure to share no point with those from `begin` on.
  __aicore__ inline bool CanJoin(int32_t begin, int32_t section) const {
    if (section - begin >= kMostWaveSections) return false;
    Bounds own, other;
    for (int32_t axis = 0; axis < kPlaneAxes; ++axis) {
      own.least[axis] = bounds_.GetValue(section * kBlockLanes + axis);
      own.most[axis] = bounds_.GetValue(section * kBlockLanes + kPlaneAxes + axis);
    }
    for (int32_t earlier = begin; earlier < section; ++earlier) {
      if (own.Meets(bounds_, earlier * kBlockLanes, other) &&
          LowSceneWord(earlier) == LowSceneWord(section))
        return false;
    }
    return true;
  }

  __aicore__ inline int32_t LowSceneWord(int32_t section) const {
    return As<int32_t>(bounds_).GetValue(section * kBlockLanes + kScene - kLeast);
  }

  __aicore__ inline int64_t KeyAt(int64_t pair, int32_t pairs) const {
    return (Smaller(Larger(pair, 0), pairs) << key_bits_) / pairs;
  }

  const int32_t key_bits_;
  const bool in_box_order_;
  const int32_t sections_;
  const AscendC::LocalTensor<int64_t> tallies_;
  const AscendC::LocalTensor<float> bounds_;  // A block for each section: its frame from kLeast on.
  int32_t wave_end_ = 0;
  Range mine_{};  // Of the cost of the wave's sections, laid end to end.
  int32_t section_ = 0;
  int64_t cost_before_ = 0;
};

}  // namespace roiaware
}  // namespace tao
