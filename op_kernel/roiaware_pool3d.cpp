// roiaware_pool3d: pools the features of points into the voxels of rotated boxes.
//
// Few voxels hold a point, and a few boxes hold most of the points. So the outputs are filled with
// the value of an empty voxel, and the rest of the work follows the (box, point) pairs. Boxes are
// taken in rounds of three steps, with all cores meeting after each:
//
//   1. Frames (frames.h). The cores share the boxes and work out each one's sine and bounds.
//   2. Search (pair_search.h). The cores share the points, in tiles. Each tile is tested against
//      every box, and its pairs go to a list in the workspace. The fill runs behind this step.
//   3. Pooling (voxel_pool.h). The pairs are now counted, so every core takes an equal number,
//      whichever boxes they are in, and writes the voxels that they fall in.
//
// A pair names its voxel by a key, which is the voxel's index scrambled. Points crowd on a few
// surfaces of a box but spread evenly over its keys, so a range of keys is a fair share of a box.
// One core pools a whole voxel and reads its pairs in input order: the cap, ties and sums do not
// depend on the number of cores.
//
// The lists have room for a few pairs per point. Where boxes overlap more than that, the round ends
// at the first box that did not fit, and the next one starts there.
//
// The steps work on sections, which are boxes in all but one respect: a box with over a million
// voxels is cut into several, so that keys stay small whatever the size of the output.
#include "common/ascendc.h"

#include "roiaware_pool3d/fill.h"
#include "roiaware_pool3d/frames.h"
#include "roiaware_pool3d/pair_search.h"
#include "roiaware_pool3d/shares.h"
#include "roiaware_pool3d/voxel_pool.h"
#include "roiaware_pool3d/workspace.h"
#include "roiaware_pool3d_tiling.h"

namespace tao {
namespace roiaware {

// Each step lays out UB in its own way.
__aicore__ inline void EndStep() {
  AscendC::SyncAll();
  GetTPipePtr()->Reset();
}

template <typename T>
__aicore__ inline void Run(const RoiawarePool3dTiling& tiling, GM_ADDR rois, GM_ADDR pts,
                           const PoolTensors<T>& tensors, GM_ADDR workspace_address) {
  const int64_t sections = tiling.boxes * tiling.sections_per_box;
  const Workspace workspace(tiling, workspace_address);
  for (int64_t first = 0; first < sections;) {
    if (first > 0) EndStep();
    const int32_t count = Smaller(sections - first, kRoundSections);
    WriteFrames(tiling, GlobalOf<float>(rois), first, count, workspace);
    ClearTallies(workspace);
    EndStep();

    PairSearch search(tiling, GlobalOf<float>(pts), count, workspace);
    if (first == 0) FillWithEmptyVoxels(tiling, tensors);
    search.Run();
    EndStep();

    Shares shares(tiling, count, workspace);
    VoxelPool<T> pool(tiling, tensors, workspace);
    for (Share share; shares.Next(share);) pool.Pool(first, share);
    first += shares.complete_sections();
  }
}

}  // namespace roiaware
}  // namespace tao

extern "C" __global__ __aicore__ void tao_roiaware_pool3d(GM_ADDR rois, GM_ADDR pts,
                                                          GM_ADDR pts_feature, GM_ADDR pooled,
                                                          GM_ADDR argmax, GM_ADDR pts_idx_of_voxels,
                                                          GM_ADDR workspace, GM_ADDR tiling) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);  // Vector cores only, but with SyncAll.
  REGISTER_TILING_DEFAULT(tao::RoiawarePool3dTiling);
  GET_TILING_DATA(plan, tiling);
  using T = DTYPE_PTS_FEATURE;
  AscendC::TPipe pipe;
  const tao::roiaware::PoolTensors<T> tensors{
      tao::GlobalOf<T>(pts_feature), tao::GlobalOf<T>(pooled), tao::GlobalOf<int32_t>(argmax),
      tao::GlobalOf<int32_t>(pts_idx_of_voxels)};
  tao::roiaware::Run(plan, rois, pts, tensors, AscendC::GetUserWorkspace(workspace));
}
