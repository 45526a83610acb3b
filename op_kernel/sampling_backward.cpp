// The backward pass of grid_sample, remap and warp, in 2-D and 3-D. It reads and pads positions
// with the parts in sampling/, as the forward pass does, and has up to three steps:
//
//   of_points.h   The gradient of the points is a gather: another reader of the forward's taps.
//   of_matrix.h   That of the matrix sums it up tile by tile, so no grid is ever stored.
//   of_input.h    That of the input is a scatter, for which A2 has no instruction. So DMA adds each
//                 point's share to float32 sums in the workspace, which are rounded at the end.
#include "common/ascendc.h"

#include "sampling/backward/of_input.h"
#include "sampling/backward/of_points.h"
#include "sampling/gather/pack.h"
#include "sampling/gather/packed.h"
#include "sampling/gather/planar.h"
#include "sampling/sampling_backward_tiling.h"

namespace tao::sampling {

// The nearest filter is flat.
__aicore__ inline void ClearLocationGradients(AscendC::TPipe& pipe,
                                              const BackwardArguments& arguments) {
  const Call& call = arguments.tiling.call;
  if (arguments.tiling.wanted.points) {
    Clear(pipe, arguments.of_points,
          call.batch * call.points * call.geometry.rank * BytesOf(call.locations.coordinate));
  }
  if (arguments.tiling.wanted.matrix) {
    Clear(pipe, arguments.of_matrix,
          call.batch * call.locations.matrix_rows * (call.geometry.rank + 1) * kFloatBytes);
  }
}

template <typename Fetcher, typename Gradient>
__aicore__ inline void Differentiate(Tasks tasks, Fetcher& fetcher, Gradient& gradient) {
  while (tasks.Next()) {
    gradient.Locate(tasks.task);
    fetcher.Run(tasks.task, gradient);
    gradient.End();
  }
}

// Does nothing, and says so, if the cores vote to pack instead.
template <int32_t kRank>
__aicore__ inline bool DifferentiatePlanes(AscendC::TPipe& pipe,
                                           const BackwardArguments& arguments) {
  const Call& call = arguments.tiling.call;
  const Planar& plan = arguments.tiling.fetching.planar;
  const Scratch scratch(pipe, plan.tiles);
  PlanarPointsGradient<kRank> gradient(pipe, scratch, arguments);
  const PlanarMemory memory(pipe, call.geometry, plan, Reserve<uint8_t>(pipe, plan.arena_bytes),
                            scratch);
  const Image<kRank> image(call.geometry, PlanesOf(call, arguments.input));
  PlanarFetcher<kRank> fetcher(memory, image, gradient.corners());
  if (arguments.tiling.fetching.packing == kIfPointsAreScattered) {
    gradient.Locate(TrialTask(plan.tiles));
    if (VotesToPack(fetcher.FetchCycles(), plan, arguments.workspace, scratch)) return false;
  }
  Differentiate(PlanarTasks(call.geometry, plan), fetcher, gradient);
  return true;
}

template <int32_t kRank>
__aicore__ inline void DifferentiatePacked(AscendC::TPipe& pipe,
                                           const BackwardArguments& arguments) {
  const Call& call = arguments.tiling.call;
  const Packed& plan = arguments.tiling.fetching.packed;
  const Image<kRank> image(call.geometry,
                           Pack(pipe, call, plan, arguments.input, arguments.workspace));
  const Scratch scratch(pipe, plan.tiles);
  PackedPointsGradient<kRank> gradient(pipe, scratch, arguments);
  const PackedMemory memory(pipe, call.geometry, plan, scratch);
  const PackedFetcher<kRank> fetcher(memory, image, gradient.corners());
  Differentiate(Tasks(plan.tiles, /*in_turn=*/false), fetcher, gradient);
}

template <int32_t kRank>
__aicore__ inline void WriteLocationGradients(AscendC::TPipe& pipe,
                                              const BackwardArguments& arguments) {
  const SamplingBackwardTiling& tiling = arguments.tiling;
  if (tiling.call.geometry.taps == 1) return ClearLocationGradients(pipe, arguments);
  if (tiling.fetching.packing == kAlways || !DifferentiatePlanes<kRank>(pipe, arguments)) {
    pipe.Reset();
    DifferentiatePacked<kRank>(pipe, arguments);
  }
  if (!tiling.wanted.matrix) return;
  NextStep(pipe);
  AddMatrixShares(pipe, arguments);
}

template <int32_t kRank>
__aicore__ inline void RunBackward(const BackwardArguments& arguments) {
  const Wanted& wanted = arguments.tiling.wanted;
  AscendC::TPipe pipe;
  if (wanted.points || wanted.matrix) {
    WriteLocationGradients<kRank>(pipe, arguments);
    if (wanted.input) NextStep(pipe);
  }
  if (wanted.input) WriteInputGradient<kRank>(pipe, arguments);
}

}  // namespace tao::sampling

// The tiling key is the number of spatial dims.
extern "C" __global__ __aicore__ void tao_sampling_backward(
    GM_ADDR x, GM_ADDR points, GM_ADDR matrix, GM_ADDR fills, GM_ADDR upstream, GM_ADDR of_x,
    GM_ADDR of_points, GM_ADDR of_matrix, GM_ADDR workspace, GM_ADDR tiling_data) {
  TAO_BARRIER_KERNEL();
  REGISTER_TILING_DEFAULT(SamplingBackwardTiling);
  GET_TILING_DATA(tiling, tiling_data);
  const tao::sampling::BackwardArguments arguments{
      tiling,           upstream,  x,
      {points, matrix}, fills,     of_x,
      of_points,        of_matrix, AscendC::GetUserWorkspace(workspace)};
  if (TILING_KEY_IS(2)) {
    tao::sampling::RunBackward<2>(arguments);
  } else if (TILING_KEY_IS(3)) {
    tao::sampling::RunBackward<3>(arguments);
  }
}
