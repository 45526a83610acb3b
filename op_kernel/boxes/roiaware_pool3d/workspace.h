// What the steps of a round hand to each other through GM.
#pragma once

#include "kernel_operator.h"

#include "../../common/copy.h"
#include "../lanes.h"
#include "buffers.h"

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
  AscendC::GlobalTensor<int64_t> directory;  // [tile][group][section of the group]
  AscendC::GlobalTensor<int32_t> lists;      // [job][keys, then points][list_capacity]
  AscendC::GlobalTensor<int32_t> tallies;    // [section][kTallyInts]
};

// The tensors that say where points and boxes are. The last two are read only `with_scenes`.
struct Geometry {
  __aicore__ inline Geometry(GM_ADDR box_rows, GM_ADDR point_rows, GM_ADDR box_scenes,
                             GM_ADDR point_scenes)
      : rois(GlobalOf<float>(box_rows)),
        pts(GlobalOf<float>(point_rows)),
        rois_batch(GlobalOf<int32_t>(box_scenes)),
        pts_batch(GlobalOf<int32_t>(point_scenes)) {}

  AscendC::GlobalTensor<float> rois;
  AscendC::GlobalTensor<float> pts;
  AscendC::GlobalTensor<int32_t> rois_batch;  // [box][kSceneWords]
  AscendC::GlobalTensor<int32_t> pts_batch;
};

}  // namespace roiaware
}  // namespace tao
