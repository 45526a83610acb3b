// rotate: a quarter turn of large planes whose pixels have 1, 2 or 4 bytes, by transposing tiles in
// UB. Every other rotation is a strided copy, which rearrange.cpp makes.
#include "common/ascendc.h"

#include "common/buffers.h"
#include "common/copy.h"
#include "common/cores.h"
#include "rotate/by_transposing.h"
#include "rotate/rotate_tiling.h"
#include "rotate/tiles.h"

namespace tao {
using namespace AscendC;

template <typename Lane>
__aicore__ inline void Rotate(const RotateTiling& tiling, const GlobalTensor<uint8_t>& x,
                              const GlobalTensor<uint8_t>& y) {
  using Turn = QuarterTurn<Lane>;
  constexpr int32_t kLaneBytes = sizeof(Lane);
  const bool clockwise = tiling.shape.clockwise;
  const RotateBuffers buffers(tiling);
  TPipe pipe;
  TQue<TPosition::VECIN, 1> inputs;
  TQue<TPosition::VECOUT, 1> outputs;
  Reserve(pipe, inputs, buffers.inputs);
  Reserve(pipe, outputs, buffers.outputs);
  const Turn turn(clockwise, buffers.input_pitch, buffers.output_pitch);
  const RotateTiles tiles(tiling);

  const Range share = CoreShare(tiles.count());
  for (int64_t index = share.begin; index < share.end; ++index) {
    const RotateTile tile = tiles[index];
    const int32_t rows = RoundUp(tile.height, Turn::kPatchRows);
    const int32_t columns = RoundUp(tile.width, Turn::kPatchColumns);
    // On the side that is reversed, the rows that fill up the last patch come first.
    const int32_t skipped_in = clockwise ? rows - tile.height : 0;
    const int32_t skipped_out = clockwise ? 0 : columns - tile.width;

    LocalTensor<uint8_t> input = inputs.AllocTensor<uint8_t>();
    CopyIn(input[skipped_in * buffers.input_pitch], x[tile.input_offset],
           Rows{tile.height, tile.width * kLaneBytes, tiles.input_pitch(), buffers.input_pitch});
    inputs.EnQue(input);

    input = inputs.DeQue<uint8_t>();
    LocalTensor<uint8_t> output = outputs.AllocTensor<uint8_t>();
    turn.Run(output, input, rows, columns);
    inputs.FreeTensor(input);
    outputs.EnQue(output);

    output = outputs.DeQue<uint8_t>();
    CopyOut(y[tile.output_offset], output[skipped_out * buffers.output_pitch],
            Rows{tile.width, tile.height * kLaneBytes, tiles.output_pitch(), buffers.output_pitch});
    outputs.FreeTensor(output);
  }
}

}  // namespace tao

extern "C" __global__ __aicore__ void tao_rotate(GM_ADDR x, GM_ADDR y, GM_ADDR workspace,
                                                 GM_ADDR tiling) {
  TAO_VECTOR_KERNEL();
  REGISTER_TILING_DEFAULT(RotateTiling);
  GET_TILING_DATA(plan, tiling);
  const AscendC::GlobalTensor<uint8_t> input = tao::GlobalOf<uint8_t>(x);
  const AscendC::GlobalTensor<uint8_t> output = tao::GlobalOf<uint8_t>(y);
  // The key is the bytes of a pixel.
  if (TILING_KEY_IS(1)) {
    tao::Rotate<uint8_t>(plan, input, output);
  } else if (TILING_KEY_IS(2)) {
    tao::Rotate<uint16_t>(plan, input, output);
  } else if (TILING_KEY_IS(4)) {
    tao::Rotate<uint32_t>(plan, input, output);
  }
}
