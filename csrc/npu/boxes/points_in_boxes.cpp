#include "csrc/ops/boxes/points_in_boxes.h"

#include "csrc/npu/core/bytes.h"
#include "csrc/npu/core/launch.h"
#include "csrc/npu/core/supports.h"
#include "op_kernel/boxes/points_in_boxes_tiling.h"

namespace torch_ascend_ops::npu {
namespace {

void points_in_boxes(const at::Tensor& points, const at::Tensor& boxes, BoxOrigin origin,
                     const at::Tensor& result) {
  launch("aclnnTaoPointsInBoxes", points, boxes, origin == BoxOrigin::kCenter,
         result.scalar_type() == at::kBool, bytes_of(result).flatten(2));
}

const SlotFiller filler(points_in_boxes_slot, at::kPrivateUse1, points_in_boxes,
                        computes<tao::kPointsInBoxesNeeds>);

}  // namespace
}  // namespace torch_ascend_ops::npu
