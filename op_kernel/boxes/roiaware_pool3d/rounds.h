// The plan of both roiaware_pool3d kernels, which differ only in what they write.
//
// Few voxels hold a point, and a few boxes hold most of the points. So the outputs are filled with
// the value of an empty voxel, and the rest of the work follows the (box, point) pairs. Boxes are
// taken in rounds of three steps, with all cores meeting after each:
//
//   1. Frames (frames.h). The cores share the boxes and work out each one's sine and bounds.
//   2. Search (pair_search.h). The cores share the points, in tiles. Each tile is tested against
//      every box, and its pairs go to a list in the workspace. The fill runs behind this step.
//   3. Voxels (voxel_pass.h). The pairs are now counted, so every core takes an equal number,
//      whichever boxes they are in. A writer turns their voxels into results or gradients.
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
#pragma once

#include "kernel_operator.h"

#include "../../common/gm_fill.h"
#include "frames.h"
#include "pair_search.h"
#include "shares.h"
#include "voxel_pass.h"
#include "workspace.h"

namespace tao {
namespace roiaware {

// `Writer` is PooledWriter or GradientWriter.
template <typename Writer>
__aicore__ inline void RunRounds(const RoiawarePool3dTiling& tiling, const Geometry& geometry,
                                 GM_ADDR features, const typename Writer::Tensors& tensors,
                                 GM_ADDR workspace_address) {
  const int64_t sections = tiling.boxes * tiling.sections_per_box;
  const Workspace workspace(tiling, workspace_address);
  const SearchBuffers search_buffers(tiling.tile_points, tiling.with_scenes);
  const VoxelBuffers voxel_buffers(tiling, tiling.slots);
  for (int64_t first = 0; first < sections;) {
    if (first > 0) EndStep();
    const int32_t count = Smaller(sections - first, kRoundSections);
    WriteFrames(tiling, geometry, first, count, workspace);
    ClearTallies(workspace);
    EndStep();

    if (first == 0) Writer::Fill(tiling, tensors, GmFill(*GetTPipePtr(), search_buffers.fill));
    PairSearch search(tiling, search_buffers, geometry, count, workspace);
    search.Run();
    EndStep();

    Shares shares(tiling, voxel_buffers, count, workspace);
    VoxelPass pass(tiling, voxel_buffers, features, workspace);
    Writer writer(tiling, voxel_buffers, tensors, pass);
    while (shares.NextWave()) {
      for (Share share; shares.Next(share);) pass.ForEachPass(first, share, writer);
    }
    first += shares.complete_sections();
  }
}

}  // namespace roiaware
}  // namespace tao
