// The forward pass of deformable_attention. Its words are in
// attention/deformable_attention_tiling.h.
//
// The channels of a pixel are adjacent in `value` and in the result, so DMA brings each point's
// patch as it lies and the vectors run across its channels. That needs no box around the points,
// which may lie anywhere. The cores share the runs in order, which leaves few on any one image.
#include "common/ascendc.h"

#include "attention/blender.h"

namespace tao::attention {

__aicore__ inline void RunForward(const DeformableAttentionTiling& tiling, GM_ADDR value,
                                  GM_ADDR locations, GM_ADDR weights, GM_ADDR earlier,
                                  GM_ADDR result, GM_ADDR workspace) {
  const Geometry& geometry = tiling.geometry;
  AscendC::TPipe pipe;
  const Locator locator(pipe, geometry, tiling.tiles, locations, weights, /*lends=*/true);
  Fetcher fetcher(pipe, geometry, value, workspace, locator);
  const Blender blender(pipe, tiling, locator, earlier, result);
  for (Tile tile(geometry, tiling.tiles); tile.NextRuns();) {
    for (int64_t group = 0; group < geometry.group_count; ++group) {
      for (tile.Rewind(); tile.NextPoints();) {
        const bool is_located = group > 0 && tile.has_first_point() && tile.has_last_point();
        if (!is_located) {
          locator.Locate(tile);
          blender.Prepare();
        }
        fetcher.Run(tile, group, blender);
      }
    }
  }
}

}  // namespace tao::attention

extern "C" __global__ __aicore__ void tao_deformable_attention(GM_ADDR value, GM_ADDR locations,
                                                               GM_ADDR weights, GM_ADDR earlier,
                                                               GM_ADDR result, GM_ADDR workspace,
                                                               GM_ADDR tiling_data) {
  TAO_BARRIER_KERNEL();
  REGISTER_TILING_DEFAULT(DeformableAttentionTiling);
  GET_TILING_DATA(tiling, tiling_data);
  tao::attention::RunForward(tiling, value, locations, weights, earlier, result,
                             AscendC::GetUserWorkspace(workspace));
}
