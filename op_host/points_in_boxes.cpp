// TaoPointsInBoxes: finds the boxes (B, N, 7) that hold the points (B, P, 3).
//
// The result comes as bytes, so that one build serves both forms: (B, P, 4) for the int32 index of
// each point's first box, or (B, P, N) for a bool for every box.
#include "op_host/boxes/points_in_boxes_plan.h"
#include "op_host/common/op_def.h"

namespace {

enum InputIndex { kPoints, kBoxes };
enum Attribute { kOriginAtCenter, kEveryBox };

ge::graphStatus InferShapes(gert::InferShapeContext* context) {
  gert::Shape shape = *context->GetInputShape(kPoints);
  const bool every_box = *context->GetAttrs()->GetAttrPointer<bool>(kEveryBox);
  shape.SetDim(2, every_box ? context->GetInputShape(kBoxes)->GetDim(1) : tao::boxes::kLaneBytes);
  *context->GetOutputShape(0) = shape;
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus InferDtypes(gert::InferDataTypeContext* context) {
  return context->SetOutputDataType(0, ge::DT_UINT8);
}

ge::graphStatus Tile(gert::TilingContext* context) {
  const gert::RuntimeAttrs& attributes = *context->GetAttrs();
  const gert::Shape& points = context->GetInputShape(kPoints)->GetStorageShape();
  const int64_t boxes = context->GetInputShape(kBoxes)->GetStorageShape().GetDim(1);
  if (boxes > INT32_MAX) return ge::GRAPH_FAILED;
  const tao::PointsInBoxesProblem problem{points.GetDim(0), points.GetDim(1),
                                          static_cast<int32_t>(boxes),
                                          *attributes.GetAttrPointer<bool>(kOriginAtCenter),
                                          *attributes.GetAttrPointer<bool>(kEveryBox)};
  const tao::PointsInBoxesPlan plan = tao::PlanPointsInBoxes(problem, tao::PlatformOf(context));
  return tao::SetPlan(context, plan.tiling, plan.used_cores, /*tiling_key=*/0,
                      plan.workspace_bytes);
}

}  // namespace

namespace ops {

class TaoPointsInBoxes : public OpDef {
 public:
  explicit TaoPointsInBoxes(const char* name) : OpDef(name) {
    tao::DeclareTensor(Input("points"), {ge::DT_FLOAT});
    tao::DeclareTensor(Input("boxes"), {ge::DT_FLOAT});
    tao::DeclareTensor(Output("result"), {ge::DT_UINT8});
    Attr("origin_at_center").Bool();
    Attr("every_box").Bool();
    SetInferShape(InferShapes).SetInferDataType(InferDtypes);
    tao::DeclareKernel(*this, Tile, tao::kPointsInBoxesNeeds);
  }
};

OP_ADD(TaoPointsInBoxes);

}  // namespace ops
