// rotate: cores share the tiles of a tensor, and turn them by the method that suits its shape.
//
// A pixel is everything behind the turned dims, as plain bytes: one element, RGB, 64 channels.
// Small images are gathered whole. In larger ones narrow pixels are transposed in UB, and wide ones
// are placed by DMA alone.
#include "common/ascendc.h"

#include "rotate/by_dma.h"
#include "rotate/by_gathering.h"
#include "rotate/by_transposing.h"
#include "rotate_tiling.h"

namespace tao {

template <typename Lane>
__aicore__ inline void Rotate(const RotateTiling& tiling, GM_ADDR x, GM_ADDR y) {
  AscendC::TPipe pipe;
  const AscendC::GlobalTensor<uint8_t> input = GlobalOf<uint8_t>(x);
  const AscendC::GlobalTensor<uint8_t> output = GlobalOf<uint8_t>(y);
  if (tiling.method == RotateMethod::kGathering) {
    RotateByGathering<Lane>(pipe, tiling).Run(input, output);
  } else if (tiling.method == RotateMethod::kTransposing) {
    RotateByTransposing<Lane>(pipe, tiling).Run(input, output);
  } else {
    RotateByDma(pipe, tiling, input, output);
  }
}

}  // namespace tao

extern "C" __global__ __aicore__ void tao_rotate(GM_ADDR x, GM_ADDR y, GM_ADDR workspace,
                                                 GM_ADDR tiling) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
  REGISTER_TILING_DEFAULT(RotateTiling);
  GET_TILING_DATA(plan, tiling);
  // The key is the bytes of a lane.
  if (TILING_KEY_IS(1)) {
    tao::Rotate<uint8_t>(plan, x, y);
  } else if (TILING_KEY_IS(2)) {
    tao::Rotate<uint16_t>(plan, x, y);
  } else if (TILING_KEY_IS(4)) {
    tao::Rotate<uint32_t>(plan, x, y);
  }
}
