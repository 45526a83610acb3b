// What the steps of a round hand to each other through GM.
#pragma once

#include "kernel_operator.h"

#include "../common/copy.h"
#include "../common/cores.h"
#include "../roiaware_pool3d_tiling.h"
#include "lanes.h"

namespace tao {
namespace roiaware {

// A tally is a section's number of pairs, plus this for each job that had no room for them. Cores
// add to it atomically, as two int32.
constexpr int64_t kNoRoom = int64_t{1} << kIntBits;
constexpr int32_t kTallyInts = 2;

// A directory entry says where the pairs of one tile and section are: the index of their first key
// in the lists, shifted by this, plus their number.
constexpr int32_t kRunLengthBits = 16;

struct Workspace {
  __aicore__ inline Workspace(const RoiawarePool3dTiling& tiling, GM_ADDR address)
      : frames(GlobalOf<float>(address)),
        directory(GlobalOf<int64_t>(address + tiling.directory_offset)),
        lists(GlobalOf<int32_t>(address + tiling.lists_offset)),
        tallies(GlobalOf<int32_t>(address + tiling.tallies_offset)) {}

  AscendC::GlobalTensor<float> frames;       // [section][field]
  AscendC::GlobalTensor<int64_t> directory;  // [tile][section]
  AscendC::GlobalTensor<int32_t> lists;      // [job][keys, then points][list_capacity]
  AscendC::GlobalTensor<int32_t> tallies;    // [section][kTallyInts]
};

__aicore__ inline void ClearTallies(const Workspace& workspace) {
  if (AscendC::GetBlockIdx() != AscendC::GetBlockNum() - 1) return;  // It has the fewest frames.
  constexpr int32_t kInts = kRoundSections * kTallyInts;
  const auto zeros = Reserve<int32_t>(kInts);
  AscendC::Duplicate(zeros, 0, kInts);
  Await<AscendC::HardEvent::V_MTE3>();
  CopyOut(workspace.tallies, zeros, kInts);
}

template <typename T>
struct PoolTensors {
  AscendC::GlobalTensor<T> features;
  AscendC::GlobalTensor<T> pooled;
  AscendC::GlobalTensor<int32_t> argmax;
  AscendC::GlobalTensor<int32_t> pts_idx_of_voxels;
};

}  // namespace roiaware
}  // namespace tao
