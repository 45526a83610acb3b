// The forward pass of grid_sample, remap and warp, in 2-D and 3-D.
//
// A task is a tile of output points, with a lane for each. The parts of the sampler, in sampling/,
// hand each other arrays in UB, so that their variants add up and do not multiply:
//
//   positions.h   where to read: a grid, positions, or a matrix and a flow, as pixels
//   padding.h     from there to the cell (the first tap), in or just outside the image
//   filter.h      the weights of 1, 2 or 4 taps along each axis, once for all channels
//   pass.h        fetches the taps for a pass, here forward.h
//
// The taps reach UB in one of three ways:
//
//   box      Real warps are smooth, so a tile's taps lie in a small box of the image. The box is
//            loaded once per channel and Gather picks from it. A tile whose box is too large sets
//            its stray points apart, and is then halved a few times.
//   patches  Failing that, each point's taps come by one DMA instruction for each plane of them.
//   packed   With many channels that would be slow. All cores first transpose the input into the
//            workspace, so that a patch brings up to 64 channels, and the vectors run across them.
//            Where the shapes do not settle whether this pays, the cores try some tiles and vote.
//
// A patch is just a small box, and a box is padded as it is loaded. So no tap needs a mask, and
// under constant padding one outside adds exactly 0 even beside an infinite pixel.
#include "common/ascendc.h"

#include "sampling/forward.h"
#include "sampling/pass.h"
#include "sampling/sampling_tiling.h"

namespace tao::sampling {

template <int32_t kRank>
__aicore__ inline void RunForward(GM_ADDR x, const Locations& locations,
                                  const ForwardArguments& arguments, GM_ADDR workspace) {
  AscendC::TPipe pipe;
  RunPass<kRank, PlanarForward<kRank>, PackedForward<kRank>>(
      pipe, arguments.tiling.geometry, arguments.tiling.fetching, x, locations,
      AscendC::GetUserWorkspace(workspace), arguments);
}

}  // namespace tao::sampling

// The tiling key is the number of spatial dims.
extern "C" __global__ __aicore__ void tao_sampling(GM_ADDR x, GM_ADDR points, GM_ADDR matrix,
                                                   GM_ADDR fills, GM_ADDR y, GM_ADDR workspace,
                                                   GM_ADDR tiling_data) {
  TAO_BARRIER_KERNEL();
  REGISTER_TILING_DEFAULT(SamplingTiling);
  GET_TILING_DATA(tiling, tiling_data);
  if (TILING_KEY_IS(2)) {
    tao::sampling::RunForward<2>(x, {points, matrix}, {tiling, fills, y}, workspace);
  } else if (TILING_KEY_IS(3)) {
    tao::sampling::RunForward<3>(x, {points, matrix}, {tiling, fills, y}, workspace);
  }
}
