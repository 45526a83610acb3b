// The forward pass of grid_sample, remap and warp, in 2-D and 3-D.
//
// A task is a tile of output points, with a lane for each. A point's taps make its cell, whose
// first pixel is its corner. The parts in sampling/ hand each other arrays in UB, so that their
// variants add up and do not multiply, and forward.h puts them together:
//
//   locate/    positions -> corners and fractions -> weights
//   gather/    corners -> a fetcher -> taps -> a reader, here a blend -> samples -> a sink
//   scatter/   corners, weights and values -> sums, for the input's gradient
//
// The taps reach UB in one of five ways:
//
//   boxes    Real warps are smooth, so a tile's taps lie in a small box of the image. The box is
//            loaded once per plane and Gather picks from it. A tile whose box is too large sets
//            its stray points apart, and is then halved a few times.
//   stack    With few points for each image, a tile spans many images and has a box for each.
//   whole    On the 310P, whose boxes cost more, planes that fit UB are loaded whole.
//   cells    Failing these, each point's cell comes by one DMA instruction for each slice of it.
//   packed   With many channels that would be slow. All cores first transpose the input into the
//            workspace, so that a cell brings a group of channels, and the vectors run across them.
//            Where the shapes do not settle whether this pays, the cores try some tiles and vote.
//
// A cell is just a small box, and a box is padded as it is loaded. So no tap needs a mask, and
// under constant padding one outside adds exactly 0 even beside an infinite pixel.
#include "common/ascendc.h"

#include "sampling/forward.h"
#include "sampling/sampling_tiling.h"

// The tiling key is the number of spatial dims.
extern "C" __global__ __aicore__ void tao_sampling(GM_ADDR x, GM_ADDR points, GM_ADDR matrix,
                                                   GM_ADDR fills, GM_ADDR y, GM_ADDR workspace,
                                                   GM_ADDR tiling_data) {
  TAO_BARRIER_KERNEL();
  REGISTER_TILING_DEFAULT(SamplingTiling);
  GET_TILING_DATA(tiling, tiling_data);
  const tao::sampling::ForwardArguments arguments{
      tiling.call,      tiling.fetching, tiling.step, x,
      {points, matrix}, fills,           y,           AscendC::GetUserWorkspace(workspace)};
  if (TILING_KEY_IS(2)) {
    tao::sampling::RunForward<2>(arguments);
  } else if (TILING_KEY_IS(3)) {
    tao::sampling::RunForward<3>(arguments);
  }
}
