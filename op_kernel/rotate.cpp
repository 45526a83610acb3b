// rotate: cores share tiles of the plane, and move each with the fastest means for its pixels.
//
// A pixel is everything behind the turned dims, as plain bytes: one element, RGB, 64 channels. Up
// to a few blocks wide it is transposed in UB, and beyond that DMA places it directly.
#include "kernel_operator.h"

#include "rotate/by_dma.h"
#include "rotate/by_transposing.h"
#include "rotate_tiling.h"

extern "C" __global__ __aicore__ void tao_rotate(GM_ADDR x, GM_ADDR y, GM_ADDR workspace,
                                                 GM_ADDR tiling) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
  REGISTER_TILING_DEFAULT(RotateTiling);
  GET_TILING_DATA(plan, tiling);
  AscendC::TPipe pipe;
  const auto input = tao::GlobalOf<uint8_t>(x);
  const auto output = tao::GlobalOf<uint8_t>(y);
  if (plan.pass_count == 0) {
    tao::RotateByDma(pipe, plan, input, output);
  } else if (plan.lane_bytes == sizeof(uint8_t)) {
    tao::RotateByTransposing<uint8_t>(pipe, plan).Run(input, output);
  } else if (plan.lane_bytes == sizeof(uint16_t)) {
    tao::RotateByTransposing<uint16_t>(pipe, plan).Run(input, output);
  } else {
    tao::RotateByTransposing<uint32_t>(pipe, plan).Run(input, output);
  }
}
