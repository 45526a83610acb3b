// grid_sample in 2-D and 3-D.
//
// A task is a tile of output points. Vector instructions turn its grid values into cells (the
// first corner of each point) and weights, once for all channels. The corners then reach UB in one
// of three ways:
//
//   box      Real grids are smooth, so a tile's cells lie in a small box of the image. The box is
//            loaded once per channel and Gather picks the corners. A tile whose box is too large
//            leaves out the points that miss the image, and is then halved a few times.
//   patches  Failing that, each point's 2x2 corners come by one DMA instruction (two in 3-D).
//   packed   With many channels that would be slow. All cores first transpose the input into the
//            workspace, so that a patch brings up to 64 channels, and the vectors run across them.
//            Where the shapes do not settle whether this pays, the cores try some tiles and vote.
//
// A patch is just a small box, and whatever part of a box lies outside the image holds zeros. So no
// corner needs a mask, and one outside adds exactly 0 even beside an infinite pixel. Coordinates
// are clamped to two pixels around the image, NaN included, and every copy is clipped to it.
//
// All three ways multiply and add the corners in the same order with the same instructions, so the
// bits of a result depend neither on the way nor on the tiling.
#include "common/ascendc.h"

#include "grid_sample/pack.h"
#include "grid_sample/packed.h"
#include "grid_sample/planar.h"
#include "grid_sample_tiling.h"

namespace tao::grid_sample {

template <typename Sampler>
__aicore__ inline void RunTasks(Sampler& sampler, const Tiles& tiles) {
  const Range share = CoreShare(tiles.task_count);
  if (share.begin == share.end) return;
  Task task = TaskAt(tiles, share.begin);
  sampler.points().Request(task);
  for (int64_t index = share.begin; index < share.end; ++index) {
    const Task current = task;
    sampler.points().Receive();
    if (index + 1 < share.end) {
      task = TaskAt(tiles, index + 1);
      sampler.points().Request(task);
    }
    sampler.points().Locate();
    sampler.Sample(current);
  }
}

// Each core looks at one tile, and all come to the same answer.
template <typename Sampler>
__aicore__ inline bool GridIsIrregular(Sampler& sampler, const Planar& planar, GM_ADDR workspace) {
  const int64_t cores = AscendC::GetBlockNum();
  const int64_t core = AscendC::GetBlockIdx();
  const Task task = TaskAt(planar.tiles, planar.tiles.task_count * (2 * core + 1) / (2 * cores));
  const AscendC::GlobalTensor<int32_t> shared = GlobalOf<int32_t>(workspace);
  const Ints votes = sampler.points().addresses();
  votes.SetValue(0, sampler.FetchCycles(task));
  Await<AscendC::HardEvent::S_MTE3>();
  CopyOut(shared[core], votes, 1);
  AscendC::SyncAll();
  CopyIn(votes, shared, cores);
  Await<AscendC::HardEvent::MTE2_S>();
  int64_t cycles = 0;
  for (int32_t voter = 0; voter < cores; ++voter) cycles += votes.GetValue(voter);
  return cycles > cores * planar.most_fetch_cycles;
}

template <typename T, typename G, int32_t kRank>
__aicore__ inline void Run(GM_ADDR x, GM_ADDR grid, GM_ADDR y, GM_ADDR workspace,
                           const GridSampleTiling& tiling) {
  AscendC::TPipe pipe;
  if (tiling.packing != kAlways) {
    PlanarSampler<T, G, kRank> sampler(pipe, tiling, x, grid, y);
    if (tiling.packing == kNever ||
        !GridIsIrregular(sampler, tiling.planar, AscendC::GetUserWorkspace(workspace))) {
      RunTasks(sampler, tiling.planar.tiles);
      return;
    }
    pipe.Reset();
  }
  GM_ADDR slabs = AscendC::GetUserWorkspace(workspace) + tiling.packed.slabs_offset;
  Packer<T>(pipe, tiling, x, slabs).Run();
  AscendC::SyncAll();
  pipe.Reset();
  PackedSampler<T, G, kRank> sampler(pipe, tiling, slabs, grid, y);
  RunTasks(sampler, tiling.packed.tiles);
}

}  // namespace tao::grid_sample

// The tiling key is the number of spatial dims.
extern "C" __global__ __aicore__ void tao_grid_sample(GM_ADDR x, GM_ADDR grid, GM_ADDR y,
                                                      GM_ADDR workspace, GM_ADDR tiling_data) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
  REGISTER_TILING_DEFAULT(GridSampleTiling);
  GET_TILING_DATA(tiling, tiling_data);
  if (TILING_KEY_IS(2)) {
    tao::grid_sample::Run<DTYPE_X, DTYPE_GRID, 2>(x, grid, y, workspace, tiling);
  } else if (TILING_KEY_IS(3)) {
    tao::grid_sample::Run<DTYPE_X, DTYPE_GRID, 3>(x, grid, y, workspace, tiling);
  }
}
