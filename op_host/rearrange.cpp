// TaoRearrange: y is the contiguous copy of a strided view of x. Both are flat bytes.
//
// The view has `sizes`, and `steps` in bytes; its last dim is of plain bytes. A negative step
// reverses its dim. x reaches exactly from the view's lowest byte to its highest.
#include "op_host/common/inference.h"
#include "op_host/common/op_def.h"
#include "op_host/core/rearrange_plan.h"

namespace {

enum Attribute { kSizes, kSteps };

// Empty if the attributes describe no such view.
template <typename Context>
std::vector<tao::StridedDim> DimsOf(const Context* context) {
  const auto& sizes = *context->GetAttrs()->GetListInt(kSizes);
  const auto& steps = *context->GetAttrs()->GetListInt(kSteps);
  if (sizes.GetSize() != steps.GetSize() || sizes.GetSize() > kRearrangeMaxRank) return {};
  std::vector<tao::StridedDim> dims;
  for (size_t i = 0; i < sizes.GetSize(); ++i) {
    if (sizes.GetData()[i] < 1) return {};
    dims.push_back({sizes.GetData()[i], steps.GetData()[i]});
  }
  if (!dims.empty() && dims.back().step != 1) return {};
  return dims;
}

ge::graphStatus InferShape(gert::InferShapeContext* context) {
  int64_t bytes = 1;
  for (const tao::StridedDim& dim : DimsOf(context)) bytes *= dim.size;
  *context->GetOutputShape(0) = gert::Shape({bytes});
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus Tile(gert::TilingContext* context) {
  const std::vector<tao::StridedDim> dims = DimsOf(context);
  if (dims.empty()) return ge::GRAPH_FAILED;
  const tao::RearrangePlan plan = tao::PlanRearrange(dims, tao::PlatformOf(context));
  if (plan.tiling.input_bytes != context->GetInputShape(0)->GetStorageShape().GetShapeSize()) {
    return ge::GRAPH_FAILED;
  }
  return tao::SetPlan(context, plan.tiling, plan.used_cores, plan.tiling.lane_bytes);
}

}  // namespace

namespace ops {

class TaoRearrange : public OpDef {
 public:
  explicit TaoRearrange(const char* name) : OpDef(name) {
    tao::DeclareKernel(*this, Tile, kRearrangeNeeds, {{"x", {ge::DT_UINT8}}},
                       {{"y", {ge::DT_UINT8}}});
    Attr("sizes").ListInt();
    Attr("steps").ListInt();
    SetInferShape(InferShape).SetInferDataType(tao::DtypeOfInput<0>);
  }
};

OP_ADD(TaoRearrange);

}  // namespace ops
