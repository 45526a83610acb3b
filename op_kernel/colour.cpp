// Writes the bytes that came with the launch.
#include "common/ascendc.h"

#include "background_replace/colour_tiling.h"
#include "common/buffers.h"
#include "common/copy.h"
#include "common/cores.h"

extern "C" __global__ __aicore__ void tao_colour(GM_ADDR like, GM_ADDR colour, GM_ADDR workspace,
                                                 GM_ADDR tiling) {
  TAO_VECTOR_KERNEL();
  REGISTER_TILING_DEFAULT(ColourTiling);
  GET_TILING_DATA(plan, tiling);
  AscendC::TPipe pipe;
  const auto words = tao::Reserve<uint64_t>(pipe, kColourWords);
  const int32_t count = tao::RoundUp(plan.bytes, tao::kBlockBytes) / sizeof(uint64_t);
  for (int32_t word = 0; word < count; ++word) words.SetValue(word, plan.words[word]);
  tao::Await<AscendC::HardEvent::S_MTE3>();
  tao::CopyOut(tao::GlobalOf<uint8_t>(colour), tao::As<uint8_t>(words), plan.bytes);
}
