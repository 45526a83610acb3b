// The gradient of roiaware_pool3d. It finds the pairs and the voxels as the forward kernel does
// (roiaware_pool3d/rounds.h), and sums each point's gradients in float32.
#include "common/ascendc.h"

#include "boxes/roiaware_pool3d/gradient_writer.h"
#include "boxes/roiaware_pool3d/rounds.h"
#include "boxes/roiaware_pool3d_tiling.h"

namespace tao {
namespace roiaware {

// The last step for half and bfloat16.
__aicore__ inline void NarrowSums(const RoiawarePool3dTiling& tiling,
                                  const AscendC::GlobalTensor<float>& sums,
                                  const AscendC::GlobalTensor<uint8_t>& gradient) {
  const NarrowingBuffers buffers(tiling.feature_bytes);
  AscendC::TQue<AscendC::TPosition::VECIN, 1> inputs;
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> outputs;
  Reserve(*GetTPipePtr(), inputs, buffers.sums);
  Reserve(*GetTPipePtr(), outputs, buffers.results);
  const Range share = CoreShare(tiling.points * tiling.channels, kGmLineBytes);
  for (int64_t first = share.begin; first < share.end; first += NarrowingBuffers::kTileLanes) {
    const int32_t count = Smaller(share.end - first, NarrowingBuffers::kTileLanes);
    auto floats = inputs.AllocTensor<float>();
    CopyIn(floats, sums[first], count);
    inputs.EnQue(floats);

    floats = inputs.DeQue<float>();
    auto results = outputs.AllocTensor<uint8_t>();
    FromFloats(results, floats, tiling.feature_type, count);
    inputs.FreeTensor(floats);
    outputs.EnQue(results);

    results = outputs.DeQue<uint8_t>();
    CopyOut(gradient[first * tiling.feature_bytes], results, count * tiling.feature_bytes);
    outputs.FreeTensor(results);
  }
}

}  // namespace roiaware
}  // namespace tao

extern "C" __global__ __aicore__ void tao_roiaware_pool3d_backward(
    GM_ADDR rois, GM_ADDR pts, GM_ADDR pts_feature, GM_ADDR rois_batch, GM_ADDR pts_batch,
    GM_ADDR upstream, GM_ADDR rois_gradient, GM_ADDR pts_gradient, GM_ADDR feature_gradient,
    GM_ADDR workspace, GM_ADDR tiling) {
  TAO_BARRIER_KERNEL();
  REGISTER_TILING_DEFAULT(tao::RoiawarePool3dTiling);
  GET_TILING_DATA(plan, tiling);
  using namespace tao::roiaware;
  AscendC::TPipe pipe;
  GM_ADDR own_workspace = AscendC::GetUserWorkspace(workspace);
  const bool is_narrow = plan.feature_type != tao::Element::kFloat;
  GM_ADDR sums = is_narrow ? own_workspace + plan.sums_offset : feature_gradient;
  RunRounds<GradientWriter>(plan, Geometry(rois, pts, rois_batch, pts_batch), pts_feature,
                            {upstream, rois_gradient, pts_gradient, sums}, own_workspace);
  if (!is_narrow) return;
  EndStep();
  NarrowSums(plan, tao::GlobalOf<float>(sums), tao::GlobalOf<uint8_t>(feature_gradient));
}
