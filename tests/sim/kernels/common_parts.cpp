// The parts of op_kernel/common/ that differ between chips, each on its own.
#include "op_kernel/common/ascendc.h"

#include "op_kernel/common/gm_fill.h"
#include "op_kernel/common/rounding.h"

struct Request {
  int32_t count, length, gm_pitch, ub_pitch, start, size, zeros_before, zeros_follow;
};

extern "C" __global__ __aicore__ void common_parts(GM_ADDR x, GM_ADDR y, GM_ADDR request_data) {
  using namespace tao;
  using AscendC::HardEvent;
  REGISTER_TILING_DEFAULT(Request);
  GET_TILING_DATA(request, request_data);
  AscendC::TPipe pipe;
  const Rows rows{request.count, request.length, request.gm_pitch, request.ub_pitch};
  const int32_t ub_bytes = rows.count * rows.ub_pitch;
  const Bytes ub = Reserve<uint8_t>(pipe, ub_bytes);
  if (TILING_KEY_IS(0)) {
    RowLoader<uint8_t>(rows, request.zeros_before, request.zeros_follow)
        .Issue(ub, Input<uint8_t>(x, request.size)[request.start]);
    AscendC::PipeBarrier<PIPE_ALL>();
    CopyOut(GlobalOf<uint8_t>(y), ub, ub_bytes);
  } else if (TILING_KEY_IS(1)) {
    CopyIn(ub, GlobalOf<uint8_t>(x), ub_bytes);
    AscendC::PipeBarrier<PIPE_ALL>();
    CopyOut(GlobalOf<uint8_t>(y)[request.start], ub, rows);
  } else if (TILING_KEY_IS(2)) {
    GmFill(pipe, {ub_bytes, 1}).FillShare(y + request.start, request.size);
  } else if (TILING_KEY_IS(4)) {
    // Each core stores a block of each row, and then its short end.
    const auto own = GlobalOf<uint8_t>(y)[AscendC::GetBlockIdx() * (kBlockBytes + rows.length)];
    CopyIn(ub, GlobalOf<uint8_t>(x), ub_bytes);
    AscendC::PipeBarrier<PIPE_ALL>();
    CopyOut(own, ub, Rows{rows.count, kBlockBytes, rows.gm_pitch, rows.ub_pitch});
    CopyOutEnds(own[kBlockBytes], ub[kBlockBytes], rows);
  } else if (TILING_KEY_IS(3)) {
    const int32_t count = request.size;
    const Floats values = As<float>(ub);
    CopyIn(values, GlobalOf<float>(x), count);
    Await<HardEvent::MTE2_V>();
    Round(values[count], values, values[2 * count], count);
    Floor(values, values, values[2 * count], count);
    Await<HardEvent::V_MTE3>();
    CopyOut(GlobalOf<float>(y), values, 2 * count);
  }
}
