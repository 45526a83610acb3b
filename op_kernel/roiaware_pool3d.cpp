// roiaware_pool3d: pools the features of points into the voxels of rotated boxes. The design is
// described in roiaware_pool3d/rounds.h.
#include "common/ascendc.h"

#include "boxes/roiaware_pool3d/pooled_writer.h"
#include "boxes/roiaware_pool3d/rounds.h"
#include "boxes/roiaware_pool3d_tiling.h"

extern "C" __global__ __aicore__ void tao_roiaware_pool3d(GM_ADDR rois, GM_ADDR pts,
                                                          GM_ADDR pts_feature, GM_ADDR rois_batch,
                                                          GM_ADDR pts_batch, GM_ADDR pooled,
                                                          GM_ADDR argmax, GM_ADDR pts_idx_of_voxels,
                                                          GM_ADDR workspace, GM_ADDR tiling) {
  TAO_BARRIER_KERNEL();
  REGISTER_TILING_DEFAULT(tao::RoiawarePool3dTiling);
  GET_TILING_DATA(plan, tiling);
  using namespace tao::roiaware;
  AscendC::TPipe pipe;
  RunRounds<PooledWriter>(plan, Geometry(rois, pts, rois_batch, pts_batch), pts_feature,
                          {pooled, argmax, pts_idx_of_voxels},
                          AscendC::GetUserWorkspace(workspace));
}
