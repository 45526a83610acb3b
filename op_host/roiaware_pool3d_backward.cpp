// TaoRoiawarePool3dBackward: the gradient of TaoRoiawarePool3d's features. Those of the boxes and
// the points are zeros, of as many bytes as the caller asks for.
#include "op_host/boxes/roiaware_pool3d_problem.h"

namespace {

using namespace tao::roiaware;

enum OutputIndex { kRoisGradient, kPtsGradient, kFeatureGradient };
enum OwnAttribute { kInBoxOrder = kSharedAttributes, kRoisGradientBytes, kPtsGradientBytes };

ge::graphStatus InferShapes(gert::InferShapeContext* context) {
  const auto zeros = [&](OwnAttribute bytes) {
    return gert::Shape(
        {std::max<int64_t>(1, *context->GetAttrs()->GetAttrPointer<int64_t>(bytes))});
  };
  *context->GetOutputShape(kRoisGradient) = zeros(kRoisGradientBytes);
  *context->GetOutputShape(kPtsGradient) = zeros(kPtsGradientBytes);
  *context->GetOutputShape(kFeatureGradient) = *context->GetInputShape(kPtsFeature);
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus InferDtypes(gert::InferDataTypeContext* context) {
  context->SetOutputDataType(kRoisGradient, ge::DT_UINT8);
  context->SetOutputDataType(kPtsGradient, ge::DT_UINT8);
  return context->SetOutputDataType(kFeatureGradient, ge::DT_UINT8);
}

ge::graphStatus Tile(gert::TilingContext* context) {
  const gert::RuntimeAttrs& attributes = *context->GetAttrs();
  tao::RoiawarePool3dProblem problem = ProblemOf(context);
  problem.backward = true;
  problem.in_box_order = *attributes.GetAttrPointer<bool>(kInBoxOrder);
  problem.rois_gradient_bytes = *attributes.GetAttrPointer<int64_t>(kRoisGradientBytes);
  problem.pts_gradient_bytes = *attributes.GetAttrPointer<int64_t>(kPtsGradientBytes);
  return SetPlanFor(context, problem);
}

}  // namespace

namespace ops {

class TaoRoiawarePool3dBackward : public OpDef {
 public:
  explicit TaoRoiawarePool3dBackward(const char* name) : OpDef(name) {
    DeclareSharedArguments(*this);
    tao::DeclareTensor(Input("upstream"), {ge::DT_UINT8});
    for (const char* output : {"rois_gradient", "pts_gradient", "feature_gradient"}) {
      tao::DeclareTensor(Output(output), {ge::DT_UINT8});
    }
    Attr("in_box_order").Bool();
    Attr("rois_gradient_bytes").Int();
    Attr("pts_gradient_bytes").Int();
    SetInferShape(InferShapes).SetInferDataType(InferDtypes);
    tao::DeclareKernel(*this, Tile, tao::roiaware::kNeeds);
  }
};

OP_ADD(TaoRoiawarePool3dBackward);

}  // namespace ops
