// TaoRotate: gives dims 1 and 3 of x a quarter turn. x is (outer, height, mid, width, bytes of a
// pixel), with 1, 2 or 4 such bytes. Only bits are moved, so uint8 serves every dtype.
#include "op_host/common/inference.h"
#include "op_host/common/op_def.h"
#include "op_host/rotate/rotate_plan.h"

namespace {

enum Dim { kOuter, kHeight, kMid, kWidth, kPixelBytes, kRank };

ge::graphStatus InferShape(gert::InferShapeContext* context) {
  const gert::Shape& x = *context->GetInputShape(0);
  if (x.GetDimNum() != kRank) return ge::GRAPH_FAILED;
  gert::Shape& y = *context->GetOutputShape(0);
  y = x;
  y.SetDim(kHeight, x.GetDim(kWidth));
  y.SetDim(kWidth, x.GetDim(kHeight));
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus Tile(gert::TilingContext* context) {
  const gert::Shape& x = context->GetInputShape(0)->GetStorageShape();
  if (x.GetDimNum() != kRank || x.GetShapeSize() <= 0) return ge::GRAPH_FAILED;
  const int64_t pixel_bytes = x.GetDim(kPixelBytes);
  if (pixel_bytes != 1 && pixel_bytes != 2 && pixel_bytes != 4) return ge::GRAPH_FAILED;
  const bool clockwise = *context->GetAttrs()->GetAttrPointer<bool>(0);
  const tao::RotatePlan plan =
      tao::PlanRotate({x.GetDim(kOuter), x.GetDim(kHeight), x.GetDim(kMid), x.GetDim(kWidth),
                       static_cast<int32_t>(pixel_bytes), clockwise},
                      tao::PlatformOf(context));
  return tao::SetPlan(context, plan.tiling, plan.used_cores, pixel_bytes);
}

}  // namespace

namespace ops {

class TaoRotate : public OpDef {
 public:
  explicit TaoRotate(const char* name) : OpDef(name) {
    tao::DeclareTensor(Input("x"), {ge::DT_UINT8});
    tao::DeclareTensor(Output("y"), {ge::DT_UINT8});
    Attr("clockwise").Bool();
    SetInferShape(InferShape).SetInferDataType(tao::DtypeOfInput<0>);
    tao::DeclareKernel(*this, Tile, kRotateNeeds);
  }
};

OP_ADD(TaoRotate);

}  // namespace ops
