// Step 1: turns each section's box into the numbers that the search needs.
#pragma once

#include "kernel_operator.h"

#include "../../common/gm_fill.h"
#include "../frame.h"
#include "workspace.h"

namespace tao {
namespace roiaware {

// Writes this core's share of the frames of `count` sections.
__aicore__ inline void WriteFrames(const RoiawarePool3dTiling& tiling, const Geometry& geometry,
                                   int64_t first_section, int32_t count,
                                   const Workspace& workspace) {
  const Range share = CoreShare(count);
  const int32_t sections = share.end - share.begin;
  if (sections == 0) return;
  const int64_t first = first_section + share.begin;
  const int64_t first_box = first / tiling.sections_per_box;
  const int32_t box_count = CeilDiv(first + sections, tiling.sections_per_box) - first_box;
  const FrameBuffers buffers;
  const auto rois = ReserveForStep<float>(buffers.rois);
  const auto scenes = ReserveForStep<int32_t>(buffers.scenes);
  const auto frames = ReserveForStep<float>(buffers.frames);
  CopyIn(rois, geometry.rois[first_box * kBoxFields], box_count * kBoxFields);
  if (tiling.with_scenes) {
    CopyIn(scenes, geometry.rois_batch[first_box * kSceneWords], box_count * kSceneWords);
  }
  Await<AscendC::HardEvent::MTE2_S>();

  for (int32_t i = 0; i < sections; ++i) {
    const int32_t box = (first + i) / tiling.sections_per_box - first_box;
    const auto frame = frames[i * kSectionFields];
    MakeFrame(frame, rois[box * kBoxFields], tiling.origin_at_center);
    for (int32_t word = 0; word < kSceneWords; ++word) {
      const int32_t scene = tiling.with_scenes ? scenes.GetValue(box * kSceneWords + word) : 0;
      As<int32_t>(frame).SetValue(kScene + word, scene);
    }
    for (int32_t axis = 0; axis < kAxes; ++axis) {
      const float size = rois.GetValue(box * kBoxFields + kBoxSize + axis);
      frame.SetValue(kVoxelSize + axis, size / static_cast<float>(tiling.out_size[axis]));
    }
    As<int32_t>(frame).SetValue(kSection,
                                static_cast<int32_t>((first + i) % tiling.sections_per_box));
  }
  Await<AscendC::HardEvent::S_MTE3>();
  CopyOut(workspace.frames[share.begin * kSectionFields], frames, sections * kSectionFields);
}

__aicore__ inline void ClearTallies(const Workspace& workspace) {
  if (AscendC::GetBlockIdx() != AscendC::GetBlockNum() - 1) return;  // It has the fewest frames.
  const UbBuffer zeros = FrameBuffers().zeros;
  GmFill(*GetTPipePtr(), zeros).Fill(AsBytes(workspace.tallies), {0, zeros.bytes});
}

}  // namespace roiaware
}  // namespace tao
